"""The files that a finished run read: where they are now, and that nothing overwrites them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cosift.core.errors import CosiftError, UsageError
from cosift.core.results import SUMMARY, TABLE, InputFile

if TYPE_CHECKING:
    from cosift.api.results import Run


def natural_format(run: "Run") -> str:
    """The richest that all inputs can give."""
    formats = {file.format for file in run.summary.inputs}
    return "fasta" if "fasta" in formats else "bam" if formats == {"bam"} else "fastq"


def has_qualities(run: "Run") -> bool:
    return natural_format(run) != "fasta"


def changed_input(path: Path) -> CosiftError:
    return CosiftError(f"{path}: not the file that the run read: it has changed since, or is another one")


def locate_inputs(run: "Run", moved: Sequence[str | Path]) -> list[tuple[InputFile, Path, slice]]:
    """Each input, with its present path and its rows of the table."""
    files, located, first = run.summary.inputs, [], 0
    if moved and len(moved) != len(files):
        raise UsageError(f"--input: the run had {len(files)} input files; give them all, in the same order")
    for file, path in zip(files, map(Path, moved or [file.path for file in files]), strict=True):
        if not path.is_file():
            raise CosiftError(f"{path}: the run's input is not there; say where it is with --input")
        if path.stat().st_size != file.size:
            raise changed_input(path)
        located.append((file, path, slice(first, first := first + file.sequences)))
    return located


def refuse_to_overwrite(run: "Run", outputs: Sequence[Path], also: Sequence[str | Path] = ()) -> None:
    """Protects the run's results, its inputs, the files that its options name, and those in `also`."""
    options = [own for value in run.summary.parameters.values() for own in (value if type(value) is list else [value])]
    named = [Path(value) for value in options if isinstance(value, str) and value.startswith("/")]
    own = [run.folder / name for name in (SUMMARY, TABLE, "kmer_counts.npy")]
    kept = [*own, *named, *(Path(file.path) for file in run.summary.inputs), *map(Path, also)]
    for output in filter(Path.is_file, outputs):
        if any(output.samefile(path) for path in kept if os.path.exists(path)):  # noqa: PTH110
            raise UsageError(f"{output}: is an input or a result of the run, and would be overwritten")
