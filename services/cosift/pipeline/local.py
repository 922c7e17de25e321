"""Running a job in this process, on a pool of threads."""

import logging
import threading
import time
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from functools import partial

from threadpoolctl import threadpool_limits

from cosift.pipeline.job import Job
from cosift.pipeline.progress import Progress, logger


def _relay(job: Job, name: str, *kinds: str) -> None:
    for kind in kinds:
        for message in job.messages(name, kind):
            logger.log(logging.WARNING if kind == "warnings" else logging.INFO, "%s", message)


def run_locally(job: Job, threads: int, progress: Progress) -> None:
    """Run what is due. Of the tasks that are ready, those of the earliest stage go first."""
    waiting = job.due_stages()
    for name, stage in job.stages.items():
        if name not in waiting and not stage.scratch:
            progress.reused(name)
            _relay(job, name, "warnings")
    unfinished = dict.fromkeys(waiting, 0)
    ready: dict[str, list[int]] = {}
    running: dict[Future[float], tuple[str, int]] = {}
    seconds = dict.fromkeys(waiting, 0.0)
    started: set[str] = set()
    stopping = threading.Event()

    def report(name: str, index: int, fraction: float) -> None:
        if stopping.is_set():
            raise CancelledError
        progress.advanced(name, index, fraction)

    def timed(name: str, index: int) -> float:
        start = time.monotonic()
        job.execute(name, index, partial(report, name, index))
        return time.monotonic() - start

    # The pool is the only parallelism: a BLAS with threads of its own would round by their number.
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        try:
            while unfinished:
                for name in [name for name in waiting if unfinished.keys().isdisjoint(job.stages[name].inputs)]:
                    waiting.remove(name)
                    ready[name] = job.due_tasks(name)[::-1]
                    unfinished[name] = len(ready[name])
                for name in unfinished:
                    while ready.get(name) and len(running) < threads:
                        if name not in started:
                            started.add(name)
                            progress.started(name, unfinished[name])
                        index = ready[name].pop()
                        running[pool.submit(timed, name, index)] = name, index
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    name, index = running.pop(future)
                    seconds[name] += future.result()
                    progress.advanced(name, index, 1)
                    unfinished[name] -= 1
                # A stage can turn out to have nothing left to do, once its number of tasks is known.
                for name in [name for name in ready if unfinished.get(name) == 0]:
                    del unfinished[name]
                    if name in started:
                        progress.finished(name, seconds[name])
                    _relay(job, name, "notes", "warnings")
        finally:
            stopping.set()
