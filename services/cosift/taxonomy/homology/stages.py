from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import feather

from cosift.core import arrays
from cosift.core.arrays import Array
from cosift.core.errors import CosiftError
from cosift.core.kmers import spell
from cosift.core.params import Params
from cosift.core.sample import ids_of, is_assembly, locate, write_fasta
from cosift.core.sequences.ingest import IDS_FILE, ingest, shard_folder
from cosift.core.stage import Output, Task
from cosift.taxonomy.homology import search
from cosift.taxonomy.homology.hits import Hit, read_hits
from cosift.taxonomy.homology.labels import label_sequences
from cosift.taxonomy.homology.resolve import explain_missing_lineage, resolve_lineages
from cosift.taxonomy.params import DatabaseParams, ImportParams, LabellingParams, ReferenceParams

_WINDOW, _BASES_PER_WINDOW, _MOST_WINDOWS = 2000, 8000, 20
_READS_PER_COMPONENT = 60
_QUERY_BASES_PER_TASK, _MOST_TASKS = 2_500_000, 64
_SHARDS_PER_INDEX = 2
_HITS_FILE = "hits.arrow"


def _save_hits(folder: Path, hits: list[Hit]) -> None:
    feather.write_feather(
        pa.table({name: [hit[i] for hit in hits] for i, name in enumerate(Hit._fields)}), folder / _HITS_FILE
    )


def _load_hits(output: Output, index: int) -> list[Hit]:
    return list(map(Hit, *feather.read_table(output.part(index) / _HITS_FILE).to_pydict().values()))


