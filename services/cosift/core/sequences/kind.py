"""Telling reads from an assembly by the first records."""

import re
from pathlib import Path
from typing import Literal

import numpy as np

from cosift.core.sequences.parser import parse
from cosift.core.sequences.source import Source

SampleKind = Literal["reads", "assembly"]

_BASES_SEEN = 4_000_000
_LONGER_THAN_HIFI = 100_000
# How instruments and archives name reads, and how assemblers name contigs.
_READ_NAME = re.compile(rb"\S*/(ccs|\d+_\d+)|[0-9a-f]{8}(-[0-9a-f]{4}){3}-|[DES]RR\d+\.\d+")
_CONTIG_NAME = re.compile(rb"(node|contig|ctg|scaf|super|chr|tig|edge|k\d+_|(h\d|[pau])tg|s\d+\.ctg)", re.IGNORECASE)


def recognise_kind(path: Path) -> SampleKind:
    source, bases, starts, header = Source(path), 0, [], b""
    if source.is_bam:
        return "reads"
    for block in parse(source):
        if block.is_fastq:
            return "reads"
        header = (header + block.headers.tobytes()).lstrip()[:200]
        starts += (bases + block.starts["code"]).tolist()
        bases += len(block.codes)
        if bases > _BASES_SEEN:
            break
    lengths = np.diff([*starts, bases])
    if _READ_NAME.match(header):
        return "reads"
    is_longest_first = len(lengths) >= 20 and (np.diff(lengths[:-1]) <= 0).all() and lengths[0] > lengths[-2]
    is_uneven = len(lengths) >= 20 and lengths.std() > lengths.mean()
    is_assembly = _CONTIG_NAME.match(header) or lengths.max() > _LONGER_THAN_HIFI or is_longest_first or is_uneven
    return "assembly" if is_assembly else "reads"
