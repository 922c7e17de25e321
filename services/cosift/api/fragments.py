"""The reads behind chosen contigs, for reassembly."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pysam

from cosift.api.inputs import changed_input, locate_inputs, refuse_to_overwrite
from cosift.api.results import Run
from cosift.api.writing import writers
from cosift.core.arrays import Array
from cosift.core.catalogue import ingest_files
from cosift.core.errors import CosiftError, UsageError
from cosift.core.sample import write_fasta
from cosift.core.sequences import bam
from cosift.core.sequences.source import reading
from cosift.core.stage import Output, run_alone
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


def _packed_contigs(run: Run, moved: Sequence[Path], folder: Path) -> Output:
    """As the run's first stage left them."""
    located = locate_inputs(run, moved)
    shards = run_alone(lambda task: ingest_files(task, tuple(path for _, path, _ in located)), folder)
    for (file, path, _), now in zip(located, shards.facts["files"], strict=True):
        if now["xxh128"] != file.xxh128:
            raise changed_input(path)
    return shards


def _fragments(
    run: Run, is_chosen: Array, bams: Sequence[Path], moved: Sequence[Path], scratch: Path
) -> Iterator[Fragment]:
    given = run.summary.parameters
    aligned, mates = bams or [Path(path) for path in given.get("bam", [])], given.get("mates", [])
    raw = (
        []
        if bams
        else [[path] for path in given.get("reads", [])] + [mates[i : i + 2] for i in range(0, len(mates), 2)]
    )
    if not aligned and not raw:
        raise UsageError("the run was given no reads; name their alignments to the contigs with --bam")
    if aligned:
        # CRAM is decoded against the contigs exactly as they were written.
        run.extract(scratch / "named.fa", inputs=moved)
    for path in aligned:
        yield from _from_alignments(path, is_chosen, run, scratch / "named.fa")
    if raw:
        write_fasta(_packed_contigs(run, moved, scratch / "shards"), scratch / "numbered.fa")
    for paths in raw:
        yield from _from_raw_reads([Path(path) for path in paths], is_chosen, scratch / "numbered.fa")


def extract_fragments(
    run: Run, is_chosen: Array, prefix: Path, bams: Sequence[Path] = (), moved: Sequence[Path] = ()
) -> dict[Path, int]:
    """Write first mates, second mates and single reads to three files. Returns the number of reads in each."""
    paths = [prefix.with_name(f"{prefix.name}_{part}.fastq.gz") for part in ("1", "2", "single")]
    refuse_to_overwrite(run, paths, [*bams, *moved])
    counts = [0, 0, 0]
    with TemporaryDirectory() as scratch, writers(paths) as writes:
        for fragment in _fragments(run, is_chosen, bams, moved, Path(scratch)):
            for part, read in enumerate(fragment, 0 if len(fragment) == 2 else 2):
                writes[part](read)
                counts[part] += 1
    return dict(zip(paths, counts, strict=True))
