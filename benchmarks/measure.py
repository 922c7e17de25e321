"""Time and memory of a command and all its children."""

import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    disk_megabytes: float
    """The most by which the use of the folder's file system grew."""
    output: str


def anonymous_bytes(process: psutil.Process) -> int:
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            memory = member.memory_info()
            total += memory.rss - memory.shared
    return total


def measure(command: list[str | Path] | str, folder: Path) -> Cost:
    """Run a list of words, or a shell line, in `folder`. Memory is the peak of anonymous resident memory."""
    with TemporaryFile("w+") as out, TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        disk_before = disk_peak = shutil.disk_usage(folder).used
        child = psutil.Popen(command, shell=isinstance(command, str), cwd=folder, stdout=out, stderr=errors)
        while child.poll() is None:
            peak = max(peak, anonymous_bytes(child))
            disk_peak = max(disk_peak, shutil.disk_usage(folder).used)
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                child.wait(0.05)
        seconds = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        if child.returncode:
            raise SystemExit(f"{command} failed:\n{errors.read()[-2000:]}")
        return Cost(seconds, peak / 1e6, (disk_peak - disk_before) / 1e6, out.read())


def print_table(headings: list[str], rows: list[list[object]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
