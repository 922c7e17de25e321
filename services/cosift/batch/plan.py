"""What a scheduler needs to run a batch: each sample's checked options, and a key that changes with them."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_origin

import xxhash
from pydantic.alias_generators import to_snake

from cosift.batch.sheet import Sample, Sheet, check_files
from cosift.core.errors import CosiftError, UsageError
from cosift.core.params import option_name
from cosift.core.stage import Stage
from cosift.coverage.params import DepthParams
from cosift.pipeline.folder import RunFolder
from cosift.pipeline.graph import build_graph
from cosift.pipeline.job import Job
from cosift.pipeline.params import RunParams

_FIELD_OF = {"sequences": "inputs"}
_OF_ONE_SAMPLE = ("inputs", "hits", *DepthParams.model_fields)


@dataclass(frozen=True)
class PlannedSample:
    id: str
    """The name in plain characters, for logs and job names."""
    name: str
    key: str
    files: list[str]
    job: dict[str, Any]
    """The JOB of `cosift stage`."""
    arguments: list[str]
    """The same, for `cosift run` or `cosift submit`."""


def _is_file_option(name: str) -> bool:
    return "Path" in str(RunParams.model_fields[name].annotation)


def _as_option(name: str, value: Any, folder: Path) -> Any:
    """Nextflow guesses the types of what is typed, so all goes to the model as text, as from cosift's command line."""
    is_repeated = get_origin(RunParams.model_fields[name].annotation) is tuple
    texts = [str(each) for each in (value if isinstance(value, list) else [value])]
    if _is_file_option(name):
        texts = [str(folder / text) for text in texts]
    return texts if is_repeated else ",".join(texts)


def shared_options(given: Mapping[str, Any], folder: Path) -> tuple[dict[str, Any], list[str]]:
    """The options of `cosift run` among a pipeline's parameters, and warnings. Relative paths start from `folder`.

    A site's configuration brings parameters of its own, so only a near miss of an option is an error.
    """
    options: dict[str, Any] = {}
    unknown = {}
    fields = {name.replace("_", ""): name for name in RunParams.model_fields}
    for spelt, value in given.items():
        snake = to_snake(spelt.replace("-", "_"))
        name = fields.get(snake.replace("_", ""))
        if name in _OF_ONE_SAMPLE:
            raise UsageError(f"--{spelt}: belongs to one sample; the sample sheet takes sequences, bam and hits")
        if name:
            options |= {} if value is None else {name: _as_option(name, value, folder)}
        elif meant := difflib.get_close_matches(snake, RunParams.model_fields, 1, 0.85):
            raise UsageError(f"--{spelt}: no such option; did you mean --{meant[0]}?")
        else:
            unknown[snake] = f"--{spelt} is no option of the pipeline or of `cosift run`, and is not used"
    RunParams.parse({"inputs": ["any"], **options})
    return options, list(unknown.values())


def files_in(options: Mapping[str, Any]) -> list[Path]:
    """All that a container must be shown. A BLAST database is named by a prefix, so its folder stands for it."""
    return [
        Path(path).parent if name == "blast_db" else Path(path)
        for name, value in options.items()
        if _is_file_option(name)
        for path in (value if isinstance(value, list) else [value])
    ]


def _options_of(sample: Sample) -> dict[str, Any]:
    files = {_FIELD_OF.get(column, column): list(map(str, paths)) for column, paths in sample.files.items() if paths}
    return files | {column: value for column, (value, _) in sample.values.items()}


def _arguments(job: dict[str, Any], params: RunParams) -> list[str]:
    """With `=` and `--`, so that no value can pass for an option."""
    words = []
    for name, value in job.items():
        field, flag = RunParams.model_fields[name], option_name(name)
        if field.annotation is bool:
            words += [f"--no-{flag[2:]}" if field.default else flag] * (getattr(params, name) != field.default)
        elif name != "inputs":
            words += [f"{flag}={each}" for each in (value if isinstance(value, list) else [value])]
    return [*words, "--", *job["inputs"]]


def _key(params: RunParams) -> str:
    """That of a stage which rests on every option and file."""
    return Job([Stage("run", "", "", RunParams)], params, RunFolder(Path())).location("run").name.removeprefix("run-")


def _plain(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:40]
    return name if plain == name else f"{plain}.{xxhash.xxh3_64_hexdigest(name.encode())[:10]}"


def _plan_sample(sample: Sample, shared: dict[str, Any]) -> PlannedSample:
    # Sorted, so that moving a column or an option redoes nothing.
    job = dict(sorted((shared | _options_of(sample)).items()))
    params = RunParams.parse(job)
    key = _key(params)
    try:
        build_graph(params)
    except UsageError:
        raise
    except CosiftError:
        pass  # A damaged file is not the sheet's fault: it fails its own sample, and the others go on.
    files = sorted({*map(str, files_in(job))})
    return PlannedSample(_plain(sample.name), sample.name, key, files, job, _arguments(job, params))


def plan_batch(sheet: Sheet, shared: dict[str, Any]) -> list[PlannedSample]:
    """A value in the sheet overrides a shared option."""
    check_files(sheet)
    planned, faulty_rows = [], {row for row, _ in sheet.faults}
    is_faulty = {sample.name for sample, _, _, row in sheet.files() if row in faulty_rows}
    for sample in sheet.samples.values():
        if sample.row in faulty_rows or sample.name in is_faulty or not sample.files["sequences"]:
            continue
        try:
            planned.append(_plan_sample(sample, shared))
        except UsageError as error:
            rows = {column: row for owner, column, _, row in sheet.files() if owner is sample}
            rows |= {column: row for column, (_, row) in sample.values.items()}
            column = next((column for column in rows if option_name(column) in str(error)), "sequences")
            sheet.fault(rows[column], column, str(error))
    sheet.refuse_if_faulty()
    return planned
