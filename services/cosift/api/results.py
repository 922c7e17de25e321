"""A finished run."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from cosift.api.selection import Selection
from cosift.core.arrays import Array
from cosift.core.errors import CosiftError, UsageError
from cosift.core.results import FORMAT_VERSION, SUMMARY, TABLE, UNASSIGNED, Summary, find_components

if TYPE_CHECKING:
    from cosift.api.extraction import Extracted


@dataclass(frozen=True)
class Run:
    folder: Path
    summary: Summary

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        """One row for each input record, in input order."""
        return parquet.ParquetFile(self.folder / TABLE).read(columns)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """The same table, some rows at a time."""
        yield from parquet.ParquetFile(self.folder / TABLE).iter_batches(1 << 16, columns=columns)

    def kmer_counts(self) -> Array:
        """Sequences by k-mers, mapped from disk."""
        return np.load(self.folder / "kmer_counts.npy", mmap_mode="r")

    def component_names(self, wanted: Sequence[str]) -> list[str]:
        """The components that answer to any of these names, roles, kinds or taxa."""
        found = (
            [UNASSIGNED]
            if name.casefold() == UNASSIGNED
            else [c.name for c in find_components(self.summary.components, name)]
            for name in wanted
        )
        return list(dict.fromkeys(name for names in found for name in names))

    def select(self, **criteria: Any) -> Array:
        """Whether each sequence meets all the criteria, which are the fields of `Selection`."""
        return Selection.parse(criteria).apply(self)

    def extract(self, out: str | Path, *, inputs: Sequence[str | Path] = (), **criteria: Any) -> "Extracted":
        """Write the selected records to one file. `inputs` says where the run's inputs have moved."""
        from cosift.api.extraction import extract

        return extract(self, np.where(self.select(**criteria), 0, -1), [Path(out)], inputs)[0]

    def split(
        self, out: str | Path, *, inputs: Sequence[str | Path] = (), suffix: str | None = None, **criteria: Any
    ) -> list["Extracted"]:
        """Write the selected records, or all, to a file for each component in the folder `out`, in one pass."""
        from cosift.api.extraction import default_suffix, extract

        names = [*(component.name for component in self.summary.components), UNASSIGNED]
        component_of = pc.index_in(self.table(["component"])["component"], pa.array(names)).to_numpy()
        destination = np.where(self.select(**criteria), component_of, -1)
        used = np.unique(destination[destination >= 0])
        if Path(out).is_file():
            raise UsageError(f"{out}: is a file, but the components need a folder")
        paths = [Path(out) / f"{names[number]}.{(suffix or default_suffix(self)).lstrip('.')}" for number in used]
        return extract(self, np.where(destination < 0, -1, np.searchsorted(used, destination)), paths, inputs)


def open_run(folder: str | Path) -> Run:
    path = Path(folder) / SUMMARY
    if not path.is_file() or not (Path(folder) / TABLE).is_file():
        raise CosiftError(f"{folder}: not a finished cosift run: it lacks {SUMMARY} or {TABLE}")
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise CosiftError(f"{path}: has format {content['format_version']}; upgrade cosift to read it")
        return Run(Path(folder), Summary.model_validate(content))
    except (ValueError, KeyError, TypeError) as error:
        raise CosiftError(f"{path}: not a cosift summary: {str(error).splitlines()[0]}") from error
