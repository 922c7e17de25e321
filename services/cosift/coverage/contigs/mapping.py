"""Mapping raw reads to the contigs with minimap2."""

import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

import mappy
import numpy as np

from cosift.core.arrays import Array
from cosift.core.errors import CosiftError
from cosift.core.sequences.records import Record, read_records
from cosift.core.sequences.source import Source
from cosift.coverage.contigs import alignments as flags

_MATE_MARK = re.compile(rb"[/._][12]$")
_LONGEST_SHORT_READ = 600
_FRAGMENTS_AT_ONCE = 2000


def _fragments(paths: list[Path]) -> Iterator[tuple[Record, ...]]:
    for number, mates in enumerate(zip_longest(*(read_records(Source(path)) for path in paths)), 1):
        if None in mates:
            raise CosiftError(f"{paths[mates.index(None)]}: ends at record {number - 1}, before the file of its mates")
        if len({_MATE_MARK.sub(b"", b"".join(mate.header.split()[:1])) for mate in mates}) > 1:
            raise CosiftError(f"{paths[1]}, record {number}: its name is not that of its mate in {paths[0]}")
        yield mates


def map_fragments(contigs: Path, paths: list[Path]) -> Iterator[tuple[tuple[Record, ...], list[list[mappy.Alignment]]]]:
    """Each read or pair, with each mate's alignments, best first. `contigs` are named by row."""
    first = [len(mates[0].bases) for mates in islice(_fragments(paths), 100)]
    # The preset for noisy long reads also serves accurate ones.
    aligner = mappy.Aligner(
        str(contigs), preset="sr" if np.median(first) <= _LONGEST_SHORT_READ else "map-ont", n_threads=1
    )
    for mates in _fragments(paths):
        hits: list[list[mappy.Alignment]] = [[] for _ in mates]
        for hit in aligner.map(*(mate.bases.decode() or "N" for mate in mates)):
            if hit.is_primary:
                hits[hit.read_num - 1].append(hit)
        yield mates, hits


def map_reads(contigs: Path, paths: list[Path]) -> Iterator[Array]:
    """ALIGNMENT batches, as a file of alignments would give."""
    rows = []
    for number, (mates, hits) in enumerate(map_fragments(contigs, paths)):
        for index, own in enumerate(hits):
            mate = hits[1 - index][0] if len(mates) == 2 and hits[1 - index] else None
            flag = (flags.PAIRED | flags.FIRST_MATE << index | flags.MATE_UNMAPPED * (mate is None)) * (len(mates) == 2)
            for order, hit in enumerate(own):
                mate_place = (int(mate.ctg), mate.r_st, abs(mate.r_st - hit.r_st) + hit.blen) if mate else (-1, -1, 0)
                matched = hit.q_en - hit.q_st + hit.r_en - hit.r_st - hit.blen
                clipped = len(mates[index].bases) - (hit.q_en - hit.q_st)
                rows.append(
                    (
                        int(hit.ctg),
                        hit.r_st,
                        *mate_place,
                        flag | flags.SUPPLEMENTARY * (order > 0),
                        matched,
                        clipped,
                        number,
                    )
                )
        if (number + 1) % _FRAGMENTS_AT_ONCE == 0:
            yield np.array(rows, flags.ALIGNMENT)
            rows = []
    yield np.array(rows, flags.ALIGNMENT)
