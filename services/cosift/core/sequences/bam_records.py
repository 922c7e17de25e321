"""The records of an inflated BAM file, as section 4.2 of the SAM specification lays them out."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from pathlib import Path

import numpy as np

from cosift.core.arrays import Array
from cosift.core.errors import CosiftError
from cosift.core.jit import i64, inline, kernel, u64

MAX_RECORD_BYTES = 1 << 27
UNMAPPED, REVERSED, SECONDARY_OR_SUPPLEMENTARY = 0x4, 0x10, 0x900

# Where a record's fields are, from its start.
_REFERENCE, _NAME_BYTES, _OPERATIONS, _FLAG, _BASES, _MATE_REFERENCE, _NAME = 4, 12, 16, 18, 20, 24, 36
_CONSUMING_BASES = 0b110010011  # The CIGAR operations M, I, S, = and X, by their code.
_NEWLINE, _FASTA = b"\n>"

_STATE = np.dtype([(name, "i8") for name in ("phase", "references", "references_seen", "fault")])
_TEXT, _REFERENCE_COUNT, _REFERENCES, _RECORDS = range(4)


class _Fault(IntEnum):
    HEADER = 1
    SHORT = 2
    LONG = 3
    REFERENCE = 4
    CIGAR = 5
    NAME = 6


_CAUSES = {
    _Fault.SHORT: "the file is damaged: the record is shorter than its own fields",
    _Fault.LONG: f"the record is larger than the limit of {MAX_RECORD_BYTES >> 20} MB",
    _Fault.REFERENCE: "the file is damaged: the record names a reference that the header lacks",
    _Fault.CIGAR: "the file is damaged: the record's CIGAR and its bases differ in length",
    _Fault.NAME: "the file is damaged: the record's name holds a line break",
}


@inline
def _uint16(data: Array, at: int) -> int:
    return i64(data[u64(at)]) | i64(data[u64(at + 1)]) << 8


@inline
def _uint32(data: Array, at: int) -> int:
    return _uint16(data, at) | _uint16(data, at + 2) << 16


@kernel
def _pass_header(data: Array, at: int, states: Array) -> int:
    """Returns where to go on, which may be beyond `data`, so that no header need fit in memory."""
    state = states[0]
    while state["phase"] != _RECORDS and at + 4 <= len(data):
        number = _uint32(data, at)
        if number >> 31 or (state["phase"] == _REFERENCES and not number):
            state["fault"] = _Fault.HEADER.value
            break
        if state["phase"] == _TEXT:
            at, state["phase"] = at + 4 + number, _REFERENCE_COUNT
            continue
        if state["phase"] == _REFERENCE_COUNT:
            at, state["references"] = at + 4, number
        else:
            at += 4 + number + 4
            state["references_seen"] += 1
        state["phase"] = _RECORDS if state["references_seen"] == state["references"] else _REFERENCES
    return at


@kernel
def _find_records(data: Array, at: int, states: Array, starts: Array) -> tuple[int, int]:
    """Note where whole, sound records start. Returns where the last one ends, and their number."""
    state, count = states[0], 0
    while at + _NAME <= len(data):
        end, cigar = at + 4 + _uint32(data, at), at + _NAME + data[at + _NAME_BYTES]
        sequence, bases = cigar + 4 * _uint16(data, at + _OPERATIONS), _uint32(data, at + _BASES)
        if cigar == at + _NAME or sequence + (bases + 1) // 2 + bases > end:
            state["fault"] = _Fault.SHORT.value
        elif end - at > MAX_RECORD_BYTES:
            state["fault"] = _Fault.LONG.value
        elif end > len(data):
            break
        else:
            for field in (_REFERENCE, _MATE_REFERENCE):
                if (_uint32(data, at + field) + 1) & 0xFFFFFFFF > state["references"]:
                    state["fault"] = _Fault.REFERENCE.value
            has_break, consumed = False, 0
            for byte in range(u64(at + _NAME), u64(cigar)):
                has_break |= data[byte] == _NEWLINE
            if has_break:
                state["fault"] = _Fault.NAME.value
            for operation in range(cigar, sequence, 4):
                consumed += (_uint32(data, operation) >> 4) * (_CONSUMING_BASES >> (data[operation] & 15) & 1)
            if bases and sequence > cigar and consumed != bases and not _uint16(data, at + _FLAG) & UNMAPPED:
                state["fault"] = _Fault.CIGAR.value
        if state["fault"]:
            break
        starts[count] = at
        at, count = end, count + 1
    return at, count


def whole_records(path: Path, chunks: Iterable[bytes]) -> Iterator[tuple[Array, Array]]:
    """Stretches of the file, with the starts of the records in each. All fields up to the tags lie within it."""
    states, pending, at, seen = np.zeros(1, _STATE), bytearray(), len(b"BAM\1"), 0
    state = states[0]
    for chunk in chunks:
        pending += chunk
        data, count = np.frombuffer(pending, np.uint8), 0
        at = _pass_header(data, at, states)
        if state["phase"] == _RECORDS:
            starts = np.empty(len(chunk) // _NAME + 1, np.int64)
            at, count = _find_records(data, at, states, starts)
        seen += count
        if state["fault"] == _Fault.HEADER:
            raise CosiftError(f"{path}: its header is damaged: it states an impossible length")
        if state["fault"]:
            raise CosiftError(f"{path}, record {seen + 1}: {_CAUSES[_Fault(state['fault'])]}")
        if count:
            yield data, starts[:count]
        # A bytearray cannot grow while it is viewed. A long record stays where it is, so it is copied only once.
        del data
        if at:
            pending, at = pending[at:], max(0, at - len(pending))
    if state["phase"] != _RECORDS or at:
        raise CosiftError(f"{path}: its header is damaged or truncated: the file ends inside it")
    if pending:
        raise CosiftError(f"{path}, record {seen + 1}: the file is truncated: it ends inside a record")


def _letter_pairs(letters: bytes) -> Array:
    """Row b holds the letters of the two bases in byte b."""
    return np.frombuffer(letters, np.uint8)[np.column_stack(np.divmod(np.arange(256), 16))]


_FORWARD = _letter_pairs(b"=ACMGRSVTWYHKDBN").view(np.uint16).ravel()
_BACKWARD = _letter_pairs(b"=TGKCYSBAWRDMHVN")[:, ::-1].copy().view(np.uint16).ravel()


@kernel
def _write_fasta(data: Array, starts: Array, text: Array) -> int:
    size = 0
    for at in starts:
        flag, bases = _uint16(data, at + _FLAG), _uint32(data, at + _BASES)
        if flag & SECONDARY_OR_SUPPLEMENTARY:
            continue
        text[size] = _FASTA
        size += 1
        cigar = at + _NAME + data[at + _NAME_BYTES]
        for byte in range(u64(at + _NAME), u64(cigar)):
            if not data[byte]:
                break
            text[u64(size)] = data[byte]
            size += 1
        packed = data[cigar + 4 * _uint16(data, at + _OPERATIONS) :][: (bases + 1) // 2]
        # An odd number of bases has a spare letter, which lands where a line break then goes.
        first = size + 1 - (bases % 2 if flag & REVERSED else 0)
        pairs = text[first : first + 2 * len(packed)].view(np.uint16)
        if flag & REVERSED:
            for i in range(len(packed)):
                pairs[i] = _BACKWARD[packed[u64(len(packed) - 1 - i)]]
        else:
            for i in range(len(packed)):
                pairs[i] = _FORWARD[packed[i]]
        text[size] = text[size + 1 + bases] = _NEWLINE
        size += bases + 2
    return size


def reads_as_fasta(data: Array, starts: Array) -> Array:
    """Two lines for each read, as it was sequenced."""
    # With its qualities, a record is longer than its text.
    text = np.empty(len(data), np.uint8)
    return text[: _write_fasta(data, starts, text)]
