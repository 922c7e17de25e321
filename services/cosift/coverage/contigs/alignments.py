"""SAM, BAM and CRAM files as batches of the few fields that depth and links need."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pysam
import xxhash

from cosift.core.arrays import Array
from cosift.core.errors import CosiftError, quoted
from cosift.core.id_index import IdIndex, first_word
from cosift.core.jit import inline, kernel, u64
from cosift.core.sequences.bam import is_cram, open_alignments
from cosift.core.sequences.bam_records import whole_records
from cosift.core.sequences.source import Source, reading

# `contig` and `mate` are rows of the sample, or -1. `matched` counts aligned bases and `clipped` the read's others.
ALIGNMENT = np.dtype(
    [
        *(
            (name, "i4")
            for name in ("contig", "position", "mate", "mate_position", "insert", "flag", "matched", "clipped")
        ),
        ("name_hash", "u8"),
    ]
)
PAIRED, UNMAPPED, MATE_UNMAPPED, FIRST_MATE, SECOND_MATE = 0x1, 0x4, 0x8, 0x40, 0x80
SECONDARY, FAILED, DUPLICATE, SUPPLEMENTARY = 0x100, 0x200, 0x400, 0x800
_BATCH = 1 << 16

# CRAM decodes much faster without bases, qualities and tags.
_FIELDS_NEEDED = [b"required_fields=0x1ff", b"decode_md=0"]
_FIXED_BYTES = 36
_MOST_BASES = (1 << 31) - 1
_SKIP, _SOFT_CLIP = 3, 4
_MATCHING, _CLIPPING = 0b110000001, 0b000110000  # Sets of CIGAR operations, by their code.


@inline
def _integer(data: Array, at: int, size: int) -> int:
    value = 0
    for byte in range(size):
        value |= int(data[at + byte]) << (8 * byte)
    return value - (1 << 32) if value >> 31 else value


@kernel
def _read_records(data: Array, starts: Array, batch: Array) -> bool:
    """Returns whether every record's CIGAR has a possible length."""
    for number, at in enumerate(starts):
        record = batch[number]
        record["contig"], record["position"] = _integer(data, at + 4, 4), _integer(data, at + 8, 4)
        record["mate"], record["mate_position"] = _integer(data, at + 24, 4), _integer(data, at + 28, 4)
        record["flag"], record["insert"] = _integer(data, at + 18, 2), _integer(data, at + 32, 4)
        cigar, operations = at + _FIXED_BYTES + data[at + 12], _integer(data, at + 16, 2)
        matched = clipped = 0
        for operation in range(cigar, cigar + 4 * operations, 4):
            code, length = data[operation] & 15, (_integer(data, operation, 4) & 0xFFFFFFFF) >> 4
            matched += length * (_MATCHING >> code & 1)
            clipped += length * (_CLIPPING >> code & 1)
        if operations == 2 and data[cigar] & 15 == _SOFT_CLIP and data[cigar + 4] & 15 == _SKIP:
            # A CIGAR too long for its field is kept in a tag, and stands here as the read's length and its span.
            matched, clipped = (_integer(data, cigar + 4, 4) & 0xFFFFFFFF) >> 4, 0
        if matched + clipped > _MOST_BASES:
            return False
        name_hash = u64(0)
        for byte in range(at + _FIXED_BYTES, cigar):
            name_hash = (name_hash ^ u64(data[byte])) * u64(0x100000001B3)
        record["matched"], record["clipped"], record["name_hash"] = matched, clipped, name_hash
    return True


def _impossible_record(path: Path) -> CosiftError:
    return CosiftError(f"{path}: the file is damaged: a record's CIGAR covers more than {_MOST_BASES:,} bases")


def _bam_batches(path: Path) -> Iterator[Array]:
    """Parsed in a kernel, some ten times faster than through pysam's objects."""
    for data, starts in whole_records(path, Source(path).chunks()):
        if not _read_records(data, starts, batch := np.empty(len(starts), ALIGNMENT)):
            raise _impossible_record(path)
        yield batch


def _other_batches(path: Path, file: pysam.AlignmentFile) -> Iterator[Array]:
    rows = []
    for record in file.fetch(until_eof=True):
        cigar = record.cigartuples or []
        matched, clipped = (sum(n for code, n in cigar if kinds >> code & 1) for kinds in (_MATCHING, _CLIPPING))
        if matched + clipped > _MOST_BASES:
            raise _impossible_record(path)
        places = record.reference_id, record.reference_start, record.next_reference_id, record.next_reference_start
        name_hash = xxhash.xxh3_64_intdigest((record.query_name or "").encode())
        rows.append((*places, record.template_length, record.flag, matched, clipped, name_hash))
        if len(rows) == _BATCH:
            yield np.array(rows, ALIGNMENT)
            rows = []
    yield np.array(rows, ALIGNMENT)


@contextmanager
def _opened(path: Path, contigs: Path | None = None) -> Iterator[pysam.AlignmentFile]:
    with reading(path), open_alignments(path, _FIELDS_NEEDED, contigs) as file:
        yield file


def rows_of_references(path: Path, ids: pa.ChunkedArray, lengths: Array) -> Array:
    """The sample's row for each reference of the file, or -1. Refuses a file made against another assembly."""
    with _opened(path) as file:
        names, own_lengths = list(file.references), np.array(file.lengths)
    if not names:
        raise CosiftError(f"{path}: names no reference sequences: its reads are unaligned, or its header is missing")
    rows = IdIndex(ids).find(map(first_word, names))
    is_covered = np.bincount(rows[rows >= 0], minlength=len(ids)) > 0
    # Either set may have been cut to its longer contigs, but each cannot have contigs that the other lacks.
    if (rows < 0).any() and not is_covered.all():
        raise CosiftError(
            f"{path}: aligned to another assembly: it has {quoted(names[int(np.argmin(rows))])}, "
            f"where the contigs have {quoted(ids[int(np.argmin(is_covered))].as_py())}"
        )
    # For a sequence that it is not given, htslib would look wherever the file's header points.
    for index in np.flatnonzero((rows < 0) | (own_lengths == 0))[: is_cram(path)]:
        raise CosiftError(f"{path}: needs the contig {quoted(names[index])} to be decoded; give all contigs, or BAM")
    for index in np.flatnonzero((rows >= 0) & (own_lengths != lengths[rows]))[:1]:
        raise CosiftError(
            f"{path}: aligned to another assembly: its {quoted(names[index])} has {own_lengths[index]:,} bases, "
            f"but the contig {quoted(ids[int(rows[index])].as_py())} has {lengths[rows[index]]:,}"
        )
    return rows


def read_alignments(path: Path, rows: Array, contigs: Path | None) -> Iterator[Array]:
    """ALIGNMENT batches, in the file's order, which may be any. CRAM needs the `contigs` as FASTA."""
    row_of = np.append(rows, -1)
    with _opened(path, contigs) as file:
        for batch in _bam_batches(path) if file.is_bam else _other_batches(path, file):
            for field in ("contig", "mate"):
                if ((batch[field] < -1) | (batch[field] >= len(rows))).any():
                    raise CosiftError(f"{path}: the file is damaged: a record names a reference that its header lacks")
                batch[field] = row_of[batch[field]]
            yield batch
