"""A job that runs one service alone: the part of the graph that it needs, and its results."""

import json

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from cosift.core.params import Params
from cosift.core.results import TABLE, UNASSIGNED
from cosift.core.stage import FACTS, Output, Stage, Task
from cosift.pipeline.graph import needed_for

FINDINGS = "findings.json"
_COLUMNS = ("length", "gc", "distinct_kmers", "coverage", "coding_density", "x", "y", "component_of", "confidence")


def graph_of_service(stages: list[Stage], service: str) -> list[Stage]:
    """The service's own stages, not those that merely share its queue, such as the report."""
    own = [s.name for s in stages if s.function.startswith(f"cosift.{service}.") and s.service == service]
    kept = [stage.name for stage in stages if stage.name in own and not stage.scratch]
    results = Stage("results", service, f"{__name__}:write_results", inputs=("catalogue", *kept))
    return needed_for([*stages, results], {results.name})


def _columns(output: Output) -> dict[str, pa.Array]:
    columns = {
        name: pa.array(output.column(name), from_pandas=True)
        for name in _COLUMNS
        if (output.part() / f"{name}.npy").exists()
    }
    if "component_of" in columns:
        names = np.array([*(component["name"] for component in output.facts["components"]), UNASSIGNED])
        columns["component"] = pa.array(names[columns.pop("component_of").to_numpy()])
    return columns


def write_results(task: Task, _: Params) -> None:
    """The columns of the full table that this service gives, and its stages' small results."""
    from cosift.core.sample import ids_of

    columns = {"id": ids_of(task)}
    for output in task.inputs.values():
        columns |= {name: values for name, values in _columns(output).items() if len(values) == len(columns["id"])}
    parquet.write_table(pa.table(columns), task.published(TABLE), compression="zstd")
    findings = {
        name: output.facts
        for name, output in task.inputs.items()
        if output.parts == 1 and (output.part() / FACTS).exists()
    }
    task.published(FINDINGS).write_text(json.dumps(findings, indent=2) + "\n")
