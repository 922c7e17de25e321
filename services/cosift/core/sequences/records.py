"""Whole records of a FASTA or FASTQ file, byte for byte."""

from collections.abc import Iterator
from dataclasses import dataclass

from cosift.core.sequences.parser import parse
from cosift.core.sequences.source import Source


@dataclass(frozen=True)
class Record:
    text: bytes

    @property
    def is_fastq(self) -> bool:
        return self.text.startswith(b"@")

    @property
    def header(self) -> bytes:
        return self.text[1 : self.text.index(b"\n")].rstrip(b"\r")

    @property
    def bases(self) -> bytes:
        body = self.text[self.text.index(b"\n") :]
        lines = (body.partition(b"\n+")[0] if self.is_fastq else body).split(b"\n")
        return b"".join(line for line in lines if not line.startswith((b";", b"#"))).translate(None, b" \t\r")

    def as_fasta(self) -> bytes:
        return b">%s\n%s\n" % (self.header, self.bases) if self.is_fastq else self.text


def read_records(source: Source) -> Iterator[Record]:
    """Each text ends in a line break, even the last."""
    parts: list[bytes] | None = None
    for block in parse(source):
        position = 0
        for start in block.starts["text"].tolist():
            if parts is not None:
                yield Record(b"".join([*parts, block.text[position:start].tobytes()]))
            parts, position = [], start
        if parts is not None:
            parts.append(block.text[position:].tobytes())
    text = b"".join(parts or [])
    yield Record(text if text.endswith(b"\n") else text + b"\n")
