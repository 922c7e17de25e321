"""Copying chosen records from a run's original inputs, so that headers, qualities and tags survive."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xopen import xopen

from cosift.core.arrays import Array
from cosift.core.errors import CosiftError, UsageError
from cosift.core.files import whole_file
from cosift.core.results import InputFile
from cosift.core.sequences.records import Record, read_records
from cosift.core.sequences.source import Source, checksum, reading

if TYPE_CHECKING:
    from cosift.api.results import Run

_FORMATS = {".fa": "fasta", ".fasta": "fasta", ".fna": "fasta", ".fq": "fastq", ".fastq": "fastq", ".bam": "bam"}
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
STANDARD_OUTPUT = Path("-")


@dataclass(frozen=True)
class Extracted:
    path: Path
    sequences: int
    bases: int


def natural_format(run: "Run") -> str:
    """The richest that all inputs can give."""
    formats = {file.format for file in run.summary.inputs}
    return "fasta" if "fasta" in formats else "bam" if formats == {"bam"} else "fastq"


def default_suffix(run: "Run") -> str:
    natural = natural_format(run)
    is_compressed = natural != "bam" and all(file.path.endswith(".gz") for file in run.summary.inputs)
    return natural + ".gz" * is_compressed


def _format_of(path: Path, run: "Run") -> str:
    name = path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path
    natural = natural_format(run)
    wanted = _FORMATS.get(name.suffix.lower(), natural if path != STANDARD_OUTPUT or natural != "bam" else "fastq")
    if (wanted == "bam" and natural != "bam") or (wanted == "fastq" and natural == "fasta"):
        raise UsageError(f"{path}: {wanted.upper()} cannot be made from these inputs; name a .{natural} file")
    return wanted


def locate_inputs(run: "Run", moved: Sequence[str | Path]) -> list[tuple[InputFile, Path]]:
    files = run.summary.inputs
    if moved and len(moved) != len(files):
        raise UsageError(f"--input: the run had {len(files)} input files; give them all, in the same order")
    located = list(zip(files, map(Path, moved or [file.path for file in files]), strict=True))
    for file, path in located:
        if not path.is_file():
            raise CosiftError(f"{path}: the run's input is not there; say where it is with --input")
        if path.stat().st_size != file.size:
            raise changed_input(path)
    return located


def changed_input(path: Path) -> CosiftError:
    return CosiftError(f"{path}: not the file that the run read: it has changed since, or is another one")


def original_records(file: InputFile, path: Path) -> Iterator[Any]:
    """Each record of one input: a Record, or pysam's for BAM. Fails at the end if the checksum differs."""
    source = Source(path)
    if source.is_bam:
        from cosift.core.sequences import bam

        with reading(path), bam.open_alignments(path) as alignments:
            yield from bam.reads(alignments)
    else:
        yield from read_records(source)
    if (source.checksum or checksum(path)) != file.xxh128:
        raise changed_input(path)


def as_text(record: Any, wanted: str) -> bytes:
    if isinstance(record, Record):
        return record.as_fasta() if wanted == "fasta" else record.text
    from cosift.core.sequences import bam

    return bam.as_fastq(record) if wanted == "fastq" else bam.as_fasta(record)


def _open_writer(stack: ExitStack, path: Path, wanted: str, sources: list[Path]) -> Callable[[Any], object]:
    partial = path if path == STANDARD_OUTPUT else stack.enter_context(whole_file(path))
    if wanted == "bam":
        from cosift.core.sequences import bam

        return stack.enter_context(bam.create_bam(partial, sources)).write
    # Level 1 is several times faster than the default, for a tenth more bytes.
    file = stack.enter_context(xopen(str(partial), "wb", compresslevel=1, threads=0))
    return lambda record: file.write(as_text(record, wanted))


def extract(run: "Run", destination: Array, paths: list[Path], moved: Sequence[str | Path]) -> list[Extracted]:
    """Write each record to the path that `destination` numbers, or nowhere for -1. No file appears unless all do."""
    located = locate_inputs(run, moved)
    sources = [path for _, path in located]
    for path in paths:
        if path.exists() and any(path.samefile(source) for source in sources):
            raise UsageError(f"{path}: is an input of the run, and would be overwritten")
    formats = [_format_of(path, run) for path in paths]
    with ExitStack() as stack:
        writers = [_open_writer(stack, path, wanted, sources) for path, wanted in zip(paths, formats, strict=True)]
        first = 0
        for file, path in located:
            own = destination[first : first + file.sequences]
            first += file.sequences
            for row, record in enumerate(original_records(file, path)):
                if row < len(own) and own[row] >= 0:
                    writers[own[row]](record)
    length = run.table(["length"])["length"].to_numpy()
    return [
        Extracted(path, int((destination == number).sum()), int(length[destination == number].sum()))
        for number, path in enumerate(paths)
    ]
