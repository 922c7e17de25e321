"""The stages that write sequences.parquet and summary.json."""

import platform

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from cosift.core import arrays
from cosift.core.arrays import Array
from cosift.core.params import Params
from cosift.core.results import FORMAT_VERSION, SUMMARY, TABLE, UNASSIGNED, Summary
from cosift.core.sample import ids_of
from cosift.core.stage import FACTS, Task
from cosift.pipeline.params import RunParams
from cosift.version import __version__


def _measured(values: Array, kind: pa.DataType) -> pa.Array:
    missing = np.isnan(values)
    return pa.array(np.where(missing, 0, values), mask=missing).cast(kind, safe=False)


def _named(codes: Array, names: list[str | None]) -> pa.Array:
    """Code -1 takes the last name."""
    return pa.array(names, pa.string()).take(codes % len(names))


def write_table(task: Task, _: Params) -> None:
    ids, composition, components = ids_of(task), task["composition"], task["components"]
    found, coding_density = components.facts["components"], task["coding"].column("coding_density")
    writer = None
    for rows in arrays.batches(len(ids), 64):
        component_of = components.array("component_of")[rows]
        columns = {
            "id": ids[rows],
            "length": task["catalogue"].array("length")[rows],
            "gc": _measured(composition.array("gc")[rows], pa.float32()),
            "distinct_kmers": _measured(composition.array("distinct_kmers")[rows], pa.float32()),
            "coverage": _measured(task["coverage"].array("coverage")[rows], pa.float64()),
            "coding_density": _measured(coding_density[rows], pa.float32()),
            "x": _measured(task["map"].array("x")[rows], pa.float32()),
            "y": _measured(task["map"].array("y")[rows], pa.float32()),
            "component": _named(component_of, [*(component["name"] for component in found), UNASSIGNED]),
            "confidence": components.array("confidence")[rows],
            "taxon": _named(component_of, [*(component["taxon"] for component in found), None]),
            "taxon_source": _named(component_of, [*(component["taxon"] and "ssu" for component in found), None]),
        }
        for column, names in task["labels"].facts["names"].items():
            columns[column] = _named(task["labels"].array(column)[rows], [*names, None])
        table = pa.table(columns)
        writer = writer or parquet.ParquetWriter(task.published(TABLE), table.schema, compression="zstd")
        writer.write_table(table)
    assert writer
    writer.close()


def write_summary(task: Task, params: RunParams) -> None:
    catalogue, verdict = task["catalogue"].facts, task["verdict"].facts
    facts = [output.facts for output in task.inputs.values() if (output.part() / FACTS).exists()]
    coverage = {name: task["coverage"].facts[name] for name in ("k", "sampled_one_in")}
    summary = Summary(
        format_version=FORMAT_VERSION,
        versions={"cosift": __version__, "python": platform.python_version(), "numpy": np.__version__},
        parameters=params.model_dump(mode="json"),
        inputs=catalogue["files"],
        sequences=catalogue["sequences"],
        bases=catalogue["bases"],
        verdict=verdict["verdict"],
        components=verdict["components"],
        unassigned_ssu_genes=task["components"].facts["unassigned_ssu_genes"],
        methods={"coverage": coverage, "map": task["model"].facts.get("training")},
        warnings=[warning for own in facts for warning in own.get("warnings", [])],
    )
    task.published(SUMMARY).write_text(summary.model_dump_json(indent=2) + "\n", "utf-8")
