"""Copying chosen records from a run's original inputs, so that headers, qualities and tags survive."""

import gzip
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from cosift.api.inputs import changed_input, locate_inputs, natural_format, refuse_to_overwrite
from cosift.api.writing import COMPRESSIONS, STANDARD_OUTPUT, Write, writers
from cosift.core import arrays
from cosift.core.arrays import Array
from cosift.core.errors import UsageError
from cosift.core.results import InputFile
from cosift.core.sequences.records import copy_bam_records, copy_records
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


def _bam_as_fastq(path: Path, destination: Array, sinks: Sequence[Write]) -> None:
    from cosift.core.sequences import bam

    # Apart from the writing, so that a full disk is not taken for a damaged input.
    def records() -> Iterator[Any]:
        with reading(path), bam.open_alignments(path) as file:
            yield from bam.reads(file)

    targets = chain.from_iterable(destination[rows].tolist() for rows in arrays.batches(len(destination), 64))
    for record, target in zip(records(), targets, strict=False):
        if target >= 0:
            sinks[target](bam.as_fastq(record))


def _bam_header(sources: list[Path]) -> bytes:
    from cosift.core.sequences.bam import create_bam

    with TemporaryDirectory() as folder:
        create_bam(empty := Path(folder) / "header.bam", sources).close()
        return gzip.decompress(empty.read_bytes())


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
    header = _bam_header([path for _, path, _ in located]) if wanted == "bam" else b""
    with writers(paths, is_bam=wanted == "bam") as sinks:
        for sink in sinks:
            sink(header)
        for file, path, rows in located:
            source = Source(path)
            if wanted == "bam":
                copy_bam_records(source, destination[rows], sinks)
            elif wanted == "fastq" and source.is_bam:
                _bam_as_fastq(path, destination[rows], sinks)
            else:
                copy_records(source, destination[rows], sinks, as_fasta=wanted == "fasta")
            _check(file, path, source.checksum)
    return _totals(run, destination, paths)
