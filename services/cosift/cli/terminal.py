"""What a person at a terminal sees: progress bars and the table of components."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from cosift.core.wording import bases_in_words, depth_in_words, last_rank, share_in_words
from cosift.pipeline.progress import Progress

if TYPE_CHECKING:
    from cosift.api.results import Run


class _BarProgress(Progress):
    def __init__(self, bars: Bars) -> None:
        self._bars = bars
        self._stages: dict[str, tuple[TaskID, dict[int, float]]] = {}

    def started(self, stage: str, tasks: int) -> None:
        self._stages[stage] = self._bars.add_task(stage, total=tasks), {}

    def advanced(self, stage: str, task: int, fraction: float) -> None:
        bar, done = self._stages[stage]
        self._bars.advance(bar, fraction - done.get(task, 0))
        done[task] = fraction

    def finished(self, stage: str, seconds: float) -> None:
        self._bars.remove_task(self._stages[stage][0])

    def reused(self, stage: str) -> None:
        pass


@contextmanager
def shown_progress(quiet: bool) -> Iterator[Progress]:
    """Bars on a terminal, and log lines anywhere else."""
    if quiet:
        logging.getLogger("cosift").setLevel(logging.WARNING)
    if quiet or not sys.stderr.isatty():
        yield Progress()
        return
    columns = (
        TextColumn("{task.description:<15}"),
        BarColumn(),
        TextColumn("{task.percentage:3.0f}%"),
        TimeElapsedColumn(),
    )
    with Bars(*columns, console=Console(stderr=True), transient=True) as bars:
        yield _BarProgress(bars)


def show_result(run: "Run") -> None:
    summary, console = run.summary, Console(highlight=False, width=None if sys.stdout.isatty() else 120)
    table = Table("component", "role", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("genome", "coverage", "sequences", "share", "GC"):
        table.add_column(heading, justify="right")
    has_taxa = any(component.taxon for component in summary.components)
    if has_taxa:
        table.add_column("taxon")
    for c in summary.components:
        size, depth = (
            bases_in_words(c.genome_size) if c.genome_size else "-",
            depth_in_words(c.coverage) if c.coverage else "-",
        )
        figures = size, depth, f"{c.sequences:,}", share_in_words(c.bases / summary.bases), f"{c.gc:.0%}"
        table.add_row(c.name, c.role, *figures, *[Text(last_rank(c.taxon or ""))] * has_taxa)
    if summary.components:
        console.print(table)
    for line in [*summary.verdict.text, f"Report: {run.folder / 'report.html'}"]:
        console.print(Text(line), soft_wrap=True)
