"""The k-mer spectrum, with the part of it that a selection accounts for."""

from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_hex

from cosift.core.arrays import Array
from cosift.core.errors import CosiftError
from cosift.explorer.colouring import colouring_of
from cosift.explorer.dataset import Dataset
from cosift.explorer.statistics import tally
from cosift.explorer.views import Axis, Colours

_BARS = 100
_LOG_COVERAGE = Axis(column="coverage", log=True)


@dataclass(frozen=True)
class Spectrum:
    """`whole` and `selected` have a height for each bar. `colours` has too, while the map is coloured by coverage."""

    x_label: str
    y_label: str
    is_whole_numbers: bool
    edges: list[float]
    whole: list[float]
    selected: list[float]
    colours: list[str] | None


@dataclass(frozen=True)
class _Bars:
    """`bar_of` is each sequence's bar, or their number for none. `per_base` turns a bar's bases into its height."""

    edges: Array
    bar_of: Array
    whole: Array
    per_base: Array
    k: int | None


def _kmer_counts(dataset: Dataset) -> Array | None:
    """Only where the coverage column is a count from this very spectrum."""
    path = dataset.run.folder / "spectrum.tsv"
    if dataset.is_assembly or dataset.run.summary.parameters.get("coverage_against") or not path.is_file():
        return None
    try:
        counts = np.array([line.split("\t") for line in path.read_text().splitlines()[1:]], float).reshape(-1, 2)
    except ValueError as error:
        raise CosiftError(f"{path}: expected a header, then two numbers on each line") from error
    return counts if len(counts) else None


def _bars(dataset: Dataset) -> _Bars:
    coverage, counts = dataset.numbers("coverage"), _kmer_counts(dataset)
    highest = max(float(np.fmax.reduce(coverage)), 2)
    if counts is None:
        lowest = max(10 ** float(np.fmin.reduce(dataset.along(_LOG_COVERAGE))), 0.01)
        edges = np.geomspace(min(lowest, highest / 2), highest * 1.01, _BARS + 1)
    else:
        edges = np.unique(np.round(np.geomspace(1, max(highest, counts[:, 0].max()) + 1, _BARS + 1)))
    bars = len(edges) - 1
    # Values below the first edge wrap round to join NaN, which sorts above the last.
    bar_of = ((np.searchsorted(edges, coverage, "right") - 1) % (bars + 1)).astype(np.int32)
    if counts is None:
        bases = tally(np.ones(dataset.size, bool), bar_of, dataset.numbers("length"), bars + 1)[1]
        return _Bars(edges, bar_of, bases[:-1], np.ones(bars), None)
    widths, middles = np.diff(edges), (edges[:-1] + edges[1:] - 1) / 2
    whole = np.histogram(counts[:, 0], edges, weights=counts[:, 1])[0] / widths
    # A read of length L and median count c stands for about L / c distinct k-mers of that count.
    return _Bars(edges, bar_of, whole, 1 / (middles * widths), dataset.run.summary.parameters.get("coverage_k", 31))


def spectrum_of(dataset: Dataset, chosen: Array, colours: Colours) -> Spectrum | None:
    """Without k-mer counts, it is the bases at each depth. None without coverage."""
    if "coverage" not in dataset.measures:
        return None
    bars = dataset.fixed.get("spectrum", lambda: _bars(dataset))
    bases = tally(chosen, bars.bar_of, dataset.numbers("length"), len(bars.edges))[1][:-1]
    shades = None
    if colours.column == "coverage" and (colouring := colouring_of(dataset, colours)).binning:
        shades = [to_hex(colour) for colour in colouring.colours[colouring.binning(bars.edges[:-1])]]
    labels = (f"{bars.k}-mer count", f"{bars.k}-mers") if bars.k else ("Coverage", "Bases")
    selected = bases * bars.per_base
    return Spectrum(*labels, bool(bars.k), bars.edges.tolist(), bars.whole.tolist(), selected.tolist(), shades)
