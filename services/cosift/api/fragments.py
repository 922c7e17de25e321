"""The reads behind chosen contigs, for reassembly."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pysam
from xopen import xopen

from cosift.api.results import Run
from cosift.core.arrays import Array
from cosift.core.errors import CosiftError, UsageError
from cosift.core.files import whole_file
from cosift.core.sequences import bam
from cosift.core.sequences.records import read_records
from cosift.core.sequences.source import Source, reading
from cosift.coverage.contigs.alignments import rows_of_references
from cosift.coverage.contigs.mapping import map_fragments

Fragment = tuple[bytes, ...]
"""One read, or two mates, as FASTQ."""


def _from_alignments(path: Path, is_chosen: Array, run: Run, contigs: Path) -> Iterator[Fragment]:
    """A pair is taken whole if either mate is on a chosen contig, since the ends of contigs need the other."""
    table = run.table(["id", "length"])
    wanted = np.append(
        np.append(is_chosen, False)[rows_of_references(path, table["id"], table["length"].to_numpy())], False
    )
    waiting: dict[str | None, pysam.AlignedSegment] = {}
    with reading(path), bam.open_alignments(path, reference=contigs) as file:
        for record in bam.reads(file):
            if not record.is_paired:
                yield from [(bam.as_fastq(record),)] if wanted[record.reference_id] else []
            elif wanted[record.reference_id] or wanted[record.next_reference_id]:
                if mate := waiting.pop(record.query_name, None):
                    yield tuple(map(bam.as_fastq, (record, mate) if record.is_read1 else (mate, record)))
                else:
                    waiting[record.query_name] = record
    yield from ((bam.as_fastq(record),) for record in waiting.values())


def _from_raw_reads(paths: list[Path], is_chosen: Array, contigs: Path) -> Iterator[Fragment]:
    for mates, hits in map_fragments(contigs, paths):
        if not mates[0].is_fastq:
            raise CosiftError(f"{paths[0]}: has no qualities, so its reads cannot be written as FASTQ")
        if any(is_chosen[int(own[0].ctg)] for own in hits if own):
            yield tuple(mate.text for mate in mates)


def _fragments(run: Run, is_chosen: Array, bams: Sequence[Path], scratch: Path) -> Iterator[Fragment]:
    given = run.summary.parameters
    aligned, mates = bams or [Path(path) for path in given.get("bam", [])], given.get("mates", [])
    raw = (
        []
        if bams
        else [[path] for path in given.get("reads", [])] + [mates[i : i + 2] for i in range(0, len(mates), 2)]
    )
    if not aligned and not raw:
        raise UsageError("the run was given no reads; name their alignments to the contigs with --bam")
    run.extract(scratch / "named.fa")
    for path in aligned:
        yield from _from_alignments(path, is_chosen, run, scratch / "named.fa")
    if raw:
        records = enumerate(read_records(Source(scratch / "named.fa")))
        with (scratch / "numbered.fa").open("wb") as fasta:
            fasta.writelines(b">%d\n%s\n" % (row, record.bases) for row, record in records if record.bases)
    for paths in raw:
        yield from _from_raw_reads([Path(path) for path in paths], is_chosen, scratch / "numbered.fa")


def extract_fragments(run: Run, is_chosen: Array, prefix: Path, bams: Sequence[Path] = ()) -> dict[Path, int]:
    """Write first mates, second mates and single reads to three files. Returns the number of reads in each."""
    paths = [prefix.with_name(f"{prefix.name}_{part}.fastq.gz") for part in ("1", "2", "single")]
    given = [Path(path) for name in ("reads", "mates") for path in run.summary.parameters.get(name, [])]
    if clashes := {path.resolve() for path in paths} & {path.resolve() for path in given}:
        raise UsageError(f"{clashes.pop()}: is an input of the run, and would be overwritten")
    counts = dict.fromkeys(paths, 0)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        files = {p: stack.enter_context(xopen(stack.enter_context(whole_file(p)), "wb", 1, 0)) for p in paths}
        for fragment in _fragments(run, is_chosen, bams, scratch):
            for path, read in zip(paths if len(fragment) == 2 else paths[2:], fragment, strict=False):
                files[path].write(read)
                counts[path] += 1
    return counts
