"""Ending in good order when a scheduler or a closed terminal says so."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def ended_as_by_an_interrupt() -> Iterator[None]:
    """By default these signals would skip the removal of unfinished files."""
    endings = [own for own in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(own) is not signal.SIG_IGN]
    earlier = {ending: signal.signal(ending, signal.default_int_handler) for ending in endings}
    try:
        yield
    finally:
        for ending, handler in earlier.items():
            signal.signal(ending, handler)
