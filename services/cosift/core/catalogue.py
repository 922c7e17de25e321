"""The stages that every run starts with: they pack the sample and list its records."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash
from pyarrow import feather

from cosift.core import arrays, storage
from cosift.core.arrays import Array
from cosift.core.errors import CosiftError, quoted
from cosift.core.memory import BYTES_PER_CONTIG, BYTES_PER_READ, TASK_BYTES, memory_option, working_memory
from cosift.core.params import InputParams, MemoryParams, Params
from cosift.core.sample import is_assembly, read_ids
from cosift.core.sequences.ingest import IDS_FILE, ingest, shard_folder
from cosift.core.sequences.parser import place
from cosift.core.sequences.shard import Shard
from cosift.core.sequences.source import Source
from cosift.core.stage import Output, Task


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
    length = storage.create(task.out, "length", (first_row[-1],), np.int64)
    hashes = storage.workspace(task.out, (2, len(length)), np.uint64)
    with pa.ipc.new_file(task.out / IDS_FILE, pa.schema({"id": pa.string()})) as writer:
        for folder, row in zip(task.counting(folders), first_row, strict=False):
            ids = feather.read_table(folder / IDS_FILE)
            writer.write_table(ids)
            hashes[:, row : row + len(ids)] = _hashes(ids["id"])
            length[row : row + len(ids)] = Shard.open(folder).lengths
    hashes[1].sort()
    _refuse_duplicates(hashes[0], hashes[1], read_ids(task.out), first_row, shards)
    task.save(first_row=first_row)
    bases = int(length.sum())
    notes = [f"{len(length):,} sequences, {bases:,} bases"]
    task.save_facts(**shards.facts, sequences=len(length), bases=bases, notes=notes)


def _hashes(ids: pa.ChunkedArray) -> Array:
    return np.fromiter(map(xxhash.xxh3_64_intdigest, ids.cast(pa.binary()).to_numpy()), np.uint64, len(ids))


def _refuse_duplicates(hashes: Array, ordered: Array, ids: pa.ChunkedArray, first_row: Array, shards: Output) -> None:
    def place_of(row: int) -> str:
        shard = int(np.searchsorted(first_row, row, "right")) - 1
        folder, within = shard_folder(shards.part(), shard), row - first_row[shard]
        file = shards.facts["files"][storage.load(folder, "files")[within]]
        return place(Source(Path(file["path"])), storage.load(folder, "lines")[within])

    for repeated in ordered[1:][ordered[1:] == ordered[:-1]]:
        seen: dict[str, int] = {}
        for row in map(int, np.flatnonzero(hashes == repeated)):
            name = ids[row].as_py()
            if seen.setdefault(name, row) != row:
                raise CosiftError(f"the id {quoted(name)} occurs twice: at {place_of(seen[name])} and {place_of(row)}")


def take_for_reads(task: Task, _: Params) -> None:
    task.save_facts(kind="reads", notes=["The input is taken for reads; --kind settles it."])


def take_for_assembly(task: Task, _: Params) -> None:
    task.save_facts(kind="assembly", notes=["The input is taken for an assembly; --kind settles it."])


def check_room(task: Task, params: MemoryParams) -> None:
    """Stop before the long work, rather than be killed near its end."""
    sequences = task["catalogue"].facts["sequences"]
    needed = max(TASK_BYTES, sequences * (BYTES_PER_CONTIG if is_assembly(task) else BYTES_PER_READ))
    if needed > working_memory(params):
        raise CosiftError(f"{sequences:,} sequences need {memory_option(needed)}; run again with that")
    task.save_facts(whole_sample_bytes=needed)
