from typing import Any

import numpy as np

from cosift.core import arrays, storage
from cosift.core.arrays import Array
from cosift.core.errors import CosiftError
from cosift.core.graph import Graph
from cosift.core.kmers import root_frequencies, spell
from cosift.core.params import Params
from cosift.core.projections import principal_axes, umap
from cosift.core.sample import ids_of, locate
from cosift.core.stage import Task
from cosift.embedding.features import Features, Scaling
from cosift.embedding.model import Model
from cosift.embedding.params import ContigMapParams, MapParams, PeakParams, VaeParams
from cosift.embedding.peaks import find_peaks
from cosift.embedding.pooling import DEPTH_COLUMNS, TILE, Tiled, coverage_columns, pool
from cosift.embedding.sampling import choose_training_rows, training_size

_PCA_SAMPLE = 20_000
_LONGEST_PEAK_READ = 200_000


def pool_features(task: Task, _: Params) -> None:
    counts, profiles = task["composition"].array("counts"), task["coverage"].array("profile")
    width, graph = counts.shape[1] + DEPTH_COLUMNS, Graph.open(task["overlaps"].part())
    pooled = Tiled(storage.create(task.out, "tiles", (-(-width // TILE), len(counts), TILE), np.float32), width)
    for rows in arrays.batches(len(counts), 64 * width):
        pooled[rows] = np.hstack([root_frequencies(counts[rows]), coverage_columns(profiles[rows])])
    spare = np.empty((len(counts), TILE), np.float32)
    for tile in task.counting(list(pooled.tiles)):
        pool(tile, graph, spare)
    task.save_facts(width=width)


def _features(task: Task) -> Features:
    extra = task["map_inputs"].array("extra")
    if "pooling" in task.inputs:
        return Features(Tiled(task["pooling"].array("tiles"), task["pooling"].facts["width"]), DEPTH_COLUMNS, extra)
    return Features(task["composition"].array("counts"), 0, extra)


def _recipe(task: Task, params: MapParams) -> dict[str, Any]:
    composition = task["composition"].facts
    return {"map": params.map, **composition, "extra_features": task["map_inputs"].facts["extra_features"]}


def _mapped_rows(task: Task) -> Array:
    is_mapped = task["composition"].array("has_kmers") & ~task["map_inputs"].array("masked")
    return np.flatnonzero(is_mapped).astype(np.int32)


def train_model(task: Task, params: VaeParams) -> None:
    rows = _mapped_rows(task)
    if not len(rows):
        task.save_facts(warnings=["No sequence is left to map: each is masked or has no k-mer."])
        return
    import torch

    from cosift.embedding.vae import train

    # More threads only slow so small a network, and would make the result depend on their number.
    torch.set_num_threads(1)
    features, rng = _features(task), np.random.default_rng(params.seed)
    size = training_size(features, rows, params.training_reads)
    chosen = choose_training_rows(features, rows, size, rng)
    sample = features[chosen]
    scaling = Scaling.fit(sample, features.kmer_columns)
    result = train(scaling(sample), chosen, params, task.progress)
    Model(result.layers, scaling, _recipe(task, params)).save(task.published("model.safetensors"))
    if params.epoch_plots:
        task.save(snapshots=np.stack(result.snapshots))
    task.save_facts(training={"losses": result.losses, "final_beta": result.beta, "device": result.device})


def load_model(task: Task, params: MapParams) -> None:
    assert params.model
    model, recipe = Model.load(params.model), _recipe(task, params)
    for name, value in recipe.items():
        if model.recipe.get(name) != value:
            raise CosiftError(
                f"{params.model}: trained with {name} = {model.recipe.get(name)!r}, but this run has {value!r}"
            )
    model.save(task.published("model.safetensors"))
    task.save_facts()


def encode_reads(task: Task, params: MapParams) -> None:
    rows, features = _mapped_rows(task), _features(task)
    model = Model.load(task["model"].part() / "published/model.safetensors") if len(rows) else None
    size = len(model.encode(features[rows[:1]])[0][0]) if model else 2
    latents = storage.create(task.out, "latents", (3, features.matrix.shape[0], size), np.float32)
    latents[:] = np.nan
    rng = np.random.default_rng(params.seed)
    for batch in arrays.batches(len(rows), 12 * features.width):
        assert model
        mean, log_variance = model.encode(features[rows[batch]])
        latents[:, rows[batch]] = mean, log_variance, mean + np.exp(log_variance / 2) * rng.standard_normal(mean.shape)
        task.progress(batch.stop / len(rows))
    task.published("latents.npy").symlink_to("../latents.npy")
    task.save(x=latents[0, :, 0], y=latents[0, :, 1])


def project_contigs(task: Task, params: ContigMapParams) -> None:
    """Standardised tetramer frequencies by PCA, and by UMAP if asked for; the VAE's map has been made already."""
    rows, tetramers = _mapped_rows(task), task["composition"].array("tetramers")
    pca, chosen = np.full((2, len(tetramers), 2), np.nan, np.float32)
    if len(rows):
        # Short contigs are mostly noise, so the long ones set the scale and the axes.
        longest_first = rows[np.argsort(-task["catalogue"].array("length")[rows])]
        sample = root_frequencies(tetramers[longest_first[: min(max(len(rows) // 2, 50), _PCA_SAMPLE)]]) ** 2
        scaling = Scaling.fit(sample, sample.shape[1])
        axes = principal_axes(scaling(sample), 2)
        for batch in arrays.batches(len(rows), 12 * tetramers.shape[1]):
            pca[rows[batch]] = scaling(root_frequencies(tetramers[rows[batch]]) ** 2) @ axes
        if params.contig_map == "umap":
            chosen[rows] = umap(scaling(root_frequencies(tetramers[rows]) ** 2), 2, 0.1, params.seed)
    if params.contig_map != "umap":
        chosen = pca if params.contig_map == "pca" else np.column_stack([task["latents"].array(axis) for axis in "xy"])
    task.save(x=chosen[:, 0], y=chosen[:, 1], pca_x=pca[:, 0], pca_y=pca[:, 1])


def sample_peaks(task: Task, params: PeakParams) -> None:
    x, y, ids = task["map"].array("x"), task["map"].array("y"), ids_of(task)
    peaks = find_peaks(x, y, params.peak_bins, params.reads_per_peak, np.random.default_rng(params.seed))
    with task.published("peaks.fasta").open("w") as fasta, task.published("peaks.tsv").open("w") as table:
        table.write("peak\tx\ty\treads_at_peak\tid\n")
        for number, peak in enumerate(peaks, 1):
            for row, (shard, record) in zip(peak.rows.tolist(), locate(task, peak.rows), strict=True):
                fasta.write(f">{ids[row]} peak={number}\n{spell(shard.codes(record, 0, _LONGEST_PEAK_READ))}\n")
                table.write(f"{number}\t{peak.x:.4f}\t{peak.y:.4f}\t{peak.reads}\t{ids[row]}\n")
    task.save_facts(
        peaks=[{"x": peak.x, "y": peak.y, "reads": peak.reads, "rows": peak.rows.tolist()} for peak in peaks]
    )
