"""Telling the user how a run is going."""

import logging
import time

logger = logging.getLogger("cosift")


class Progress:
    """Plain log lines, to the `cosift` logger."""

    def __init__(self) -> None:
        self._started: dict[str, float] = {}

    def started(self, stage: str, tasks: int) -> None:
        """May be called again for a stage; the first call counts."""
        if stage not in self._started:
            self._started[stage] = time.monotonic()
            self.begin(stage, tasks)

    def begin(self, stage: str, tasks: int) -> None:
        logger.info("%s: started%s", stage, f", {tasks} tasks" if tasks > 1 else "")

    def advanced(self, stage: str, task: int, fraction: float) -> None:
        """Called from the task's own thread."""

    def end(self, stage: str, seconds: float) -> None:
        logger.info("%s: done in %.1f s", stage, seconds)

    def finished(self, stage: str, notes: list[str], warnings: list[str]) -> None:
        if stage in self._started:
            self.end(stage, time.monotonic() - self._started[stage])
        for note in notes:
            logger.info("%s", note)
        for warning in warnings:
            logger.warning("%s", warning)

    def reused(self, stage: str, warnings: list[str]) -> None:
        self.finished(stage, [f"{stage}: reused"], warnings)
