"""A job that runs one service alone: the part of the graph that it needs, and its results."""

import json

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from cosift.core.arrays import Array, batches
from cosift.core.params import Params
from cosift.core.results import TABLE, UNASSIGNED
from cosift.core.sample import ids_of
from cosift.core.stage import FACTS, Stage, Task
from cosift.pipeline.graph import needed_for

FINDINGS = "findings.json"
_MEASURES = ("gc", "distinct_kmers", "coverage", "coding_density", "x", "y", "confidence")


def graph_of_service(stages: list[Stage], service: str) -> list[Stage]:
    """The service's own stages, not those that merely share its queue, such as the report."""
    own = [s.name for s in stages if s.function.startswith(f"cosift.{service}.") and s.service == service]
    kept = [stage.name for stage in stages if stage.name in own and not stage.scratch]
    results = Stage("results", service, f"{__name__}:write_results", inputs=("catalogue", *kept))
    return needed_for([*stages, results], {results.name})


def _write_table(task: Task) -> None:
    """The columns of the full table that this service gives."""
    ids, length = ids_of(task), task["catalogue"].array("length")
    measures = {
        name: output.column(name, task.out)
        for output in task.inputs.values()
        for name in _MEASURES
        if (output.part() / f"{name}.npy").exists()
    }
    # Each with the names that its codes stand for; code -1 takes the last.
    coded: dict[str, tuple[Array, list[str | None]]] = {}
    if naming := task.inputs.get("naming"):
        components = [component["name"] for component in naming.facts["components"]]
        coded["component"] = task["components"].array("component_of"), [*components, UNASSIGNED]
        coded["taxon"] = naming.array("taxon_of"), [*naming.facts["taxa"], None]

    def table_of(rows: slice) -> pa.Table:
        cells = {"id": ids[rows], "length": length[rows]}
        for name, values in measures.items():
            kind = np.float64 if name == "coverage" else np.float32
            cells[name] = pa.array(values[rows].astype(kind), from_pandas=True)
        cells |= {name: pa.array(of, pa.string()).take(codes[rows] % len(of)) for name, (codes, of) in coded.items()}
        return pa.table(cells)

    with parquet.ParquetWriter(task.published(TABLE), table_of(slice(1)).schema, compression="zstd") as writer:
        for rows in batches(len(ids), 64):
            writer.write_table(table_of(rows))


def write_results(task: Task, _: Params) -> None:
    """The service's table, and its stages' small results."""
    _write_table(task)
    findings = {
        name: output.facts
        for name, output in task.inputs.items()
        if output.parts == 1 and (output.part() / FACTS).exists()
    }
    task.published(FINDINGS).write_text(json.dumps(findings, indent=2) + "\n")
