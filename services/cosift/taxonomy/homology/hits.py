"""Hits, whichever program found them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cosift.core.errors import CosiftError, quoted
from cosift.core.tables import ID_HEADINGS, Row, heading, number_in, positions_of, read_rows

# What gene callers and BlobToolKit add to a contig's id.
_GENE_SUFFIX, _CHUNK_SUFFIX = re.compile(r"_\d+$"), re.compile(r"(_-_\d+|:\d+-\d+.*)$")
_KRAKEN_TAXID = re.compile(r"\(taxid (\d+)\)$")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_TAXIDS = re.compile(r"(\d+(;\d+)*;?|N/?A|)", re.IGNORECASE)
_QUERY_HEADINGS = ID_HEADINGS | {"qseqid", "query", "queryid", "qacc", "qaccver", "contigname"}
_LINES_ABOVE_DATA = 10


class Hit(NamedTuple):
    """`taxon` is taxids or a lineage, if the hit names them. Without an alignment, `length` is 0."""

    row: int
    subject: str
    taxon: str
    identity: float = 0.0
    length: int = 0
    is_protein: bool = False


class _Unplaced(NamedTuple):
    query: str
    hit: Hit


def _blast(path: Path, row: Row, first: int, taxon: str) -> _Unplaced:
    """BLAST's twelve standard columns, from column `first` on."""
    identity, length, start, end = (number_in(path, row, first + column) for column in (2, 3, 6, 7))
    if length != int(length):
        raise CosiftError(f"{path}, line {row.line}: the alignment length {row.cells[first + 3]} is not a whole number")
    is_translated = abs(end - start) > 2 * length
    return _Unplaced(row.cells[0], Hit(-1, row.cells[first + 1], taxon, identity, int(length), is_translated))


def _parse(path: Path, row: Row) -> _Unplaced | None:
    """None for a row of no known layout."""
    cells = row.cells
    if cells[0] in ("C", "U") and len(cells) >= 4:
        named = _KRAKEN_TAXID.search(cells[2])
        return _Unplaced(cells[1], Hit(-1, "", named[1] if named else cells[2]))
    if len(cells) >= 11 and _TAXIDS.fullmatch(cells[1]) and cells[3].startswith(cells[0]):
        return _blast(path, row, 3, cells[1])
    if len(cells) >= 12 and all(_NUMBER.fullmatch(cell) for cell in cells[2:10]):
        # SeqDex's tables go on with five more numbers, none of them a taxid.
        return _blast(path, row, 0, cells[12] if len(cells) in (13, 14) and _TAXIDS.fullmatch(cells[12]) else "")
    if 3 <= len(cells) < 12 and _TAXIDS.fullmatch(cells[1]) and _NUMBER.fullmatch(cells[2]):
        return _Unplaced(cells[0], Hit(-1, f"line {row.line}", cells[1]))
    if heading(cells[0]) not in _QUERY_HEADINGS and not any(map(_NUMBER.fullmatch, cells[2:])):
        return _Unplaced(cells[0], Hit(-1, "", ";".join(cells[1:]))) if len(cells) > 1 else None
    return None


def _parsed_rows(path: Path, ids: pa.ChunkedArray) -> Iterator[_Unplaced]:
    seen, index = 0, -1
    for index, row in enumerate(read_rows(path)):
        if found := _parse(path, row):
            seen += 1
            yield found
        elif len(row.cells) == 1 and seen:
            yield _Unplaced(row.cells[0], Hit(-1, "", ""))
        elif seen > 1 or index >= _LINES_ABOVE_DATA:
            raise CosiftError(
                f"{path}, line {row.line}: not a row of BLAST, DIAMOND, BlobToolKit or Kraken2 output, "
                "nor an id and a lineage; the file may be cut short"
            )
        elif positions_of(row.cells[:1], ids)[0] >= 0 and len(row.cells) > 1:
            raise CosiftError(f"{path}, line {row.line}: its {len(row.cells)} columns are in no known layout of hits")
    if not seen and index > 0:
        raise CosiftError(f"{path}: none of its rows is in a known layout of hits")


def read_hits(path: Path, ids: pa.ChunkedArray) -> tuple[list[Hit], list[str]]:
    """The hits of the sample's sequences, and warnings."""
    unplaced = list(_parsed_rows(path, ids))
    if not unplaced:
        return [], [f"{path}: holds no hits, so it says nothing about what the sample is."]
    queries = [next(iter(query.split()), "") for query, _ in unplaced]
    rows, is_gene = positions_of(queries, ids), np.zeros(len(queries), bool)
    for suffix in (_CHUNK_SUFFIX, _GENE_SUFFIX):
        missing = np.flatnonzero(rows < 0)
        rows[missing] = positions_of([suffix.sub("", queries[index]) for index in missing], ids)
        is_gene[missing] = suffix is _GENE_SUFFIX
    if (rows < 0).all():
        raise CosiftError(
            f"{path}: none of its queries is in the sample: it has {quoted(queries[-1])}, "
            f"where the sample has ids such as {quoted(ids[0].as_py())}"
        )
    hits = [
        hit._replace(row=row, is_protein=hit.is_protein or gene)
        for (_, hit), row, gene in zip(unplaced, rows.tolist(), is_gene.tolist(), strict=True)
        if row >= 0
    ]
    # The first row may be a title or a header.
    unknown = np.flatnonzero(rows[1:] < 0) + 1
    return hits, [
        f"{path}: {len(unknown):,} of its {len(rows):,} rows name no known sequence, such as {quoted(queries[i])}."
        for i in unknown[:1]
    ]
