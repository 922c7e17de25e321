"""The overview as MultiQC custom content, which MultiQC finds by the files' names."""

import json
from html import escape
from pathlib import Path
from typing import Any

from cosift.batch.overview import Overview
from cosift.batch.tables import sample_figures
from cosift.core.files import whole_file

_GENOMES_DRAWN = 12
_PERCENT = {"suffix": "%", "min": 0, "max": 100, "format": "{:,.1f}"}
_STATUS_COLOURS = {"ok": "#bfe6d6", "attention": "#f9e3b0", "failed": "#f3c3a8"}
_YIELD = {
    "target_share": {"title": "Target", "description": "Share of the bases that are the target's", **_PERCENT},
    "target_coverage": {"title": "Target depth", "description": "The target's coverage", "suffix": "x", "min": 0},
    "components": {"title": "Genomes", "description": "Components found, organelles included", "format": "{:,.0f}"},
}
_SAMPLES = {
    "status": {"title": "Status", "bgcols": _STATUS_COLOURS, "scale": False},
    "target_genome": {"title": "Target", "scale": False},
    "target_megabases": {"title": "Target yield", "suffix": " Mb", "min": 0},
    "unassigned_share": {"title": "Unassigned", **_PERCENT},
    "attention": {"title": "Why it needs attention", "scale": False},
}
_RECURRING = {
    "samples": {"title": "Samples", "format": "{:,.0f}"},
    "highest_share": {"title": "Highest share", **_PERCENT},
    "reading": {"title": "Reading", "scale": False},
}


def _cell(name: str, value: Any) -> Any:
    """MultiQC takes names and cells for HTML, and a comma in a cell for a thousands separator."""
    if isinstance(value, str):
        return escape(value).replace(",", "&#44;")
    return round(100 * value, 3) if name.endswith("_share") else value


def _cells(figures: dict[str, Any], headers: dict[str, Any]) -> dict[str, Any]:
    return {name: _cell(name, figures[name]) for name in headers if figures[name] not in (None, "")}


def _make_up(overview: Overview, sample: str, unassigned: float) -> dict[str, float]:
    drawn, rest = overview.genomes[:_GENOMES_DRAWN], overview.genomes[_GENOMES_DRAWN:]
    shares = {escape(genome.name): genome.shares.get(sample, 0) for genome in drawn}
    shares |= {"other genomes": sum(genome.shares.get(sample, 0) for genome in rest), "unassigned": unassigned}
    return {name: round(100 * share, 3) for name, share in shares.items()}


def _sections(overview: Overview) -> dict[str, dict[str, Any]]:
    figures = {escape(line.entry.name): sample_figures(line) for line in overview.lines}
    for own in figures.values():
        own["target_megabases"] = own["target_bases"] and own["target_bases"] / 1e6
    finished = {name: own for name, own in figures.items() if own["status"] != "failed"}
    recurring = {
        escape(g.name): {
            "samples": len(g.unwanted_in),
            "highest_share": g.shares[g.unwanted_in[0]],
            "reading": g.reading,
        }
        for g in overview.recurring
    }
    return {
        "yield": {
            "plot_type": "generalstats",
            "headers": _YIELD,
            "data": {name: _cells(own, _YIELD) for name, own in finished.items()},
        },
        "samples": {
            "section_name": "Samples",
            "description": "The target's yield in each sample, and which samples need attention.",
            "plot_type": "table",
            "headers": _SAMPLES,
            "data": {name: _cells(own, _SAMPLES) for name, own in figures.items()},
        },
        "genomes": {
            "section_name": "Genomes",
            "description": "Each sample's bases by genome. A genome has one name throughout the batch.",
            "plot_type": "bargraph",
            "pconfig": {"ylab": "% of bases", "cpswitch": False, "ymax": 100, "tt_decimals": 1},
            "data": {
                name: _make_up(overview, own["sample"], own["unassigned_share"]) for name, own in finished.items()
            },
        },
        "recurring": {
            "section_name": "Recurring genomes",
            "description": "Genomes that occur, unwanted, across samples.",
            "plot_type": "table",
            "pconfig": {"col1_header": "Genome"},
            "headers": _RECURRING,
            "data": {name: _cells(own, _RECURRING) for name, own in recurring.items()},
        },
    }


def write_multiqc(overview: Overview, out: Path) -> None:
    for name, section in _sections(overview).items():
        path, identifier = out / f"cosift_{name}_mqc.json", f"cosift_{name}"
        if not section["data"]:
            path.unlink(missing_ok=True)  # MultiQC warns of an empty section.
            continue
        section |= {"id": identifier, "parent_id": "cosift", "parent_name": "cosift"}
        section["parent_description"] = "The genomes in mixed sequencing samples."
        if "section_name" in section:
            section["pconfig"] = section.get("pconfig", {}) | {
                "id": f"{identifier}_plot",
                "title": f"cosift: {section['section_name']}",
            }
        with whole_file(path) as partial:
            partial.write_text(json.dumps(section, indent=1) + "\n")
