"""Tables and id lists as people save them: any common separator, with or without a header or a title."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xopen import xopen

from cosift.core.arrays import Array
from cosift.core.errors import CosiftError, quoted
from cosift.core.sequences.source import reading

_SEPARATORS = "\t;,"
_LINES_JUDGED = 50
_LINES_ABOVE_DATA = 10
_LONGEST_LINE = 1 << 20
ID_HEADINGS = frozenset(
    {"id", "ids", "name", "read", "reads", "readid", "readname", "sequence", "seqid", "contig", "contigname"}
)


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[str]


def _separator(lines: list[str]) -> str:
    """The one that most of the first lines hold, and of equals a tab or else the first met; failing any, blanks."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    shares = {mark: sum(mark in line for line in lines) for mark in _SEPARATORS}
    commonest = [mark for mark, count in shares.items() if count == max(shares.values()) > len(lines) / 2]
    return min(commonest, key=lambda mark: (mark != "\t", lines[-1].find(mark)), default=" ")


def read_rows(path: Path, separator: str | None = None) -> Iterator[Row]:
    """The rows that are neither empty nor comments, without blanks around cells or empty cells at their end."""
    try:
        with reading(path), xopen(path, "rt", threads=0, encoding="utf-8-sig", newline="") as file:
            lines = iter(lambda: file.readline(_LONGEST_LINE), "")
            head = list(islice(lines, _LINES_JUDGED))
            if any("\0" in line for line in head):
                raise CosiftError(f"{path}: not a text table; save it as CSV or TSV, in UTF-8")
            mark = separator or _separator(head)
            reader = csv.reader(chain(head, lines), delimiter=mark, skipinitialspace=mark != "\t", strict=True)
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                while cells and not cells[-1]:
                    cells.pop()
                if cells and not cells[0].startswith("#"):
                    yield Row(reader.line_num, cells)
    except UnicodeDecodeError as error:
        raise CosiftError(f"{path}: not UTF-8 text; save it as CSV or TSV, in UTF-8") from error
    except csv.Error as error:
        raise CosiftError(f"{path}, line {reader.line_num}: {error}") from error


def heading(cell: str) -> str:
    """A column's name without case, blanks or punctuation."""
    return "".join(filter(str.isalnum, cell.casefold()))


def number_in(path: Path, row: Row, column: int) -> float:
    """A decimal comma is read as such, unless it could as well separate thousands."""
    cell = row.cells[column] if column < len(row.cells) else ""
    whole, comma, fraction = cell.partition(",")
    is_decimal_comma = comma and (len(fraction) != 3 or whole.lstrip("+-") == "0")
    try:
        value = float(f"{whole}.{fraction}" if is_decimal_comma else cell)
    except ValueError:
        value = np.nan
    if not np.isfinite(value):
        raise CosiftError(f"{path}, line {row.line}, column {column + 1}: {quoted(cell)} is not a plain number")
    return value


@dataclass(frozen=True)
class KeyedTable:
    """The rows of a table that name sequences of the sample. `positions` says which; `values` lack the id."""

    path: Path
    headings: list[str] | None
    values: list[Row]
    positions: Array
    warnings: list[str]


def _id_in(cell: str) -> str:
    """A whole header stands for its first word."""
    return next(iter(cell.split()), "")


def positions_of(names: list[str], ids: pa.ChunkedArray) -> Array:
    """The row of the sample that each name stands for, or -1. Memory follows the names, not the sample."""
    distinct = pa.array(names, pa.string()).dictionary_encode()
    found, offset = np.full(len(distinct.dictionary), -1), 0
    for chunk in (ids.slice(start, 1 << 22) for start in range(0, len(ids), 1 << 22)):
        index = pc.index_in(chunk, value_set=distinct.dictionary).fill_null(-1).to_numpy()
        found[index[index >= 0]] = offset + np.flatnonzero(index >= 0)
        offset += len(chunk)
    return found[distinct.indices.to_numpy()]


def _locate(cells: list[str], ids: pa.ChunkedArray) -> Array:
    positions = positions_of([_id_in(cell) for cell in cells], ids)
    # Lists cut from FASTA or FASTQ files keep the mark that starts a header.
    marked = [index for index in np.flatnonzero(positions < 0) if cells[index].startswith((">", "@"))]
    positions[marked] = positions_of([_id_in(cells[index][1:]) for index in marked], ids)
    return positions


def read_keyed_table(path: Path, ids: pa.ChunkedArray) -> KeyedTable:
    """The id column is the first that names sequences. What stands above the first id is a title or the header."""
    rows = list(read_rows(path))
    if not rows:
        raise CosiftError(f"{path}: the file is empty")
    for column in range(min(max(len(row.cells) for row in rows), 10)):
        positions = _locate([row.cells[column] if column < len(row.cells) else "" for row in rows], ids)
        if (positions >= 0).any():
            break
    else:
        raise CosiftError(
            f"{path}: none of its ids is in the sample: line {rows[-1].line} has {quoted(rows[-1].cells[0])}, "
            f"where the sample has ids such as {quoted(ids[0].as_py())}"
        )
    first = int(np.argmax(positions >= 0))
    above = [row for row in rows[: min(first, _LINES_ABOVE_DATA)] if len(row.cells) > column]
    named = [row for row in above if heading(row.cells[column]) in ID_HEADINGS]
    header = (named or above)[-1] if named or (above and first <= _LINES_ABOVE_DATA) else None
    start = rows.index(header) + 1 if header else 0
    unknown = [row for row, position in zip(rows[start:], positions[start:], strict=True) if position < 0]
    warnings = [
        f"{path}: {len(unknown):,} of its {len(rows) - start:,} rows name no sequence of the sample and were left out, "
        f"such as {quoted(row.cells[min(column, len(row.cells) - 1)])} on line {row.line}."
        for row in unknown[:1]
    ]
    # A row-number column before the id, as R and pandas write it, has no heading.
    skipped = 1 if column and header and not header.cells[0] else 0

    def without_id(cells: list[str]) -> list[str]:
        return cells[skipped:column] + cells[column + 1 :]

    values = [Row(row.line, without_id(row.cells)) for row, at in zip(rows, positions, strict=True) if at >= 0]
    return KeyedTable(path, without_id(header.cells) if header else None, values, positions[positions >= 0], warnings)
