"""A job that runs one service alone: the part of the graph that it needs, and its results."""

import json

import numpy as np
import pyarrow as pa
from pyarrow import parquet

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


def write_results(task: Task, _: Params) -> None:
    """The columns of the full table that this service gives, and its stages' small results."""
    columns = {"id": ids_of(task), "length": task["catalogue"].array("length")}
    for output in task.inputs.values():
        for name in _MEASURES:
            if (output.part() / f"{name}.npy").exists():
                kind = np.float64 if name == "coverage" else np.float32
                columns[name] = pa.array(output.column(name).astype(kind), from_pandas=True)
    if naming := task.inputs.get("naming"):
        names = [component["name"] for component in naming.facts["components"]]
        columns["component"] = np.array([*names, UNASSIGNED], object)[task["components"].array("component_of")]
        columns["taxon"] = pa.array(
            np.array([*naming.facts["taxa"], None], object)[naming.array("taxon_of")], pa.string()
        )
    parquet.write_table(pa.table(columns), task.published(TABLE), compression="zstd")
    findings = {
        name: output.facts
        for name, output in task.inputs.items()
        if output.parts == 1 and (output.part() / FACTS).exists()
    }
    task.published(FINDINGS).write_text(json.dumps(findings, indent=2) + "\n")
