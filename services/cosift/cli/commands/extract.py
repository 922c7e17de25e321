from pathlib import Path
from typing import Any

import click

from cosift.api.selection import Selection
from cosift.cli.group import PATH, automatic_option, cosift, folder_argument, inputs_option, logger
from cosift.cli.options import given, options_from
from cosift.cli.signals import ended_as_by_an_interrupt
from cosift.core.errors import UsageError


@cosift.command()
@folder_argument
@click.option(
    "-o",
    "--out",
    required=True,
    type=PATH,
    metavar="FILE",
    help="Its name sets format and compression; - is standard output.",
)
@options_from(Selection)
@click.option("--split", is_flag=True, help="Write a file for each component into the folder OUT.")
@click.option("--suffix", metavar="SUFFIX", help="Of the files of --split, such as fasta.gz. Default: as the inputs.")
@inputs_option
@automatic_option
@ended_as_by_an_interrupt()
def extract(
    folder: Path, out: Path, split: bool, suffix: str | None, inputs: tuple[Path, ...], automatic: bool, **criteria: Any
) -> None:
    """Copy chosen sequences from a run's inputs, untouched."""
    from cosift.api.results import open_run

    criteria = given(criteria)
    if not split and not criteria.keys() - {"invert"}:
        raise UsageError("say what to extract, such as --component host, or take every component with --split")
    if suffix and not split:
        raise UsageError("--suffix: goes with --split; without it, the name given to -o sets the format")
    run = open_run(folder, automatic=automatic)
    parts = (
        run.split(out, inputs=inputs, suffix=suffix, **criteria)
        if split
        else [run.extract(out, inputs=inputs, **criteria)]
    )
    for part in parts:
        logger.info("%s: %s sequences, %s bases", part.path, f"{part.sequences:,}", f"{part.bases:,}")
    if not any(part.sequences for part in parts):
        logger.warning("No sequence meets the criteria.")
