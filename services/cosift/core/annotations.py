"""What users say about their own sequences: labels, id lists, a mask and extra features."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from cosift.core.arrays import Array
from cosift.core.errors import CosiftError, quoted
from cosift.core.params import LabelParams, MapInputParams
from cosift.core.sample import ids_of
from cosift.core.stage import Task
from cosift.core.tables import KeyedTable, heading, number_in, read_keyed_table

SEVERAL_LISTS = "in several lists"
_MOST_EXTRA_FEATURES = 1000


def _labels(table: KeyedTable, ids: pa.ChunkedArray) -> tuple[list[str], Array]:
    headings = [heading(cell) for cell in table.headings or []]
    column = headings.index("label") if "label" in headings else 0
    names: dict[str, int] = {}
    codes = np.full(len(ids), -1, np.int32)
    for row, position in zip(table.values, table.positions.tolist(), strict=True):
        if column < len(row.cells) and row.cells[column]:
            code = names.setdefault(row.cells[column], len(names))
            if codes[position] not in (-1, code):
                name = quoted(ids[position].as_py())
                raise CosiftError(f"{table.path}, line {row.line}: {name} has another label on an earlier line")
            codes[position] = code
    if not names:
        raise CosiftError(f"{table.path}: expected an id and a label on each row, but found ids alone")
    return list(names), codes


def _list_membership(tables: list[KeyedTable], sequences: int) -> tuple[list[str], Array]:
    codes = np.full(sequences, -1, np.int32)
    for number, table in enumerate(tables):
        codes[table.positions] = np.where(codes[table.positions] < 0, number, len(tables))
    stems = [table.path.stem for table in tables]
    names = [stem if stems.count(stem) == 1 else f"{stem} ({number})" for number, stem in enumerate(stems, 1)]
    return [*names, SEVERAL_LISTS], codes


def read_labels(task: Task, params: LabelParams) -> None:
    """Each labelling is a list of names among the facts, and an array of indices into it, with -1 for none."""
    ids = ids_of(task)
    labelled = [read_keyed_table(params.labels, ids)] if params.labels else []
    lists = [read_keyed_table(path, ids) for path in params.id_list]
    labellings = {"label": _labels(labelled[0], ids)} if labelled else {}
    if lists:
        labellings["id_list"] = _list_membership(lists, len(ids))
    task.save(**{column: codes for column, (_, codes) in labellings.items()})
    warnings = [warning for table in labelled + lists for warning in table.warnings]
    task.save_facts(names={column: names for column, (names, _) in labellings.items()}, warnings=warnings)


def _extra_features(path: Path, table: KeyedTable, ids: pa.ChunkedArray, masked: Array) -> Array:
    width = max(len(row.cells) for row in table.values)
    if not 0 < width <= _MOST_EXTRA_FEATURES:
        raise CosiftError(f"{path}: expected an id and 1 to {_MOST_EXTRA_FEATURES} numbers on each row")
    extra, is_given = np.zeros((len(ids), width), np.float32), masked.copy()
    for row, position in zip(table.values, table.positions.tolist(), strict=True):
        numbers = np.array([number_in(path, row, column) for column in range(width)], np.float32)
        if is_given[position] and not masked[position] and (numbers != extra[position]).any():
            raise CosiftError(f"{path}, line {row.line}: {quoted(ids[position].as_py())} has other values further up")
        extra[position], is_given[position] = numbers, True
    if not is_given.all():
        missing = quoted(ids[int(np.argmin(is_given))].as_py())
        raise CosiftError(f"{path}: {(~is_given).sum():,} sequences have no row, such as {missing}")
    return extra


def read_map_inputs(task: Task, params: MapInputParams) -> None:
    ids = ids_of(task)
    masked, extra, warnings = np.zeros(len(ids), bool), np.zeros((len(ids), 0), np.float32), []
    if params.mask:
        table = read_keyed_table(params.mask, ids)
        masked[table.positions] = True
        warnings += table.warnings
    if params.extra_features:
        table = read_keyed_table(params.extra_features, ids)
        extra = _extra_features(params.extra_features, table, ids, masked)
        warnings += table.warnings
    task.save(masked=masked, extra=extra)
    task.save_facts(extra_features=extra.shape[1], warnings=warnings)
