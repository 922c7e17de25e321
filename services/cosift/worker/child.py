"""The process in which a slot's tasks run."""

import errno
import os
import resource
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection

from cosift.core.errors import CosiftError
from cosift.protocol.work import Report
from cosift.worker.operations import perform
from cosift.worker.slot import Instruction, News

# A process that once grew past this is replaced, so that an idle worker holds little.
_BLOATED_BYTES = 2 << 30
# Mapped files count too, so each short task of a large sample may pass that, and must not cost a new process.
_SHORTEST_LIFE_SECONDS = 60
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def _die_with_parent() -> None:
    """The parent writes nothing to our standard input, so it ends only when the parent does."""
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def _attempt(instruction: Instruction, progress: Callable[[float], None]) -> Report:
    try:
        return perform(instruction.assignment, instruction.writer, progress)
    except CosiftError as error:
        return Report(outcome="refused", error=_printable(error))
    except ModuleNotFoundError as error:
        return Report(outcome="refused", error=f"{error.name} is not installed on this service's worker")
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            return Report(outcome="refused", error=os.strerror(error.errno))
        traceback.print_exc()
        return Report(outcome="crashed", error=f"{type(error).__name__}: {_printable(error)}")


def _printable(error: Exception) -> str:
    return str(error).encode(errors="replace").decode()


def _is_bloated(age: float) -> bool:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return peak > _BLOATED_BYTES and age > _SHORTEST_LIFE_SECONDS


def serve(channel: Connection) -> None:
    birth, last_news = time.monotonic(), 0.0

    def progress(fraction: float) -> None:
        nonlocal last_news
        if time.monotonic() > last_news + 0.5:
            last_news = time.monotonic()
            channel.send_bytes(News(progress=fraction).model_dump_json().encode())

    while True:
        try:
            instruction = Instruction.model_validate_json(channel.recv_bytes())
        except EOFError:
            return
        report = _attempt(instruction, progress)
        news = News(report=report, is_bloated=_is_bloated(time.monotonic() - birth))
        channel.send_bytes(news.model_dump_json().encode())


if __name__ == "__main__":
    threading.Thread(target=_die_with_parent, daemon=True).start()
    # Programs that a stage starts must not hold the channel open, or this process's death would go unseen.
    os.set_inheritable(int(sys.argv[1]), False)
    serve(Connection(int(sys.argv[1])))
