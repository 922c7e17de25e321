"""The bases of a few sequences, from a run's original inputs."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from cosift.api.extraction import as_text, changed_input, locate_inputs, natural_format, original_records
from cosift.core.sequences.records import Record

if TYPE_CHECKING:
    from cosift.api.results import Run


def has_qualities(run: "Run") -> bool:
    return natural_format(run) != "fasta"


def bases_of(run: "Run", ids_by_row: dict[int, str], moved: Sequence[str | Path] = ()) -> dict[str, str]:
    """By id. Reading stops at the last record wanted, so size and ids stand in for the checksum."""
    found, first = {}, 0
    for file, path in locate_inputs(run, moved):
        last = max((row for row in ids_by_row if first <= row < first + file.sequences), default=first - 1)
        for row, original in enumerate(islice(original_records(file, path), last + 1 - first), first):
            if row in ids_by_row:
                record = Record(as_text(original, "fasta"))
                if record.header.split()[:1] != [ids_by_row[row].encode()]:
                    raise changed_input(path)
                found[ids_by_row[row]] = record.bases.decode()
        if last >= first and ids_by_row[last] not in found:
            raise changed_input(path)
        first += file.sequences
    return found
