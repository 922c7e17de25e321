"""The per-sequence table and the k-mer counts, in other formats."""

import shutil
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from cosift.api.results import Run
from cosift.core.files import whole_file
from cosift.core.results import UNASSIGNED

# What a spreadsheet takes for the start of a formula.
_FORMULA = r"^([=+\-@\t\r])"


def _cells(column: pa.Array, for_spreadsheets: bool) -> pa.Array:
    if not pa.types.is_string(column.type):
        return column.cast(pa.string()).fill_null("")
    if not for_spreadsheets:
        return pc.replace_substring_regex(column, r"[\t\r\n]", " ").fill_null("")
    escaped = pc.replace_substring(pc.replace_substring_regex(column, _FORMULA, r"'\1"), '"', '""')
    return pc.binary_join_element_wise('"', escaped, '"', "").fill_null("")


def _write_lines(lines: pa.Array, out: IO[bytes]) -> None:
    out.write(("\n".join(lines.to_pylist()) + "\n").encode())


def write_text_table(run: Run, out: IO[bytes], for_spreadsheets: bool = False) -> None:
    """TSV, unquoted and with ids untouched; or CSV, in which no text can pass for a formula."""
    separator = "," if for_spreadsheets else "\t"
    out.write((separator.join(next(run.batches()).schema.names) + "\n").encode())
    for batch in run.batches():
        _write_lines(pc.binary_join_element_wise(*(_cells(c, for_spreadsheets) for c in batch.columns), separator), out)


def write_clusters(run: Run, out: IO[bytes]) -> None:
    """Vamb's table of clusters, which leaves out what is unassigned."""
    out.write(b"clustername\tcontigname\n")
    for batch in run.batches(["id", "component"]):
        if len(batch := batch.filter(pc.not_equal(batch["component"], UNASSIGNED))):
            _write_lines(pc.binary_join_element_wise(_cells(batch["component"], False), batch["id"], "\t"), out)


def write_counts(run: Run, path: Path) -> Path:
    """Write the k-mer counts as .npy, and their rows' ids beside them. Returns the path of the ids."""
    ids_path = path.with_suffix(".ids.txt")
    with whole_file(path) as counts, whole_file(ids_path) as ids, ids.open("wb") as out:
        shutil.copyfile(run.folder / "kmer_counts.npy", counts)
        for batch in run.batches(["id"]):
            _write_lines(batch["id"], out)
    return ids_path


def write_parquet(run: Run, path: Path) -> None:
    with parquet.ParquetWriter(path, next(run.batches()).schema, compression="zstd") as writer:
        for batch in run.batches():
            writer.write_batch(batch)