def ingest_reference(task: Task, params: ReferenceParams) -> None:
    assert params.reference
    shards = ingest((params.reference,), task.out, task.progress)[0]
    task.save_facts(shards=shards, indices=-(-shards // _SHARDS_PER_INDEX))


def _reference_shards(task: Task, index: int) -> range:
    return range(task["reference"].facts["shards"])[index * _SHARDS_PER_INDEX : (index + 1) * _SHARDS_PER_INDEX]


def index_reference(task: Task, _: Params) -> None:
    write_fasta(task["reference"], task.out / "part.fa", _reference_shards(task, task.index))
    search.write_index(task.out / "part.fa", task.out / "part.mmi")
    (task.out / "part.fa").unlink()


def check_programs(task: Task, params: DatabaseParams) -> None:
    for database, program, option in (
        (params.blast_db, "blastn", "--blast-db"),
        (params.diamond_db, "diamond", "--diamond-db"),
    ):
        if database:
            search.require_program(program, option)


def import_hits(task: Task, params: ImportParams) -> None:
    files = [read_hits(path, ids_of(task)) for path in params.hits]
    _save_hits(task.out, [hit for hits, _ in files for hit in hits])
    sizes = [[str(path), len(hits)] for path, (hits, _) in zip(params.hits, files, strict=True)]
    task.save_facts(files=sizes, warnings=[warning for _, warnings in files for warning in warnings])


def _rows_to_search(task: Task) -> Array:
    """Every contig; of reads, some from each component, from the unassigned and from each density peak."""
    if is_assembly(task):
        return np.arange(task["catalogue"].facts["sequences"])
    component_of = task["components"].array("component_of") + 1
    chosen = [
        rows[:: len(rows) // _READS_PER_COMPONENT + 1]
        for rows in arrays.members_of(component_of, component_of.max() + 1)
    ]
    return np.unique(np.concatenate([*chosen, *(peak["rows"] for peak in task["peaks"].facts["peaks"])]))


def choose_queries(task: Task, _: Params) -> None:
    """Evenly spaced windows stand for a sequence, so that the cost follows their number and not their length."""
    rows, length = _rows_to_search(task), task["catalogue"].array("length")
    counts = np.minimum(-(-length[rows] // _BASES_PER_WINDOW), _MOST_WINDOWS)
    row = np.repeat(rows, counts)
    centres = (np.arange(len(row)) - np.repeat(np.cumsum(counts) - counts, counts) + 0.5) / np.repeat(counts, counts)
    start = np.maximum(centres * length[row] - _WINDOW / 2, 0).astype(np.int64)
    searched = np.bincount(row, np.minimum(length[row], _WINDOW), len(length))
    stripes = int(np.clip(np.ceil(searched.sum() / _QUERY_BASES_PER_TASK), 1, _MOST_TASKS))
    task.save(row=row, start=start, searched_bases=searched)
    indices = task["reference"].facts["indices"] if "reference" in task.inputs else 0
    task.save_facts(stripes=stripes, reference_tasks=stripes * indices)


def _queries(task: Task, stripe: int) -> dict[str, str]:
    queries = task["queries"]
    rows, starts = (queries.array(name)[stripe :: queries.facts["stripes"]].tolist() for name in ("row", "start"))
    places = zip(rows, starts, locate(task, np.array(rows)), strict=True)
    return {
        f"{row}_{start}": spell(shard.codes(record, start, start + _WINDOW)) for row, start, (shard, record) in places
    }


def search_reference(task: Task, _: Params) -> None:
    index, stripe = divmod(task.index, task["queries"].facts["stripes"])
    folders = (shard_folder(task["reference"].part(), shard) for shard in _reference_shards(task, index))
    names = [name for folder in folders for name in feather.read_table(folder / IDS_FILE)["id"].to_pylist()]
    hits = search.search_reference(_queries(task, stripe), task["reference_index"].part(index) / "part.mmi")
    _save_hits(task.out, [hit._replace(subject=names[int(hit.subject)]) for hit in hits])


def search_databases(task: Task, params: DatabaseParams) -> None:
    queries = _queries(task, task.index)
    hits = search.search_blast(queries, params.blast_db) if params.blast_db else []
    _save_hits(task.out, hits + (search.search_diamond(queries, params.diamond_db) if params.diamond_db else []))


def _hits_by_source(task: Task) -> dict[str, list[Hit]]:
    sources: dict[str, list[Hit]] = {}
    if "imported_hits" in task.inputs:
        hits = _load_hits(task["imported_hits"], 0)
        for path, count in task["imported_hits"].facts["files"]:
            sources[path], hits = hits[:count], hits[count:]
    for stage, name in (("reference_search", "the search of --reference"), ("database_search", "the database search")):
        if stage in task.inputs:
            sources[name] = [hit for index in range(task[stage].parts) for hit in _load_hits(task[stage], index)]
    return sources


def label_by_hits(task: Task, params: LabellingParams) -> None:
    sources, length = _hits_by_source(task), task["catalogue"].array("length")
    hits = [hit for own in sources.values() for hit in own]
    lineages, first, warnings = resolve_lineages(hits, params), 0, []
    for name, own in sources.items():
        lacking = [hit for hit, lineage in zip(own, lineages[first:], strict=False) if not lineage]
        first += len(own)
        if own and len(lacking) == len(own):
            raise CosiftError(
                f"{name}: none of its {len(own):,} hits has a lineage: {explain_missing_lineage(own[-1], params)}"
            )
        # Kraken2 lists the sequences that it could not classify, which is no fault.
        lacking = [hit for hit in lacking if hit.subject or hit.taxon not in ("0", "")]
        warnings += [
            f"{name}: {len(lacking):,} of its {len(own):,} hits have no lineage and were left out; for one, "
            f"{explain_missing_lineage(hit, params)}."
            for hit in lacking[:1]
        ]
    searched = np.zeros(len(length))
    if "queries" in task.inputs:
        searched = task["queries"].array("searched_bases")
    if "imported_hits" in task.inputs:
        searched = length
    labels = label_sequences(hits, lineages, searched, params)
    if sources and not labels.lineages:
        cause = f"none of the {len(hits):,} hits passes the filters" if hits else "there are no hits"
        warnings.append(f"No sequence has a label: {cause}. That is no sign that the sample is clean.")
    task.save(**{name: values for name, values in asdict(labels).items() if name != "lineages"})
    task.save_facts(lineages=labels.lineages, warnings=warnings)
