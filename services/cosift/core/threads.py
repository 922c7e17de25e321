"""Working ahead of a consumer on other threads, in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import repeat
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_SPARE_RESULTS = 4


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ahead(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int
) -> Generator[_Result, None, None]:
    """As `map`, in order. Unlike an executor's, it takes only a few items more than have been asked for."""
    pending: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) >= threads + _SPARE_RESULTS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def ahead(items: Generator[_Item, None, None]) -> Generator[_Item, None, None]:
    """The same items, made on another thread. An error comes after every item before it."""
    with closing(items), closing(map_ahead(lambda _: next(items, None), repeat(None), 1)) as made:
        while (item := next(made)) is not None:
            yield item
