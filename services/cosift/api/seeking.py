"""Finding a record by its id in a file without an index, by searching outwards from where it should be."""

import mmap
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from cosift.api.writing import BGZF_START
from cosift.core.results import InputFile
from cosift.core.sequences.source import BLOCK_BYTES, reading

_FIRST_REACH = 1 << 20
# In a BAM record.
_NAME_AT, _NAME_LENGTH_AT = 36, 12


def _places(content: mmap.mmap, word: bytes, middle: int) -> Iterator[int]:
    """Where `word` occurs, in ever wider rings around `middle`."""
    inner, outer = 0, _FIRST_REACH
    while inner < len(content):
        for start, stop in ((middle + inner, middle + outer), (max(middle - outer, 0), max(middle - inner, 0))):
            while (place := content.find(word, start, stop + len(word) - 1)) >= 0:
                yield place
                start = place + 1
        inner, outer = outer, 2 * outer


def _in_text(content: mmap.mmap, header: bytes, middle: int) -> Iterator[Iterable[bytes]]:
    for place in _places(content, b"\n" + header, middle):
        if content[place + 1 + len(header) : place + 2 + len(header)].isspace():
            yield (content[at : at + BLOCK_BYTES] for at in range(place + 1, len(content), BLOCK_BYTES))


def _in_bam(path: Path, content: mmap.mmap, name: bytes, middle: int) -> Iterator[Iterable[bytes]]:
    from cosift.core.sequences import bam

    with reading(path), bam.open_alignments(path) as file:
        for place in _places(content, BGZF_START, middle):
            size = int.from_bytes(content[place + len(BGZF_START) : place + len(BGZF_START) + 2], "little") + 1
            block, at = zlib.decompress(content[place : place + size], 31), _NAME_AT - 1
            while (at := block.find(name + b"\0", at + 1)) >= 0:
                if block[at - _NAME_AT + _NAME_LENGTH_AT] == len(name) + 1:
                    file.seek(place << 16 | at - _NAME_AT)
                    yield [bam.as_fasta(record) for record in islice(bam.reads(file), 1)]


def likely_starts(file: InputFile, path: Path, name: str, share: float) -> Iterator[Iterable[bytes]]:
    """The file's text from each place that looks like the record's start, nearest first to `share` of the way in.

    There are none in compressed FASTA or FASTQ, and an oddly written record may be missed.
    """
    mark = b"@" if file.format == "fastq" else b">"
    with path.open("rb") as raw, mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if file.format == "bam":
            yield from _in_bam(path, content, name.encode(), int(share * len(content)))
        elif content[:1] == mark:
            yield from _in_text(content, mark + name.encode(), int(share * len(content)))
