"""Reads in BAM files."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pysam

from cosift.core.errors import CosiftError
from cosift.core.sequences.bam_records import SECONDARY_OR_SUPPLEMENTARY
from cosift.core.sequences.source import Source

_PHRED_33 = bytes(min(quality + 33, 126) for quality in range(256))
_INFLATING_THREADS = 3


def is_alignment_file(path: Path) -> bool:
    with Source(path).stream() as stream:
        return stream.read(4) in (b"BAM\1", b"CRAM", b"@HD\t", b"@SQ\t", b"@RG\t", b"@PG\t", b"@CO\t")


def is_cram(path: Path) -> bool:
    with path.open("rb") as raw:
        return raw.read(4) == b"CRAM"


@contextmanager
def open_alignments(
    path: Path, cram_options: list[bytes] | None = None, reference: Path | None = None
) -> Iterator[pysam.AlignmentFile]:
    """SAM, BAM or CRAM, by content."""
    pysam.set_verbosity(0)
    # htslib also takes an htsget ticket for a file, and would then fetch whatever paths and URLs it lists.
    if not is_alignment_file(path):
        raise CosiftError(f"{path}: not BAM, CRAM, or SAM with a header")
    try:
        file = pysam.AlignmentFile(
            str(path),
            check_sq=False,
            threads=_INFLATING_THREADS,
            format_options=cram_options if is_cram(path) else None,  # type: ignore[arg-type]
            reference_filename=str(reference) if reference else None,
        )
    except ValueError as error:
        raise CosiftError(f"{path}: its header is damaged: {error}") from error
    try:
        yield file
    except UnicodeDecodeError as error:
        raise CosiftError(f"{path}: the file is damaged: a name in it is not UTF-8 text") from error
    finally:
        # Closing a damaged file fails too, which would hide the cause.
        with suppress(OSError):
            file.close()


def reads(file: pysam.AlignmentFile) -> Iterator[pysam.AlignedSegment]:
    """Each read once, also where the file is aligned."""
    return (record for record in file.fetch(until_eof=True) if not record.flag & SECONDARY_OR_SUPPLEMENTARY)


def as_fasta(record: pysam.AlignedSegment) -> bytes:
    return f">{record.query_name}\n{record.get_forward_sequence() or ''}\n".encode()


def as_fastq(record: pysam.AlignedSegment) -> bytes:
    bases = record.get_forward_sequence() or ""
    if bases and record.query_qualities is None:
        raise CosiftError(f"the BAM record {record.query_name} has no qualities; write FASTA or BAM instead")
    qualities = bytes(record.get_forward_qualities() or b"").translate(_PHRED_33) if bases else b""
    return f"@{record.query_name}\n{bases}\n+\n".encode() + qualities + b"\n"


def create_bam(path: Path, sources: list[Path]) -> pysam.AlignmentFile:
    """A BAM file with the first source's header and the read groups of all."""
    headers = []
    for source in sources:
        with open_alignments(source) as file:
            headers.append(str(file.header).splitlines())
        if [line for line in headers[-1] if line.startswith("@SQ")] != [
            line for line in headers[0] if line.startswith("@SQ")
        ]:
            raise CosiftError(f"{source}: aligned to other references than {sources[0]}; write FASTQ instead")
    groups = [line for header in headers[1:] for line in header if line.startswith("@RG")]
    lines = list(dict.fromkeys(line for line in headers[0] + groups if line))
    names = [field for line in lines if line.startswith("@RG") for field in line.split("\t") if field.startswith("ID:")]
    if len(set(names)) < len(names):
        raise CosiftError(f"{sources[-1]}: the inputs give one read group different descriptions; write FASTQ instead")
    header = pysam.AlignmentHeader.from_text("".join(f"{line}\n" for line in lines))
    return pysam.AlignmentFile(str(path), "wb", header=header, threads=2)
