import json
from dataclasses import asdict
from pathlib import Path

import click

from cosift.cli.group import PATH, cosift, logger
from cosift.core.errors import UsageError


@cosift.command("check-sheet")
@click.argument("path", metavar="SHEET", type=PATH)
@click.option(
    "--options", default="{}", metavar="JSON", help='Options of `cosift run` for all samples, such as {"seed": 2}.'
)
@click.option("--base", default=".", type=PATH, metavar="DIR", help="Where the options' relative paths start.")
@click.option(
    "--print",
    "shown",
    type=click.Choice(["plan", "files"]),
    help="As JSON, for a pipeline: each sample's job; or the files that are named, which are then not looked for.",
)
def check_sheet(path: Path, options: str, base: Path, shown: str | None) -> None:
    """Check a batch's sample sheet, and name the row and column of every fault."""
    from cosift.batch.options import files_in, shared_options
    from cosift.batch.plan import plan_batch
    from cosift.batch.sheet import read_sheet

    try:
        given = dict(json.loads(options))
    except (ValueError, TypeError) as error:
        raise UsageError(f"--options: not a JSON object: {error}") from None
    shared, unused = shared_options(given, base.absolute())
    sheet = read_sheet(path)
    if shown == "files":
        files = {*files_in(shared), *(file for _, _, file, _ in sheet.files())}
        click.echo(json.dumps(sorted(map(str, files))))
        return
    samples, warnings = plan_batch(sheet, shared), unused + sheet.warnings
    for warning in warnings:
        logger.warning("%s", warning)
    if shown == "plan":
        click.echo(json.dumps({"samples": [asdict(sample) for sample in samples], "warnings": warnings}))
    else:
        click.echo(f"{path}: {len(samples)} sample{'s' * (len(samples) != 1)}, no faults")


@cosift.command("demo-batch")
@click.option("-o", "--out", required=True, type=PATH, metavar="DIR", help="A new folder.")
@click.option("--samples", default=3, type=click.IntRange(1, 1000), metavar="N", show_default=True)
def demo_batch(out: Path, samples: int) -> None:
    """Make a batch of small synthetic samples, with its sheet, to try the pipeline on."""
    from cosift.batch.demo import write_demo_batch

    click.echo(write_demo_batch(out, samples))
