"""Carrying out a task, outside the web process."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from filelock import FileLock
from xopen import xopen

from cosift.api.export import write_text_table
from cosift.api.extraction import extract
from cosift.api.lookup import bases_of
from cosift.api.results import Run, open_run
from cosift.api.stored import unpack_rows
from cosift.core.arrays import Array
from cosift.core.errors import CosiftError
from cosift.core.files import whole_file
from cosift.explorer import maps, tasks
from cosift.explorer.tasks import Download, Embedding, Lookup, Order, SpotCheck

_LONGEST_SHOWN = 100_000
_LONGEST_SEARCHED = 10_000
_HITS_SHOWN = 5


@dataclass(frozen=True)
class _Part(Run):
    """A run whose batches hold the chosen rows alone."""

    chosen: Array = field(kw_only=True)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        first = 0
        for batch in super().batches(columns):
            own, first = self.chosen[first : first + len(batch)], first + len(batch)
            if own.any():
                yield batch.filter(own)

    def ids(self) -> Iterator[str]:
        return (name for batch in self.batches(["id"]) for name in batch["id"].to_pylist())

    def bases(self, moved: Sequence[Path]) -> dict[str, str]:
        return bases_of(self, dict(zip(np.flatnonzero(self.chosen).tolist(), self.ids(), strict=True)), moved)


def _download(part: _Part, order: Order, work: Download, folder: Path) -> dict[str, Any]:
    path = folder / f"selection.{'ids.txt' if work.format == 'ids' else work.format}{'.gz' * work.compressed}"
    if work.format in ("fasta", "fastq"):
        extract(part, np.where(part.chosen, 0, -1), [path], order.moved)
    else:
        with whole_file(path) as partial, xopen(partial, "wb", threads=0) as out:
            if work.format == "csv":
                write_text_table(part, out, for_spreadsheets=True)
            else:
                out.writelines(f"{name}\n".encode() for name in part.ids())
    return {"file": path.name}


def _search(sequences: dict[str, str], run: Run, order: Order, work: SpotCheck) -> list[dict[str, Any]]:
    if work.against == "references":
        from cosift.taxonomy.spot_check import search

        return [asdict(hit) for hit in search(sequences, run.summary.parameters)]
    if not order.ncbi_url:
        raise CosiftError("sending sequence to NCBI is turned off here")
    from cosift.explorer.ncbi import search_ncbi

    return search_ncbi(sequences, order.ncbi_url)


def _spot_check(part: _Part, order: Order, work: SpotCheck) -> dict[str, Any]:
    """Of a long sequence, the middle is searched."""
    pieces = {
        name: bases[max(len(bases) - _LONGEST_SEARCHED, 0) // 2 :][:_LONGEST_SEARCHED]
        for name, bases in part.bases(order.moved).items()
    }
    if not any(pieces.values()):
        raise CosiftError("the chosen sequences have no bases to search")
    hits = _search({name: piece for name, piece in pieces.items() if piece}, part, order, work)
    return {
        "queries": [
            {"id": name, "searched": len(piece), "hits": [hit for hit in hits if hit["query"] == name][:_HITS_SHOWN]}
            for name, piece in pieces.items()
        ]
    }


def _carry_out(task: Path) -> dict[str, Any]:
    order = Order.model_validate_json((task / tasks.ORDER).read_bytes())
    run = open_run(order.folder)
    order = Order.read(task / tasks.ORDER, run.summary)
    part = _Part(run.folder, run.summary, order.automatic, chosen=unpack_rows(order.rows, run.summary.sequences, task))
    match work := order.work:
        case Download():
            return _download(part, order, work, task / tasks.FILES)
        case Lookup():
            [(name, bases)] = part.bases(order.moved).items()
            return {"id": name, "length": len(bases), "bases": bases[:_LONGEST_SHOWN]}
        case SpotCheck():
            return _spot_check(part, order, work)
        case Embedding():
            from cosift.explorer.embedding import embed

            rows, points = embed(run, np.flatnonzero(part.chosen), work)
            maps.save_map(run, work.name, rows, points)
            return {"name": work.name, "sequences": len(rows)}


def perform(task: Path) -> None:
    """Leave the result or the fault in the task's folder. A task that is finished or gone is left alone."""
    if not (task / tasks.ORDER).exists():
        return
    with FileLock(task / "lock"):
        if (task / tasks.OUTCOME).exists():
            return
        try:
            tasks.finish(task, {"state": "done", "result": _carry_out(task)})
        except (CosiftError, OSError) as error:
            tasks.fail(task, str(error))
        except ModuleNotFoundError as error:
            tasks.fail(task, f"{error.name} is not installed; install cosift with its `all` extra")
        except Exception:
            tasks.fail(task, "the task failed unexpectedly; the cause is in the server's log")
            raise


if __name__ == "__main__":
    perform(Path(sys.argv[1]))
