"""Depths and links that other programs have worked out already."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from cosift.core.arrays import Array
from cosift.core.errors import CosiftError, quoted
from cosift.core.sequences.source import Source
from cosift.core.tables import Row, heading, number_in, positions_of, read_keyed_table, read_rows
from cosift.coverage.contigs.library import LinkCounter

_NAMED_DEPTH = re.compile(r"_cov_(\d+(?:\.\d+)?)")
_DEPTH_TAGS, _COUNT_TAGS = (b"dp", b"DP", b"rd"), (b"KC", b"RC", b"FC")
_CONTIGS_PER_SEGMENT = 4
_ROWS_AT_ONCE = 1 << 18


def read_depth_table(path: Path, ids: pa.ChunkedArray, lengths: Array) -> tuple[Array, list[str]]:
    """Contigs by samples, NaN for a contig without a row; and warnings."""
    table = read_keyed_table(path, ids)
    names = [heading(cell) for cell in table.headings or []] or [""] * max(len(row.cells) for row in table.values)
    sizes = [column for column, name in enumerate(names) if name in ("contiglen", "length", "len")]
    columns = [
        c for c, name in enumerate(names) if c not in sizes and name != "totalavgdepth" and not name.endswith("var")
    ]
    first = table.values[0].cells
    columns = [c for c in columns if c >= len(first) or any(map(str.isdigit, first[c])) or len(columns) == 1]
    columns = columns or [column for column, name in enumerate(names) if name == "totalavgdepth"]
    if not columns or (not table.headings and len(columns) > 1):
        raise CosiftError(f"{path}: expected an id and a depth on each row, or a header row that names the columns")
    depths = np.full((len(ids), len(columns)), np.nan)
    for row, position in zip(table.values, table.positions.tolist(), strict=True):
        if sizes and abs(number_in(path, row, sizes[0]) / max(lengths[position], 1) - 1) > 0.01:
            raise CosiftError(
                f"{path}, line {row.line}: made for another assembly: the contig {quoted(ids[position].as_py())} "
                f"has {lengths[position]:,} bases, not {row.cells[sizes[0]]}"
            )
        values = [number_in(path, row, column) for column in columns]
        if min(values) < 0 or not (np.isnan(depths[position, 0]) or (depths[position] == values).all()):
            raise CosiftError(f"{path}, line {row.line}: a depth is negative, or differs from that on an earlier line")
        depths[position] = values
    return depths, table.warnings


def depths_in_names(ids: pa.ChunkedArray) -> Array:
    """SPAdes and Velvet put a k-mer depth into each name."""
    return np.array([float(found[1]) if (found := _NAMED_DEPTH.search(name)) else np.nan for name in ids.to_pylist()])


@dataclass(frozen=True)
class AssemblyGraph:
    depth: Array
    links: sparse.csr_array


def _segment_depth(fields: list[bytes]) -> float:
    tags = {field[:2]: field[5:] for field in fields[3:]}
    length = float(tags.get(b"LN", len(fields[2])))
    depths = [float(tags[tag]) for tag in _DEPTH_TAGS if tag in tags]
    return next(iter(depths + [float(tags[tag]) / max(length, 1) for tag in _COUNT_TAGS if tag in tags]), np.nan)


def read_gfa(path: Path, ids: pa.ChunkedArray) -> AssemblyGraph:
    """The contigs are the graph's segments, or else its paths."""
    depths: dict[str, float] = {}
    joined: list[tuple[str, str]] = []
    paths: dict[str, list[str]] = {}
    with Source(path).stream() as stream:
        for number, line in enumerate(stream, 1):
            fields = line.rstrip(b"\r\n").split(b"\t")
            try:
                if fields[0] == b"S":
                    depths[fields[1].decode()] = _segment_depth(fields)
                elif fields[0] in (b"L", b"J"):
                    joined.append((fields[1].decode(), fields[3].decode()))
                elif fields[0] == b"P":
                    paths[fields[1].decode()] = [step[:-1] for step in re.split("[,;]", fields[2].decode())]
            except (IndexError, ValueError):
                raise CosiftError(f"{path}, line {number}: not a well-formed GFA 1 line") from None
    if not depths:
        raise CosiftError(f"{path}: not GFA: it has no segment lines")
    contigs_of, depth = defaultdict(set), np.full(len(ids), np.nan)
    for name, row in zip(depths, positions_of(list(depths), ids).tolist(), strict=True):
        if row >= 0:
            contigs_of[name].add(row)
            depth[row] = depths[name]
    # SPAdes numbers the parts of a scaffold's path.
    exact, numbered = (positions_of(names, ids) for names in (list(paths), [name.rpartition("_")[0] for name in paths]))
    for steps, row in zip(paths.values(), np.where(exact >= 0, exact, numbered).tolist(), strict=True):
        for step in steps if row >= 0 else []:
            contigs_of[step].add(row)
    if not contigs_of:
        raise CosiftError(
            f"{path}: the graph of another assembly: it has {quoted(next(iter(paths or depths)))}, "
            f"where the contigs have {quoted(ids[0].as_py())}"
        )
    # A segment in many paths is a repeat, and says little about any two of them.
    own = {name: rows for name, rows in contigs_of.items() if len(rows) <= _CONTIGS_PER_SEGMENT}
    pairs = {(min(a, b), max(a, b)) for x, y in joined for a in own.get(x, ()) for b in own.get(y, ())}
    links = LinkCounter(len(ids))
    links.add(*np.array(sorted(pairs), np.int64).reshape(-1, 2).T)
    return AssemblyGraph(depth, links.total())


def _contact_columns(path: Path, rows: list[Row], ids: pa.ChunkedArray) -> tuple[int, int]:
    """The second and fourth in the pairs format and BEDPE-like tables, the second and sixth in Juicer's and YaHS's."""
    for first, second in ((1, 3), (1, 5), (0, 3), (0, 1)):
        with suppress(IndexError):
            if all((positions_of([row.cells[c] for row in rows], ids) >= 0).mean() > 0.2 for c in (first, second)):
                return first, second
    raise CosiftError(
        f"{path}, line {rows[0].line}: no two columns name contigs: it has {quoted(' '.join(rows[0].cells))}, "
        f"where the contigs have names such as {quoted(ids[0].as_py())}"
    )


def read_contacts(path: Path, ids: pa.ChunkedArray) -> sparse.csr_array:
    """Hi-C pairs from a table with a row for each."""
    links, rows, columns = LinkCounter(len(ids)), read_rows(path), None
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        columns = columns or _contact_columns(path, batch[:200], ids)
        for row in batch:
            if len(row.cells) <= columns[1]:
                raise CosiftError(f"{path}, line {row.line}: has {len(row.cells)} columns, fewer than the lines before")
        links.add(*(positions_of([row.cells[column] for row in batch], ids) for column in columns))
    return links.total()
