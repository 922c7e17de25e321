"""Some bases of a few sequences, from a run's original inputs."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from cosift.api.inputs import changed_input, locate_inputs
from cosift.api.results import Run
from cosift.api.seeking import likely_starts
from cosift.core.errors import CosiftError
from cosift.core.kmers import spell
from cosift.core.results import InputFile
from cosift.core.sequences.parser import Block, parse
from cosift.core.sequences.source import Source


@dataclass(frozen=True)
class Wanted:
    """A row of the table, and the stretch of its bases that is wanted."""

    row: int
    id: str
    length: int
    start: int
    stop: int


class _Reading:
    """One record as it passes, of which only the wanted stretch is kept."""

    def __init__(self, wanted: Wanted) -> None:
        self._wanted, self._header, self._length = wanted, b"", 0
        self.bases = ""

    def add(self, block: Block, piece: int) -> None:
        """Piece 0 of a block is what comes before its first record's start."""
        header, codes = (
            np.split(values, block.starts[field][max(piece - 1, 0) : piece + 1])[min(piece, 1)]
            for values, field in ((block.headers, "header"), (block.codes, "code"))
        )
        self._header += header.tobytes()
        self.bases += spell(codes[max(self._wanted.start - self._length, 0) : max(self._wanted.stop - self._length, 0)])
        self._length += len(codes)

    @property
    def is_right(self) -> bool:
        return self._header.split()[:1] == [self._wanted.id.encode()] and self._length == self._wanted.length


def _read(blocks: Iterable[Block], wanted: dict[int, Wanted]) -> dict[str, str] | None:
    """`wanted` goes by the records' order in `blocks`. None unless each has its id and length."""
    readings, current = {number: _Reading(own) for number, own in wanted.items()}, -1
    for block in blocks:
        for number, reading in readings.items():
            if 0 <= number - current <= len(block.starts):
                reading.add(block, number - current)
        if (current := current + len(block.starts)) > max(wanted):
            break
    if not all(reading.is_right for reading in readings.values()):
        return None
    return {wanted[number].id: reading.bases for number, reading in readings.items()}


def _share_before(run: Run, file: InputFile, rows: slice, row: int) -> float:
    """How far into its file a record is likely to start."""
    before = whole = 0
    for own, batch in run.numbered_batches(["id", "length"]):
        sizes = batch["length"].to_numpy() * (1 + (file.format == "fastq")) + pc.binary_length(batch["id"]).to_numpy()
        first, middle, last = (max(mark - own.start, 0) for mark in (rows.start, row, rows.stop))
        before, whole = before + sizes[first:middle].sum(), whole + sizes[first:last].sum()
    return before / whole


def _jump_to(run: Run, file: InputFile, path: Path, rows: slice, wanted: Wanted) -> dict[str, str]:
    source = Source(path)
    for texts in likely_starts(file, path, wanted.id, _share_before(run, file, rows, wanted.row)):
        # A line of qualities can look like a header.
        with suppress(CosiftError):
            if found := _read(parse(source, texts), {0: wanted}):
                return found
    return {}


def bases_of(run: Run, wanted: Sequence[Wanted], moved: Sequence[str | Path] = ()) -> dict[str, str]:
    """By id, in upper case and with N for any ambiguous base.

    Files are not read to their end, so their size and the records' ids and lengths stand in for the checksum.
    """
    found: dict[str, str] = {}
    for file, path, rows in locate_inputs(run, moved):
        here = [own for own in wanted if rows.start <= own.row < rows.stop]
        for own in here:
            found |= _jump_to(run, file, path, rows, own) if own.row > rows.start else {}
        if left := {own.row - rows.start: own for own in here if own.id not in found}:
            if (read := _read(parse(Source(path)), left)) is None:
                raise changed_input(path)
            found |= read
    return found
