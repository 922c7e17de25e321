"""Copying chosen records from a run's original inputs, so that headers, qualities and tags survive."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cosift.api.inputs import changed_input, locate_inputs, natural_format, refuse_to_overwrite
from cosift.api.writing import COMPRESSIONS, STANDARD_OUTPUT, whole_files, writers
from cosift.core import arrays
from cosift.core.arrays import Array
from cosift.core.errors import UsageError
from cosift.core.results import InputFile
from cosift.core.sequences.records import copy_records
from cosift.core.sequences.source import Source, checksum, reading

if TYPE_CHECKING:
    from cosift.api.results import Run

_FORMATS = {".fa": "fasta", ".fasta": "fasta", ".fna": "fasta", ".fq": "fastq", ".fastq": "fastq", ".bam": "bam"}


@dataclass(frozen=True)
class Extracted:
    path: Path
    sequences: int
    bases: int


def default_suffix(run: "Run") -> str:
    natural = natural_format(run)
    is_compressed = natural != "bam" and all(file.path.endswith(".gz") for file in run.summary.inputs)
    return natural + ".gz" * is_compressed


def _format_of(path: Path, run: "Run") -> str:
    is_compressed, natural = path.suffix.lower() in COMPRESSIONS, natural_format(run)
    suffix = (path.with_suffix("") if is_compressed else path).suffix.lower()
    is_text = is_compressed or path == STANDARD_OUTPUT
    wanted = _FORMATS.get(suffix, "fastq" if is_text and natural == "bam" else natural)
    if (wanted == "bam" and natural != "bam") or (wanted == "fastq" and natural == "fasta"):
        poorest = next(file.path for file in run.summary.inputs if file.format == natural)
        raise UsageError(
            f"{path}: {wanted.upper()} cannot be made, since {poorest} is {natural.upper()}; name a .{natural} file"
        )
    if wanted == "bam" and is_compressed:
        raise UsageError(f"{path}: BAM is compressed already; name a .bam file")
    return wanted


def _check(file: InputFile, path: Path, known: str = "") -> None:
    if (known or checksum(path)) != file.xxh128:
        raise changed_input(path)


def _copy_bam(path: Path, destination: Array, sinks: Sequence[Callable[[Any], object]], wanted: str) -> None:
    from cosift.core.sequences import bam

    # Apart from the writing, so that a full disk is not taken for a damaged input.
    def records() -> Iterator[Any]:
        with reading(path), bam.open_alignments(path) as file:
            yield from bam.reads(file)

    convert = {"fasta": bam.as_fasta, "fastq": bam.as_fastq}.get(wanted)
    targets = chain.from_iterable(destination[rows].tolist() for rows in arrays.batches(len(destination), 64))
    for record, target in zip(records(), targets, strict=False):
        if target >= 0:
            sinks[target](convert(record) if convert else record)


def _bam_writers(stack: ExitStack, paths: list[Path], sources: list[Path]) -> list[Callable[[Any], object]]:
    from cosift.core.sequences.bam import create_bam

    files = [stack.enter_context(create_bam(path, sources)) for path in stack.enter_context(whole_files(paths))]
    for file in files:
        file.add_hts_options([b"level=1"])  # type: ignore[list-item]
    return [file.write for file in files]


def _totals(run: "Run", destination: Array, paths: list[Path]) -> list[Extracted]:
    sequences, bases = np.zeros((2, len(paths) + 1), np.int64)
    for rows, batch in run.numbered_batches(["length"]):
        np.add.at(sequences, destination[rows], 1)
        np.add.at(bases, destination[rows], batch["length"].to_numpy())
    return [Extracted(*own) for own in zip(paths, sequences.tolist(), bases.tolist(), strict=False)]


def only(chosen: Array) -> Array:
    """The destination that sends the chosen rows to the first path."""
    return chosen.view(np.int8) - np.int8(1)


def extract(run: "Run", destination: Array, paths: list[Path], moved: Sequence[str | Path]) -> list[Extracted]:
    """Write each record to the path that `destination` numbers, or nowhere for -1. No file appears unless all do.

    The paths must ask for one format.
    """
    located = locate_inputs(run, moved)
    refuse_to_overwrite(run, paths, moved)
    if not paths:
        return []
    wanted = _format_of(paths[0], run)
    # What has gone down a pipe cannot be taken back, so there the inputs are checked first.
    if any(path == STANDARD_OUTPUT or path.is_fifo() or path.is_char_device() for path in paths):
        for file, path, _ in located:
            _check(file, path)
    with ExitStack() as stack:
        sources = [path for _, path, _ in located]
        sinks = _bam_writers(stack, paths, sources) if wanted == "bam" else stack.enter_context(writers(paths))
        for file, path, rows in located:
            if (source := Source(path)).is_bam:
                _copy_bam(path, destination[rows], sinks, wanted)
            else:
                copy_records(source, destination[rows], sinks, wanted == "fasta")
            _check(file, path, source.checksum)
    return _totals(run, destination, paths)
