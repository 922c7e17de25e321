"""Running a job in this process, on a pool of threads."""

import logging
import threading
import time
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from functools import partial

from threadpoolctl import threadpool_limits

from cosift.core.memory import TASK_BYTES, working_memory
from cosift.pipeline.job import Job
from cosift.pipeline.progress import Progress, logger


class _Runner:
    def __init__(self, job: Job, threads: int, progress: Progress) -> None:
        self.job, self.threads, self.progress = job, threads, progress
        self.stopping = threading.Event()
        self.unfinished = job.due_stages()
        self._ready: dict[str, list[int]] = {}
        self._running: dict[Future[float], tuple[str, int]] = {}
        self._bytes_of: dict[str, int] = {}
        self._seconds: dict[str, float] = {}

    def _report(self, name: str, index: int, fraction: float) -> None:
        if self.stopping.is_set():
            raise CancelledError
        self.progress.advanced(name, index, fraction)

    def _timed(self, name: str, index: int) -> float:
        start = time.monotonic()
        self.job.execute(name, index, partial(self._report, name, index))
        return time.monotonic() - start

    def _has_room_for(self, name: str) -> bool:
        held = sum(self._bytes_of[own] for own, _ in self._running.values())
        fits = held + self._bytes_of[name] <= working_memory(self.job.params)
        return not self._running or (fits and len(self._running) < self.threads)

    def start_tasks(self, pool: ThreadPoolExecutor) -> None:
        """Those of the earliest stage go first, as far as threads and memory allow."""
        for name in self.unfinished:
            if name not in self._ready and set(self.unfinished).isdisjoint(self.job.stages[name].inputs):
                self._ready[name], self._bytes_of[name] = self.job.due_tasks(name)[::-1], self.job.memory_of(name)
            while self._ready.get(name) and self._has_room_for(name):
                if name not in self._seconds:
                    self._seconds[name] = 0
                    self.progress.started(name, len(self._ready[name]))
                index = self._ready[name].pop()
                self._running[pool.submit(self._timed, name, index)] = name, index

    def await_a_task(self) -> None:
        for future in wait(self._running, return_when=FIRST_COMPLETED).done:
            name, index = self._running.pop(future)
            self._seconds[name] += future.result()
            self.progress.advanced(name, index, 1)

    def close_stages(self) -> bool:
        """Returns whether any has finished. One may have had nothing to do, once its number of tasks was known."""
        busy = {name for name, _ in self._running.values()}
        finished = [name for name in self.unfinished if self._ready.get(name) == [] and name not in busy]
        for name in finished:
            self.unfinished.remove(name)
            if name in self._seconds:
                self.progress.finished(name, self._seconds[name])
            _relay(self.job, name, "notes", "warnings")
        return bool(finished)


def _relay(job: Job, name: str, *kinds: str) -> None:
    for kind in kinds:
        for message in job.messages(name, kind):
            logger.log(logging.WARNING if kind == "warnings" else logging.INFO, "%s", message)


def run_locally(job: Job, threads: int, progress: Progress, keep_scratch: bool = True) -> None:
    """Run what is due. Without `keep_scratch`, scratch goes as soon as its last reader has finished."""
    runner = _Runner(job, threads, progress)
    if (room := working_memory(job.params) // TASK_BYTES) < threads:
        logger.info("--memory has room for %d of the %d threads", room, threads)
    for name, stage in job.stages.items():
        if name not in runner.unfinished and not stage.scratch:
            progress.reused(name)
            _relay(job, name, "warnings")
    # The pool is the only parallelism: a BLAS with threads of its own would round by their number.
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        try:
            while runner.unfinished:
                runner.start_tasks(pool)
                runner.await_a_task()
                if runner.close_stages() and not keep_scratch:
                    # Whatever this fails to remove goes when the job finishes.
                    pool.submit(job.discard_spent_scratch, list(runner.unfinished))
        finally:
            runner.stopping.set()
