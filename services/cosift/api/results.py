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

from cosift.api.curation import CURATED_COLUMNS, Curation
from cosift.api.edits import edits_path, replay
from cosift.api.saved import save_selection
from cosift.api.selection import Selection
from cosift.core.arrays import Array
from cosift.core.errors import CosiftError, UsageError
from cosift.core.results import FORMAT_VERSION, SUMMARY, TABLE, UNASSIGNED, Component, Summary, find_components

if TYPE_CHECKING:
    from cosift.api.extraction import Extracted

_BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Run:
    """`summary` is the automatic result. All else honours a curator's edits, unless `automatic` is set."""

    folder: Path
    summary: Summary
    automatic: bool = False

    def _curation(self, columns: Sequence[str] | None = None) -> Curation | None:
        """The edits, if there are any and they bear on these columns."""
        is_affected = columns is None or not CURATED_COLUMNS.isdisjoint(columns)
        return replay(self) if is_affected and not self.automatic and edits_path(self.folder).exists() else None

    def _batches(self, columns: Sequence[str] | None, curation: Curation | None) -> Iterator[pa.RecordBatch]:
        file = parquet.ParquetFile(self.folder / TABLE)
        if not curation:
            yield from file.iter_batches(_BATCH_ROWS, columns=columns)
            return
        needed = columns and [name for name in file.schema_arrow.names if name in {*columns, *CURATED_COLUMNS}]
        first_row = 0
        for batch in file.iter_batches(_BATCH_ROWS, columns=needed):
            edited = curation.rewrite(batch, first_row)
            first_row += len(batch)
            yield edited.select(columns) if columns else edited

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        """One row for each input record, in input order."""
        if curation := self._curation(columns):
            return pa.Table.from_batches(self._batches(columns, curation))
        return parquet.ParquetFile(self.folder / TABLE).read(columns)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """The same table, some rows at a time."""
        return self._batches(columns, self._curation(columns))

    @property
    def components(self) -> list[Component]:
        if curation := self._curation():
            return curation.components(self.table(["length", "gc", "coding_density"]))
        return self.summary.components

    def kmer_counts(self) -> Array:
        """Sequences by k-mers, mapped from disk."""
        return np.load(self.folder / "kmer_counts.npy", mmap_mode="r")

    def component_names(self, wanted: Sequence[str]) -> list[str]:
        """The components that answer to any of these names, roles, kinds or taxa."""
        components = self.components
        exact = {name.casefold(): name for name in (*(c.name for c in components), UNASSIGNED)}
        found = (
            [exact[name.casefold()]]
            if name.casefold() in exact
            else [c.name for c in find_components(components, name)]
            for name in wanted
        )
        return list(dict.fromkeys(name for names in found for name in names))

    def select(self, **criteria: Any) -> Array:
        """Whether each sequence meets all the criteria, which are the fields of `Selection`."""
        return Selection.parse(criteria).apply(self)

    def save_selection(self, name: str, chosen: Array) -> None:
        """Keep the rows marked in `chosen` in the run folder, for the explorer and for `selection=name`."""
        save_selection(self, name, chosen)

    def extract(self, out: str | Path, *, inputs: Sequence[str | Path] = (), **criteria: Any) -> "Extracted":
        """Write the selected records to one file. `inputs` says where the run's inputs have moved."""
        from cosift.api.extraction import extract

        return extract(self, np.where(self.select(**criteria), 0, -1), [Path(out)], inputs)[0]

    def split(
        self, out: str | Path, *, inputs: Sequence[str | Path] = (), suffix: str | None = None, **criteria: Any
    ) -> list["Extracted"]:
        """Write the selected records, or all, to a file for each component in the folder `out`, in one pass."""
        from cosift.api.extraction import default_suffix, extract

        names = [*(component.name for component in self.components), UNASSIGNED]
        component_of = pc.index_in(self.table(["component"])["component"], pa.array(names)).to_numpy()
        destination = np.where(self.select(**criteria), component_of, -1)
        used = np.unique(destination[destination >= 0])
        if Path(out).is_file():
            raise UsageError(f"{out}: is a file, but the components need a folder")
        paths = [Path(out) / f"{names[number]}.{(suffix or default_suffix(self)).lstrip('.')}" for number in used]
        return extract(self, np.where(destination < 0, -1, np.searchsorted(used, destination)), paths, inputs)


def open_run(folder: str | Path, *, automatic: bool = False) -> Run:
    """With `automatic`, edits made in the explorer are ignored."""
    path = Path(folder) / SUMMARY
    if not path.is_file() or not (Path(folder) / TABLE).is_file():
        raise CosiftError(f"{folder}: not a finished cosift run: it lacks {SUMMARY} or {TABLE}")
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise CosiftError(f"{path}: has format {content['format_version']}; upgrade cosift to read it")
        return Run(Path(folder), Summary.model_validate(content), automatic)
    except (ValueError, KeyError, TypeError) as error:
        raise CosiftError(f"{path}: not a cosift summary: {str(error).splitlines()[0]}") from error
