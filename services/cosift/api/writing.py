"""Output files, compressed as their names ask, on several threads."""

import io
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from xopen import xopen

from cosift.api.analysis import available_cores
from cosift.core.files import whole_file

Write = Callable[[bytes | memoryview], object]
STANDARD_OUTPUT = Path("-")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
# More would only wait for the one thread that reads.
_MOST_THREADS = 8
_BUFFER_BYTES, _SMALLEST_MEMBER, _LARGEST_MEMBER = 32 << 20, 64 << 10, 2 << 20
# Given nothing, the zstd module writes nothing, which is not a valid file.
_EMPTY_ZSTD = bytes.fromhex("28b52ffd2000010000")


def _compressed(data: bytearray, suffix: str) -> bytes:
    # Level 1 is several times faster than the usual ones, for a tenth more bytes.
    out = io.BytesIO()
    with xopen(out, "wb", compresslevel=1, threads=0, format=suffix[1:]) as member:
        member.write(data)
    return out.getvalue() or _EMPTY_ZSTD


class _Compressor:
    """Cuts what is written into members, which all four formats allow to follow one another in a file.

    One pool and one queue serve all the files, so a split into hundreds needs no more threads than one file.
    """

    def __init__(self, pool: ThreadPoolExecutor, most_pending: int, files: int) -> None:
        self._pool, self._most_pending = pool, most_pending
        self._member_bytes = min(max(_BUFFER_BYTES // max(files, 1), _SMALLEST_MEMBER), _LARGEST_MEMBER)
        self._pending: deque[tuple[IO[bytes], Future[bytes]]] = deque()
        self._buffers: dict[tuple[IO[bytes], str], bytearray] = {}

    def writer(self, file: IO[bytes], suffix: str) -> Write:
        buffer = self._buffers[file, suffix] = bytearray()

        def write(data: bytes | memoryview) -> None:
            buffer.extend(data)
            while len(buffer) > self._member_bytes:
                self._submit(file, buffer[: self._member_bytes], suffix)
                del buffer[: self._member_bytes]

        return write

    def _submit(self, file: IO[bytes], data: bytearray, suffix: str) -> None:
        self._pending.append((file, self._pool.submit(_compressed, data, suffix)))
        self._drain(self._most_pending)

    def _drain(self, left: int) -> None:
        while len(self._pending) > left:
            file, member = self._pending.popleft()
            file.write(member.result())

    def finish(self) -> None:
        for (file, suffix), buffer in self._buffers.items():
            self._submit(file, buffer, suffix)
        self._drain(0)


@contextmanager
def whole_files(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Temporary names, which replace `paths` only once all have been written."""
    with ExitStack() as stack:
        yield [path if path == STANDARD_OUTPUT else stack.enter_context(whole_file(path)) for path in paths]


@contextmanager
def writers(paths: Sequence[Path]) -> Iterator[list[Write]]:
    """A function for each path that writes to it. No file appears unless all do."""
    threads = min(available_cores(), _MOST_THREADS)
    with whole_files(paths) as partials, ExitStack() as stack, ThreadPoolExecutor(threads) as pool:
        compressor, made = _Compressor(pool, 2 * threads, len(paths)), []
        for path, partial in zip(paths, partials, strict=True):
            is_own = path != STANDARD_OUTPUT
            file = stack.enter_context(open(partial if is_own else 1, "wb", closefd=is_own))
            suffix = path.suffix.lower()
            made.append(compressor.writer(file, suffix) if suffix in COMPRESSIONS else file.write)
        yield made
        compressor.finish()
