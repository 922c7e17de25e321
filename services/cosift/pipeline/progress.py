"""Telling the user how a run is going."""

import logging

logger = logging.getLogger("cosift")


class Progress:
    """Plain log lines, to the `cosift` logger."""

    def started(self, stage: str, tasks: int) -> None:
        logger.info("%s: started%s", stage, f", {tasks} tasks" if tasks > 1 else "")

    def advanced(self, stage: str, task: int, fraction: float) -> None:
        """May be called from the task's own thread."""

    def finished(self, stage: str, seconds: float) -> None:
        """`seconds` is summed over the stage's tasks."""
        logger.info("%s: done, %.1f s of work", stage, seconds)

    def reused(self, stage: str) -> None:
        logger.info("%s: reused", stage)
