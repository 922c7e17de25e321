"""Depths that other programs have worked out already."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from cosift.core.arrays import Array
from cosift.core.errors import CosiftError, quoted
from cosift.core.id_index import IdIndex
from cosift.core.tables import KeyedTable, Row, number_in

_NAMED_DEPTH = re.compile(r"_cov_(\d{1,9}(?:\.\d+)?)")
_MOST_SAMPLES = 1000


def _depth_columns(table: KeyedTable, sizes: list[int]) -> list[int]:
    """Without MetaBAT's total and variances, and without columns of words."""
    totals = [column for column, name in table.columns.items() if name == "totalavgdepth"]
    columns = [c for c, name in table.columns.items() if c not in sizes + totals and not name.endswith("var")]
    columns = list(filter(table.holds_numbers, columns)) or totals
    if not columns or (len(columns) > 1 and not any(table.columns.values())):
        raise CosiftError(
            f"{table.path}: expected an id and a depth on each row, or a header row that names the columns"
        )
    if len(columns) > _MOST_SAMPLES:
        raise CosiftError(f"{table.path}: more than the limit of {_MOST_SAMPLES:,} samples")
    return columns


def read_depth_table(path: Path, ids: IdIndex, lengths: Array) -> tuple[Array, list[str]]:
    """Contigs by samples, NaN for a contig without a row; and warnings."""
    table = KeyedTable(path, ids)
    sizes = [column for column, name in table.columns.items() if name in ("contiglen", "length", "len")]
    columns = _depth_columns(table, sizes)

    def depths_in(row: Row, position: int) -> list[float]:
        if sizes and abs(number_in(path, row, sizes[0]) / max(lengths[position], 1) - 1) > 0.01:
            raise CosiftError(
                f"{path}, line {row.line}: made for another assembly: the contig {quoted(ids[position])} "
                f"has {lengths[position]:,} bases, not {row.cells[sizes[0]]}"
            )
        values = [number_in(path, row, column) for column in columns]
        if min(values) < 0:
            raise CosiftError(f"{path}, line {row.line}: a depth is negative")
        return values

    depths = np.full((len(ids), len(columns)), np.nan)
    table.fill(depths, depths_in)
    return depths, table.warnings


def depths_in_names(ids: pa.ChunkedArray) -> Array:
    """SPAdes and Velvet put a k-mer depth into each name."""
    return np.array([float(found[1]) if (found := _NAMED_DEPTH.search(name)) else np.nan for name in ids.to_pylist()])
