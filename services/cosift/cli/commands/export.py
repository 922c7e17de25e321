from pathlib import Path

import click

from cosift.cli.group import PATH, automatic_option, cosift, folder_argument, logger
from cosift.cli.signals import ended_as_by_an_interrupt


@cosift.command()
@folder_argument
@click.option("-o", "--out", default="-", type=PATH, metavar="FILE", help="Default: standard output.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["tsv", "csv", "parquet", "npy", "vamb", "blobdir"], case_sensitive=False),
    help="csv is for spreadsheets; npy is the k-mer counts; blobdir is a folder. Default: by FILE, else tsv.",
)
@automatic_option
@ended_as_by_an_interrupt()
def export(folder: Path, out: Path, kind: str | None, automatic: bool) -> None:
    """Write a run's per-sequence table, or its k-mer counts."""
    from cosift.api.export import export as write
    from cosift.api.export import ids_path_of
    from cosift.api.results import open_run

    suffixes = [suffix[1:].lower() for suffix in reversed(out.suffixes)]
    kind = kind or next((suffix for suffix in suffixes if suffix in ("csv", "parquet", "npy")), "tsv")
    write(open_run(folder, automatic=automatic), kind, out)
    if kind == "npy":
        logger.info("The rows' ids are in %s", ids_path_of(out))
