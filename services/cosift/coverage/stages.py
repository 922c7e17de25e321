from dataclasses import asdict

import numpy as np

from cosift.core import arrays
from cosift.core.arrays import Array
from cosift.core.graph import Graph
from cosift.core.params import Params
from cosift.core.sample import ingest_files, open_shard, rows_of, shard_of
from cosift.core.stage import Output, Task
from cosift.coverage.layout import LAYOUT, lay_out
from cosift.coverage.matches import MATCH, MATCHES_PER_READ, anchors_in_read_order, match_reads
from cosift.coverage.overlaps import weigh_matches
from cosift.coverage.params import AgainstParams, CoverageParams
from cosift.coverage.profiles import profile_records
from cosift.coverage.sampling import OCCURRENCE, Plan, make_plan, read_slices, spill_sample, write_slices
from cosift.coverage.spectrum import merge_spectra, noise_warnings
from cosift.coverage.tally import LEADERS, TALLY, KmerTable


def _plan(task: Task) -> Plan:
    return Plan(**task["sampling"].facts)


def _slices(task: Task, stage: str, name: str, dtype: np.dtype) -> tuple[Array, Array]:
    """This task's share of what every task of an earlier stage spilled."""
    paths = (task[stage].part(index) / name for index in range(task[stage].parts))
    return read_slices(paths, task.index, dtype, task.out)


def plan_sampling(task: Task, params: CoverageParams) -> None:
    lengths = task["catalogue"].array("length")
    task.save_facts(**asdict(make_plan(lengths, params.coverage_k, params.coverage_sampling, params.memory)))


def sample_shard(task: Task, _: Params) -> None:
    spill_sample(shard_of(task), rows_of(task).start, _plan(task), task.out)


def ingest_other_set(task: Task, params: AgainstParams) -> None:
    ingest_files(task, params.coverage_against)


def sample_other_shard(task: Task, _: Params) -> None:
    spill_sample(open_shard(task["other_shards"], task.index), 0, _plan(task), task.out)


def tally_partition(task: Task, _: Params) -> None:
    occurrences, offsets = _slices(task, "kmers", "occurrences", OCCURRENCE)
    table = KmerTable.build(occurrences, task.out)
    tallies, leaders = table.tally(_plan(task).anchor_bits)
    write_slices(task.out / "tallies", tallies, offsets)
    task.save(leaders=leaders, spectrum=np.column_stack(np.unique(table.counts, return_counts=True)))
    if "other_kmers" in task.inputs:
        others = _slices(task, "other_kmers", "occurrences", OCCURRENCE)[0]
        write_slices(task.out / "other_counts", table.counts_in(others), offsets)


def _order(kmers: Output, index: int) -> tuple[Array, Array]:
    return kmers.array("slots", index), kmers.array("first_sample", index)


def profile_shard(task: Task, params: AgainstParams) -> None:
    order = _order(task["kmers"], task.index)
    profiles = profile_records(_slices(task, "tallies", "tallies", TALLY)[0]["count"], *order, task.out)
    reported = profiles
    if params.coverage_against:
        reported = profile_records(_slices(task, "tallies", "other_counts", np.dtype("u4"))[0], *order, task.out)
    shard = shard_of(task)
    longest_stretch = np.zeros(len(shard), np.int64)
    owners = np.repeat(np.arange(len(shard)), np.diff(shard.first_stretch))
    np.maximum.at(longest_stretch, owners, shard.stretches[:, 1] - shard.stretches[:, 0])
    # A record with k-mers, of which none was sampled, has an unknown median rather than one of zero.
    unknown = (profiles["samples"] == 0) & (longest_stretch >= _plan(task).k)
    task.save(profile=profiles, coverage=np.where(unknown, np.nan, reported["median"]))


def gather_coverage(task: Task, _: Params) -> None:
    plan = _plan(task)
    spectrum = merge_spectra(task["tallies"].column("spectrum"), plan.sample_bits)
    task.save(profile=task["profiles"].column("profile"), coverage=task["profiles"].column("coverage"))
    task.save(spectrum=spectrum)
    np.savetxt(task.published("spectrum.tsv"), spectrum, "%d", "\t", header="count\tdistinct_kmers", comments="")
    task.save_facts(k=plan.k, sampled_one_in=1 << plan.sample_bits, warnings=noise_warnings(spectrum, plan.k))


def join_leaders(task: Task, _: Params) -> None:
    tallies = task["tallies"]
    first_entry = arrays.offsets_of(np.array([len(tallies.array("leaders", i)) for i in range(tallies.parts)]))
    leaders = arrays.create(task.out, "leaders", (first_entry[-1], LEADERS), np.uint64)
    for index in range(tallies.parts):
        leaders[first_entry[index] : first_entry[index + 1]] = tallies.array("leaders", index)
    task.save(first_entry=first_entry)


def match_shard(task: Task, _: Params) -> None:
    plan, rows, lengths = _plan(task), rows_of(task), task["catalogue"].array("length")
    records = rows.stop - rows.start
    tallies, offsets = _slices(task, "tallies", "tallies", TALLY)
    for partition, first_entry in enumerate(task["leaders"].array("first_entry")[:-1]):
        entries = tallies["entry"][offsets[partition] : offsets[partition + 1]]
        entries += (entries >= 0) * np.int32(first_entry)
    spilled = np.asarray(np.memmap(task["kmers"].part(task.index) / "occurrences", np.uint8, "r"))
    occurrences = spilled[offsets.nbytes :].view(OCCURRENCE)
    anchors = arrays.workspace(task.out, 3 * len(tallies), np.int32).reshape(-1, 3)
    first_anchor = np.zeros(records + 1, np.int64)
    anchors_in_read_order(occurrences, tallies, *_order(task["kmers"], task.index), anchors, first_anchor)

    matches = arrays.workspace(task.out, records * MATCHES_PER_READ, MATCH)
    leaders = task["leaders"].array("leaders")
    matches = matches[: match_reads(anchors, first_anchor, leaders, lengths, rows.start, plan.k, matches)]
    first_match = np.searchsorted(matches["row"], np.arange(rows.start, rows.stop + 1))
    layouts = np.empty(records, LAYOUT)
    lay_out(matches, first_match, lengths[rows], layouts)
    task.save(matches=matches, first_match=first_match, layout=layouts)


def build_overlap_graph(task: Task, _: Params) -> None:
    matches, lengths = task["matches"], task["catalogue"].array("length")
    layouts, profiles = matches.column("layout"), task["coverage"].array("profile")
    parts = [f"edges{index}" for index in range(matches.parts)]
    for index, name in enumerate(parts):
        own = matches.array("matches", index), matches.array("first_match", index)
        task.save(**{name: weigh_matches(*own, layouts, profiles, lengths)})
        task.progress(index / len(parts))
    Graph.write(task.out, len(lengths), lambda: (arrays.load(task.out, name) for name in parts))
    for name in parts:
        (task.out / f"{name}.npy").unlink()
    chimeric = layouts["keep_end"] - layouts["keep_start"] < lengths
    relative = layouts["relative"]
    task.save(chimeric=chimeric, relative=np.where(chimeric | chimeric[relative], -1, relative))
    task.save(relative_bases=layouts["relative_bases"])
