"""An input file as a stream of FASTA or FASTQ text, whatever its compression, with its checksum."""

import io
import lzma
import os
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import xxhash
from xopen import xopen

from cosift.core.errors import CosiftError
from cosift.core.sequences import bgzf

BLOCK_BYTES = 1 << 20
# Sequence compresses 4 to 10 times, and deep amplicons 50 times.
MAX_INFLATION, ALWAYS_ALLOWED_BYTES = 200, 1 << 28
_BAM_MAGIC = b"BAM\1"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class _Checksummed(io.FileIO):
    """Hashes the file's bytes as they pass, so that a checksum costs no second read."""

    def __init__(self, path: Path) -> None:
        # By descriptor, since xopen would trust a name over the content.
        super().__init__(os.open(path, os.O_RDONLY))
        self.digest = xxhash.xxh3_128()
        self.bytes_read = 0

    def readinto(self, buffer: Any) -> int:
        start = self.tell()
        size = super().readinto(buffer) or 0
        if start <= self.bytes_read < start + size:
            self.digest.update(memoryview(buffer)[self.bytes_read - start : size])
            self.bytes_read = start + size
        return size


def checksum(path: Path) -> str:
    with _Checksummed(path) as raw:
        buffer = bytearray(BLOCK_BYTES)
        while raw.readinto(buffer):
            pass
        return raw.digest.hexdigest()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn what a decompressor raises into an error that names the file."""
    try:
        yield
    except EOFError as error:
        raise CosiftError(f"{path}: the file is truncated: its compressed data ends too early") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise CosiftError(f"{path}: {error.strerror}") from error
    except Exception as error:
        # isal's and zstd's errors share no base with the standard library's.
        from_codec = any(name in type(error).__name__ for name in ("Isal", "Zstd"))
        if from_codec or isinstance(error, OSError | zlib.error | lzma.LZMAError):
            raise CosiftError(f"{path}: the file is damaged or truncated: {error}") from error
        raise


class Source:
    """One input file. `checksum` is set once `blocks` or `chunks` has been read to its end."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise CosiftError(f"{path}: not a regular file; extraction must be able to read the input again")
        self.path = path
        self.checksum = ""
        self.fraction_read = 0.0
        with self.stream() as stream:
            self.size = path.stat().st_size
            self.is_bam = stream.read(len(_BAM_MAGIC)) == _BAM_MAGIC

    @contextmanager
    def stream(self) -> Iterator[IO[bytes]]:
        """The decompressed bytes."""
        with reading(self.path), io.BufferedReader(_Checksummed(self.path)) as raw, _decompressed(raw) as stream:
            yield stream

    def blocks(self) -> Generator[bytes, None, None]:
        """The text, cut anywhere. That of a BAM file is its reads as FASTA."""
        return self._bam_blocks() if self.is_bam else self._text_blocks()

    def chunks(self) -> Iterator[bytes]:
        """The decompressed bytes, within the limit on expansion. BGZF is inflated on several threads."""
        with reading(self.path), _Checksummed(self.path) as raw:
            inflated = 0
            for chunk in _inflate(io.BufferedReader(raw, 1 << 17)):
                self.fraction_read = raw.bytes_read / self.size
                inflated += len(chunk)
                self._check_inflation(inflated, raw.bytes_read)
                yield chunk
            self.checksum = raw.digest.hexdigest() if raw.bytes_read == self.size else checksum(self.path)

    def _check_inflation(self, inflated: int, stored: int) -> None:
        if inflated > max(ALWAYS_ALLOWED_BYTES, MAX_INFLATION * stored):
            raise CosiftError(
                f"{self.path}: it expands more than the limit of {MAX_INFLATION} times, which real sequence does not; "
                "if it is sound, decompress it first"
            )

    def _text_blocks(self) -> Generator[bytes, None, None]:
        chunks, start = self.chunks(), b""
        for chunk in chunks:
            if len(start := start + chunk) >= len(_BYTE_ORDER_MARK):
                break
        yield start.removeprefix(_BYTE_ORDER_MARK)
        yield from chunks

    def _bam_blocks(self) -> Generator[bytes, None, None]:
        # Imported here, since reading a table should not load numba.
        from cosift.core.sequences.bam_records import reads_as_fasta, whole_records

        for data, starts in whole_records(self.path, self.chunks()):
            text = reads_as_fasta(data, starts)
            for start in range(0, len(text), BLOCK_BYTES):
                yield text[start : start + BLOCK_BYTES].tobytes()


def _inflate(raw: IO[bytes]) -> Iterator[bytes]:
    yield from bgzf.inflate_blocks(raw, BLOCK_BYTES)
    with _decompressed(raw) as stream:
        while chunk := stream.read(BLOCK_BYTES):
            yield chunk


def _decompressed(raw: IO[bytes]) -> IO[bytes]:
    return xopen(raw, "rb", threads=0)
