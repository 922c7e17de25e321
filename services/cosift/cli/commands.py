"""The commands. Each imports what it needs when called, so that help is instant."""

import logging
import shutil
import sys
from pathlib import Path
from typing import Any

import click

from cosift.api.selection import Selection
from cosift.cli.options import given, options_from
from cosift.core.errors import UsageError
from cosift.core.files import whole_file
from cosift.pipeline.params import RunParams
from cosift.version import __version__

logger = logging.getLogger("cosift")
_path = click.Path(path_type=Path)
_folder = click.argument("folder", type=_path)
_threads = click.option("-t", "--threads", type=int, metavar="N", help="Default: all cores.")
_quiet = click.option("-q", "--quiet", is_flag=True, help="Log only warnings and errors.")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="cosift")
def cosift() -> None:
    """Find, show and separate the genomes in a mixed sequencing sample."""


def _analyse(inputs: tuple[Path, ...], out: Path, quiet: bool, **options: Any) -> None:
    from cosift.api.analysis import run
    from cosift.cli.terminal import show_result, shown_progress

    with shown_progress(quiet) as progress:
        result = run(inputs, out, progress=progress, **options)
    show_result(result)


@cosift.command("run")
@click.argument("inputs", nargs=-1, required=True, type=_path)
@click.option(
    "-o", "--out", required=True, type=_path, metavar="DIR", help="The run folder: new, empty or an earlier run."
)
@_threads
@_quiet
@click.option("--keep-scratch", is_flag=True, help="Keep the shards and other scratch, for faster reruns.")
@options_from(RunParams, without=["inputs"])
def run_command(inputs: tuple[Path, ...], out: Path, quiet: bool, **options: Any) -> None:
    """Analyse one sample: FASTA, FASTQ or BAM files, plain or compressed."""
    _analyse(inputs, out, quiet, **given(options))


@cosift.command()
@click.option("-o", "--out", default="cosift-demo", type=_path, metavar="DIR", show_default=True)
@_threads
@_quiet
def demo(out: Path, threads: int | None, quiet: bool) -> None:
    """Make a small synthetic sample and analyse it."""
    from cosift.demo.sample import write_demo
    from cosift.pipeline.folder import RunFolder

    with RunFolder(out).claim(keep=True):
        reads = write_demo(out)
    logger.info(
        "The sample is synthetic: made-up genomes, with the truth in %s", reads.with_name("synthetic_truth.tsv")
    )
    _analyse((reads,), out, quiet, threads=threads)


@cosift.command()
@_folder
@click.option("-o", "--out", type=_path, metavar="FILE", help="Default: standard output.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["tsv", "csv", "parquet", "npy"], case_sensitive=False),
    help="csv is for spreadsheets; npy is the k-mer counts, with their ids beside them. Default: by FILE, else tsv.",
)
def export(folder: Path, out: Path | None, kind: str | None) -> None:
    """Write a run's per-sequence table, or its k-mer counts."""
    from xopen import xopen

    from cosift.api.export import write_counts, write_text_table
    from cosift.api.results import open_run
    from cosift.core.results import TABLE

    run, out = open_run(folder), None if out == Path("-") else out
    suffixes = [suffix[1:].lower() for suffix in (out.suffixes if out else [])]
    kind = kind or next((suffix for suffix in suffixes[::-1] if suffix in ("csv", "parquet", "npy")), "tsv")
    if out is None:
        if kind in ("parquet", "npy"):
            raise UsageError(f"--format {kind} needs a file: give -o")
        write_text_table(run, sys.stdout.buffer, kind == "csv")
    elif kind == "npy":
        logger.info("The rows' ids are in %s", write_counts(run, out))
    else:
        with whole_file(out) as partial:
            if kind == "parquet":
                shutil.copyfile(folder / TABLE, partial)
            else:
                with xopen(partial, "wb", threads=0) as file:
                    write_text_table(run, file, kind == "csv")


@cosift.command()
@_folder
@click.option(
    "-o",
    "--out",
    required=True,
    type=_path,
    metavar="FILE",
    help="Its name sets format and compression; - is standard output.",
)
@options_from(Selection)
@click.option("--split", is_flag=True, help="Write a file for each component into the folder OUT.")
@click.option("--suffix", metavar="SUFFIX", help="Of the files of --split, such as fasta.gz. Default: as the inputs.")
@click.option(
    "--input", "inputs", multiple=True, type=_path, metavar="FILE", help="Where the run's inputs are now, in order."
)
def extract(
    folder: Path, out: Path, split: bool, suffix: str | None, inputs: tuple[Path, ...], **criteria: Any
) -> None:
    """Copy chosen sequences from a run's inputs, untouched."""
    from cosift.api.results import open_run

    criteria = given(criteria)
    if not split and not criteria.keys() - {"invert"}:
        raise UsageError("say what to extract, such as --component host, or take every component with --split")
    run = open_run(folder)
    parts = (
        run.split(out, inputs=inputs, suffix=suffix, **criteria)
        if split
        else [run.extract(out, inputs=inputs, **criteria)]
    )
    for part in parts:
        logger.info("%s: %s sequences, %s bases", part.path, f"{part.sequences:,}", f"{part.bases:,}")
    if not any(part.sequences for part in parts):
        logger.warning("No sequence meets the criteria.")


@cosift.command()
@click.argument("coding", nargs=-1, required=True, type=_path)
@click.option("-o", "--out", required=True, type=_path, metavar="FILE")
@click.option(
    "--background",
    multiple=True,
    type=_path,
    metavar="FILE",
    help="Score against these sequences, not against base composition.",
)
@click.option("--stops/--no-stops", default=True, help="Penalise hexamers that hold TAA, TAG or TGA in frame.")
def train_hexamers(coding: tuple[Path, ...], out: Path, background: tuple[Path, ...], stops: bool) -> None:
    """Make a table for --hexamer-table from in-frame coding sequences."""
    from cosift.coding.table import count_hexamers, format_table, train

    if out.exists() and any(out.samefile(path) for path in (*coding, *background) if path.exists()):
        raise UsageError(f"{out}: is an input, and would be overwritten")
    counts = count_hexamers(coding)
    scores = train(counts, count_hexamers(background) if background else None, stops)
    with whole_file(out) as partial:
        partial.write_text(format_table(scores))
    logger.info(
        "%s hexamers, with a mean score of %.3f bits",
        f"{(counts - 1).sum():,}",
        (counts - 1) @ scores / (counts - 1).sum(),
    )
