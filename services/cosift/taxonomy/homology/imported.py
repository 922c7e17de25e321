"""Users' tables of hits."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cosift.core.errors import CosiftError, quoted
from cosift.core.id_index import IdIndex, first_word
from cosift.core.tables import ID_HEADINGS, LINES_ABOVE_DATA, Row, heading, in_batches, number_in, read_rows
from cosift.taxonomy.homology.hits import Hit
from cosift.taxonomy.homology.taxon_cells import TAXON_HEADINGS, taxids_in, taxon_in

# What gene callers and BlobToolKit add to a contig's id.
_GENE_SUFFIX, _CHUNK_SUFFIX = re.compile(r"_\d+$"), re.compile(r"(_-_\d+|:\d+-\d+.*)$")
_KRAKEN_TAXID = re.compile(r"\(taxid (\d+)\)$")
# Kraken2's last column has a taxid for each run of k-mers, so it takes megabytes for a long contig.
_KRAKEN_RUNS = "0-9A:| "
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_TAXIDS = re.compile(r"(\d+(\.0|(;\d+)*;?)|N/?A|)", re.IGNORECASE)
_QUERY_HEADINGS = ID_HEADINGS | {"qseqid", "query", "queryid", "qacc", "qaccver"}
_LONGEST_ALIGNMENT = (1 << 31) - 1

_Unplaced = tuple[str, Hit]
"""A query's name, and its hit, whose row is still to be found."""


def _blast(path: Path, row: Row, first: int, taxon: str) -> _Unplaced:
    """BLAST's twelve standard columns, from column `first` on."""
    identity, length, start, end = (number_in(path, row, first + column) for column in (2, 3, 6, 7))
    if not (0 <= identity <= 100 and 0 < length <= _LONGEST_ALIGNMENT and length.is_integer()):
        raise CosiftError(
            f"{path}, line {row.line}: expected a percent identity and an alignment's length in columns "
            f"{first + 3} and {first + 4}, but found {identity:g} and {length:g}"
        )
    is_translated, query = abs(end - start) > 2 * length, zlib.crc32(row.cells[first].encode())
    hit = Hit(-1, row.cells[first + 1], taxon, identity, int(length), is_translated, query, int(start) % (1 << 32))
    return row.cells[0], hit


def _unaligned(row: Row, taxon: str) -> Hit:
    """Each row is a hit of its own, however like another it is."""
    return Hit(-1, "unnamed", taxon, query=row.line % (1 << 32))


def _headings_of_taxa(row: Row) -> list[str]:
    """Empty unless the row is the header of a table of ids and taxa."""
    names = list(map(heading, row.cells))
    is_header = _QUERY_HEADINGS.intersection(names) and TAXON_HEADINGS.intersection(names)
    return names if is_header and (len(names) < 11 or "phylum" in names) else []


def _parse_by_headings(row: Row, headings: list[str]) -> _Unplaced:
    column = min(range(len(headings)), key=lambda at: (headings[at] not in _QUERY_HEADINGS, headings[at] == "name"))
    cells, names = (values[:column] + values[column + 1 :] for values in (row.cells, headings))
    taxon = taxon_in(cells, names)
    return row.cell(column), _unaligned(row, taxon) if taxon else Hit(-1, "", "")


def _parse(path: Path, row: Row) -> _Unplaced | None:
    """None for a row of no known layout."""
    cells = row.cells
    if cells[0] in ("C", "U") and len(cells) >= 4:
        named = _KRAKEN_TAXID.search(cells[2])
        return cells[1], Hit(-1, "", named[1] if named else cells[2])
    if len(cells) >= 11 and _TAXIDS.fullmatch(cells[1]) and cells[3].startswith(cells[0]):
        return _blast(path, row, 3, cells[1])
    if len(cells) >= 12 and all(map(_NUMBER.fullmatch, cells[2:10])):
        # SeqDex's tables go on with five more numbers, none of them a taxid.
        return _blast(path, row, 0, cells[12] if len(cells) in (13, 14) and _TAXIDS.fullmatch(cells[12]) else "")
    if 3 <= len(cells) < 12 and _TAXIDS.fullmatch(cells[1]) and _NUMBER.fullmatch(cells[2]):
        return cells[0], _unaligned(row, cells[1])
    if len(cells) > 1 and heading(cells[0]) not in _QUERY_HEADINGS and not any(map(_NUMBER.fullmatch, cells[2:])):
        return cells[0], Hit(-1, "", cells[1] if taxids_in(cells[1]) and len(cells) <= 3 else taxon_in(cells[1:], []))
    return None


def _parsed_batches(path: Path, ids: IdIndex) -> Iterator[list[_Unplaced]]:
    seen, passed_over, headings = 0, 0, list[str]()
    for rows in in_batches(read_rows(path, _KRAKEN_RUNS)):
        batch = []
        for row in rows:
            if not seen and (names := _headings_of_taxa(row)):
                headings = names
            elif found := _parse_by_headings(row, headings) if headings else _parse(path, row):
                seen += 1
                batch.append(found)
            elif len(row.cells) == 1 and seen:
                batch.append((row.cells[0], Hit(-1, "", "")))
            elif seen > 1 or passed_over == LINES_ABOVE_DATA:
                raise CosiftError(
                    f"{path}, line {row.line}: not a row of BLAST, DIAMOND, BlobToolKit or Kraken2 output, "
                    "nor an id and a lineage; the file may be cut short"
                )
            elif len(row.cells) > 1 and ids.find(row.cells[:1])[0] >= 0:
                raise CosiftError(
                    f"{path}, line {row.line}: its {len(row.cells)} columns are in no known layout of hits"
                )
            else:
                passed_over += 1
        yield batch
    if not seen and passed_over > 1:
        raise CosiftError(f"{path}: none of its rows is in a known layout of hits")


def read_hits(path: Path, ids: IdIndex, warnings: list[str]) -> Iterator[Hit]:
    """The hits of the sample's sequences. `warnings` is added to once they are all read."""
    total = placed = unknown = 0
    example = ""
    for batch in _parsed_batches(path, ids):
        queries = [first_word(query) for query, _ in batch]
        rows, is_gene = ids.find(queries), np.zeros(len(queries), bool)
        for suffix in (_CHUNK_SUFFIX, _GENE_SUFFIX):
            missing = np.flatnonzero(rows < 0)
            rows[missing] = ids.find(suffix.sub("", queries[index]) for index in missing)
            is_gene[missing] = suffix is _GENE_SUFFIX
        for query, (_, hit), row, gene in zip(queries, batch, rows.tolist(), is_gene.tolist(), strict=True):
            if row >= 0:
                placed += 1
                yield Hit(row, hit.subject, hit.taxon, hit.identity, hit.length, hit.is_protein or gene, *hit[-2:])
            else:
                # The first row may be a title or a header.
                example, unknown = example if unknown else query, unknown + (total > 0)
            total += 1
    if not total:
        warnings.append(f"{path}: holds no hits, so it says nothing about what the sample is.")
    elif not placed:
        raise CosiftError(
            f"{path}: none of its queries is in the sample: it has {quoted(example)}, "
            f"where the sample has ids such as {quoted(ids[0])}"
        )
    elif unknown:
        warnings.append(f"{path}: {unknown:,} of its {total:,} rows name no known sequence, such as {quoted(example)}.")
