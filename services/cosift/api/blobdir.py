"""A run as a BlobDir, the dataset format of BlobToolKit."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from cosift.api.results import Run
from cosift.core.errors import UsageError
from cosift.core.lineages import RANKS, parse_lineage

_NO_HIT = "no-hit"


def _variable(name: str, column: pa.ChunkedArray, scale: str) -> tuple[dict[str, Any], dict[str, Any]]:
    values = column.fill_null(0).to_pylist()
    datatype = "integer" if pa.types.is_integer(column.type) else "float"
    about = {"id": name, "name": name, "type": "variable", "datatype": datatype, "scale": scale}
    clamp = {"clamp": 0.01} if scale == "scaleLog" and min(values) <= 0 else {}
    return about | clamp | {"range": [min(values), max(values)], "preload": True}, {"values": values, "keys": []}


def _category(name: str, labels: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    keys = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    # blobtk plots a category only if it has the key `data`.
    about = {"id": name, "name": name, "type": "category", "datatype": "string", "preload": True, "data": []}
    return about, {"values": [keys[label] for label in labels], "keys": list(keys)}


def write_blobdir(run: Run, folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UsageError(f"{folder}: exists already; a BlobDir needs a new or empty folder")
    table, name = run.table(), Path(run.summary.inputs[0].path).name.partition(".")[0] or "assembly"
    taxa = table["taxon"].fill_null("").to_pylist()
    lineages = {taxon: (*parse_lineage(taxon), *[""] * len(RANKS)) for taxon in set(taxa)}
    fields = [
        ({"id": "identifiers", "type": "identifier"}, {"values": table["id"].to_pylist(), "keys": []}),
        _variable("gc", table["gc"], "scaleLinear"),
        _variable("length", table["length"], "scaleLog"),
        _variable("reads_cov", table["coverage"], "scaleLog"),
        _variable("coding_density", table["coding_density"], "scaleLinear"),
        _category("component", table["component"].to_pylist()),
        *(_category(f"cosift_{rank}", [lineages[t][i] or _NO_HIT for t in taxa]) for i, rank in enumerate(RANKS)),
    ]
    meta = {
        "id": name,
        "name": name,
        "record_type": "contig",
        "records": len(table),
        "fields": [about for about, _ in fields],
        "assembly": {
            "accession": name,
            "prefix": name,
            "level": "contig",
            "scaffold-count": len(table),
            "span": run.summary.bases,
        },
        "plot": {"x": "gc", "y": "reads_cov", "z": "length", "cat": "component"},
        "taxon": {"name": "unnamed", "taxid": "0"},
    }
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".partial-") as parent:
        (unfinished := Path(parent) / "blobdir").mkdir()
        for stem, content in [("meta", meta), *((about["id"], data) for about, data in fields)]:
            (unfinished / f"{stem}.json").write_text(json.dumps(content))
        unfinished.replace(folder)
