import sys
from functools import partial
from pathlib import Path

import click

from cosift.cli.group import PATH, cosift, folder_argument, logger
from cosift.core.errors import UsageError
from cosift.core.files import whole_file


@cosift.command()
@folder_argument
@click.option("-o", "--out", type=PATH, metavar="FILE", help="Default: standard output.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["tsv", "csv", "parquet", "npy", "vamb", "blobdir"], case_sensitive=False),
    help="csv is for spreadsheets; npy is the k-mer counts; blobdir is a folder. Default: by FILE, else tsv.",
)
@click.option("--automatic", is_flag=True, help="Ignore the edits made in the explorer.")
def export(folder: Path, out: Path | None, kind: str | None, automatic: bool) -> None:
    """Write a run's per-sequence table, or its k-mer counts."""
    from xopen import xopen

    from cosift.api.blobdir import write_blobdir
    from cosift.api.export import write_clusters, write_counts, write_parquet, write_text_table
    from cosift.api.results import open_run

    run, out = open_run(folder, automatic=automatic), None if out == Path("-") else out
    suffixes = [suffix[1:].lower() for suffix in (out.suffixes if out else [])]
    kind = kind or next((suffix for suffix in suffixes[::-1] if suffix in ("csv", "parquet", "npy")), "tsv")
    write = write_clusters if kind == "vamb" else partial(write_text_table, for_spreadsheets=kind == "csv")
    if out is None:
        if kind in ("parquet", "npy", "blobdir"):
            raise UsageError(f"--format {kind} cannot go to standard output: give -o")
        write(run, sys.stdout.buffer)
    elif kind == "npy":
        logger.info("The rows' ids are in %s", write_counts(run, out))
    elif kind == "blobdir":
        write_blobdir(run, out)
    else:
        with whole_file(out) as unfinished:
            if kind == "parquet":
                write_parquet(run, unfinished)
            else:
                with xopen(unfinished, "wb", threads=0) as file:
                    write(run, file)
