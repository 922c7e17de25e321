import numpy as np

from cosift.core import storage
from cosift.core.kmers import kmer_columns
from cosift.core.params import Params
from cosift.core.sample import is_assembly, rows_of, shard_of
from cosift.core.stage import Task
from cosift.counting.composition import count_kmers, cut_into_windows, gc_fraction, half_contrasts
from cosift.counting.distinct import COMPLEXITY_K, complexity, distinct_fraction, windows_per_record
from cosift.counting.params import CountingParams, SeqDexKmerParams

_CONTRASTS = 4000
_WINDOW = 14_000


def _matrices(params: CountingParams) -> dict[str, tuple[int, bool]]:
    """Components always rest on canonical tetramers, whichever counts the user asks for."""
    chosen = (params.kmer_size, params.canonical)
    return {"counts": chosen} | ({} if chosen == (4, True) else {"tetramers": (4, True)})


def count_shard(task: Task, params: CountingParams) -> None:
    shard = shard_of(task)
    for name, (k, canonical) in _matrices(params).items():
        shape = (len(shard), kmer_columns(k, canonical).max() + 1)
        count_kmers(shard, k, canonical, storage.create(task.out, name, shape, np.int32))
    task.save(has_kmers=windows_per_record(shard, params.kmer_size) > 0)
    gc = gc_fraction(shard)
    distinct_k = params.distinct_k or (15 if is_assembly(task) else 8)
    distinct = {k: distinct_fraction(shard, k, task.out) for k in {distinct_k, COMPLEXITY_K}}
    task.save(gc=gc, distinct_kmers=distinct[distinct_k])
    task.save(complexity=complexity(distinct[COMPLEXITY_K], gc, shard.lengths))
    task.save(contrasts=half_contrasts(shard, _CONTRASTS // task["catalogue"].facts["shards"] + 1))


def gather_composition(task: Task, params: CountingParams) -> None:
    task.gather("counts", *_matrices(params), "has_kmers", "gc", "distinct_kmers", "complexity", "contrasts")
    if "tetramers" not in _matrices(params):
        (task.out / "tetramers.npy").symlink_to("counts.npy")
    task.published("kmer_counts.npy").symlink_to("../counts.npy")
    task.save_facts(kmer_size=params.kmer_size, canonical=params.canonical)


def count_windows(task: Task, _: Params) -> None:
    """Contigs in read-sized windows, which show how much composition varies within a genome."""
    shard = shard_of(task)
    windows, record_of = cut_into_windows(shard, _WINDOW)
    task.save(tetramers=count_kmers(windows, 4, True), contig_of=record_of + rows_of(task).start)
    distinct = distinct_fraction(windows, COMPLEXITY_K, task.out)
    task.save(complexity=complexity(distinct, gc_fraction(windows), windows.lengths))


def count_for_seqdex(task: Task, params: SeqDexKmerParams) -> None:
    counts = count_kmers(shard_of(task), params.seqdex_kmer_size, True)
    task.save(per_mille=(1000 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).astype(np.float32))
