"""The stages that every run starts with, and how later stages read their output."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash
from pyarrow import feather

from cosift.core import arrays
from cosift.core.arrays import Array
from cosift.core.errors import CosiftError, quoted
from cosift.core.kmers import spell
from cosift.core.params import InputParams, Params
from cosift.core.sequences.ingest import IDS_FILE, ingest, shard_folder
from cosift.core.sequences.parser import place
from cosift.core.sequences.shard import Shard
from cosift.core.sequences.source import Source
from cosift.core.stage import Output, Task

_LINE = 1 << 20


def ingest_sample(task: Task, params: InputParams) -> None:
    ingest_files(task, params.inputs)


def ingest_files(task: Task, paths: tuple[Path, ...]) -> None:
    shards, files = ingest(paths, task.out, task.progress)
    task.save_facts(shards=shards, files=[asdict(file) for file in files])


def catalogue_sample(task: Task, _: Params) -> None:
    """Keep ids and lengths beyond the life of the shards, and refuse ids that occur twice."""
    shards = task["shards"]
    folders = [shard_folder(shards.part(), index) for index in range(shards.facts["shards"])]
    first_row = arrays.offsets_of([len(Shard.open(folder)) for folder in folders])
    # On disk, since whether the sample fits in memory is not yet known.
    length = arrays.create(task.out, "length", (first_row[-1],), np.int64)
    hashes = arrays.workspace(task.out, (2, len(length)), np.uint64)
    with pa.ipc.new_file(task.out / IDS_FILE, pa.schema({"id": pa.string()})) as writer:
        for folder, row in zip(task.counting(folders), first_row, strict=False):
            ids = feather.read_table(folder / IDS_FILE)
            writer.write_table(ids)
            hashes[:, row : row + len(ids)] = hash_ids(ids["id"].to_pylist())
            length[row : row + len(ids)] = Shard.open(folder).lengths
    hashes[1].sort()
    _refuse_duplicates(hashes[0], hashes[1], _read_ids(task.out), first_row, shards)
    task.save(first_row=first_row)
    bases = int(length.sum())
    notes = [f"{len(length):,} sequences, {bases:,} bases"]
    task.save_facts(**shards.facts, sequences=len(length), bases=bases, notes=notes)


def hash_ids(ids: list[str]) -> Array:
    return np.fromiter((xxhash.xxh3_64_intdigest(name.encode()) for name in ids), np.uint64, len(ids))


def _refuse_duplicates(hashes: Array, ordered: Array, ids: pa.ChunkedArray, first_row: Array, shards: Output) -> None:
    def place_of(row: int) -> str:
        shard = int(np.searchsorted(first_row, row, "right")) - 1
        folder, within = shard_folder(shards.part(), shard), row - first_row[shard]
        file = shards.facts["files"][arrays.load(folder, "files")[within]]
        return place(Source(Path(file["path"])), arrays.load(folder, "lines")[within])

    for repeated in ordered[1:][ordered[1:] == ordered[:-1]]:
        seen: dict[str, int] = {}
        for row in map(int, np.flatnonzero(hashes == repeated)):
            name = ids[row].as_py()
            if seen.setdefault(name, row) != row:
                raise CosiftError(f"the id {quoted(name)} occurs twice: at {place_of(seen[name])} and {place_of(row)}")


def _read_ids(folder: Path) -> pa.ChunkedArray:
    return feather.read_table(folder / IDS_FILE, memory_map=True)["id"]


def ids_of(task: Task) -> pa.ChunkedArray:
    return _read_ids(task["catalogue"].part())


def open_shard(shards: Output, index: int) -> Shard:
    return Shard.open(shard_folder(shards.part(), index))


def shard_of(task: Task) -> Shard:
    """The shard that a per-shard task works on."""
    return open_shard(task["shards"], task.index)


def rows_of(task: Task) -> slice:
    """The rows of the sample that a per-shard task works on."""
    start, end = task["catalogue"].array("first_row")[task.index : task.index + 2]
    return slice(int(start), int(end))


def locate(task: Task, rows: Array) -> Iterator[tuple[Shard, int]]:
    """The shard and the record within it, for each row of the sample."""
    first_row = task["catalogue"].array("first_row")
    opened, shard = -1, None
    for row, index in zip(rows, np.searchsorted(first_row, rows, "right") - 1, strict=True):
        if shard is None or index != opened:
            opened, shard = index, open_shard(task["shards"], index)
        yield shard, int(row - first_row[index])


def take_for_reads(task: Task, _: Params) -> None:
    task.save_facts(kind="reads", notes=["The input is taken for reads; --kind settles it."])


def take_for_assembly(task: Task, _: Params) -> None:
    task.save_facts(kind="assembly", notes=["The input is taken for an assembly; --kind settles it."])


def is_assembly(task: Task) -> bool:
    return task["kind"].facts["kind"] == "assembly"


def write_fasta(shards: Output, path: Path, by_row: bool = True) -> None:
    """The records, for programs that read only FASTA. They are named by row, or else by id."""
    rows = count()
    with path.open("w") as fasta:
        for index in range(shards.facts["shards"]):
            shard, ids = open_shard(shards, index), _read_ids(shard_folder(shards.part(), index)).to_pylist()
            for record, (length, row) in enumerate(zip(shard.lengths.tolist(), rows, strict=False)):
                if length:
                    fasta.write(f">{row if by_row else ids[record]}\n")
                    fasta.writelines(
                        f"{spell(shard.codes(record, at, at + _LINE))}\n" for at in range(0, length, _LINE)
                    )
