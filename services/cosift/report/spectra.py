"""Plots of how much sequence there is at each depth."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from cosift.core.arrays import Array, batches
from cosift.report.bins import Binning
from cosift.report.colours import Colouring
from cosift.report.frames import MAP_BOX, add_legend, new_figure, write_png

_SPECTRUM_BARS = 110


def _spectrum_edges(highest: float) -> Array:
    """Whole counts, spaced evenly on a log axis once they are far enough apart."""
    return np.unique(np.round(np.geomspace(1, max(highest + 1, 10), _SPECTRUM_BARS)))


def _spectrum_axes(width: int, title: str, x_label: str, y_label: str, edges: Array, heights: Array) -> Axes:
    axes = new_figure(width).add_axes((0.1, *MAP_BOX[1:2], 0.65, MAP_BOX[3]), xscale="log", yscale="log")
    top = max(float(heights.max()), 1)
    floor = max(float(heights[heights > 0].min(initial=top)) / 2, top * 1e-8)
    axes.set(xlim=(0.5, edges[-1]), ylim=(floor, 2 * top), xlabel=x_label, ylabel=y_label)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(lambda value, _: _short_number(value)))
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(title, loc="left", fontsize=15, y=1.0)
    return axes


def draw_kmer_spectrum(path: Path, width: int, k: int, spectrum: Array, bands: Binning, colouring: Colouring) -> None:
    """Each bar has the colour that its count has on the coverage map."""
    counts, distinct = spectrum.T
    edges = np.union1d(_spectrum_edges(counts.max(initial=1)), bands.first_whole_numbers)
    heights = np.histogram(counts, edges, weights=distinct)[0] / np.diff(edges)
    axes = _spectrum_axes(width, f"{k}-mer spectrum", f"{k}-mer count", f"distinct {k}-mers per count", edges, heights)
    for band, colour in enumerate(colouring.colours):
        own = np.where(bands(edges[:-1]) == band, heights, 0)
        axes.fill_between(edges - 0.5, np.append(own, 0), step="post", color=to_hex(colour), linewidth=0)
    _finish_spectrum(axes, colouring, path)


def draw_component_spectrum(
    path: Path, width: int, k: int, medians: Array, length: Array, colouring: Colouring
) -> None:
    """A read of length L and median count c stands for about L / c distinct k-mers of that count."""
    edges = _spectrum_edges(medians.max())
    bars = len(edges) - 1
    sums = np.zeros(len(colouring.colours) * bars)
    for rows in batches(len(medians), 64):
        shown = rows.start + np.flatnonzero((medians[rows] > 0) & (colouring.classes[rows] >= 0))
        cells = colouring.classes[shown] * bars + np.searchsorted(edges, medians[shown], "right") - 1
        sums += np.bincount(cells, length[shown] / medians[shown], len(sums))
    layers = sums.reshape(-1, bars) / np.diff(edges)
    x_label = f"median {k}-mer count of the reads"
    axes = _spectrum_axes(width, "Spectrum by component", x_label, "genome bases per count", edges, layers)
    axes.set_ylim(bottom=max(axes.get_ylim()[0], axes.get_ylim()[1] * 1e-6))
    for heights, colour in zip(layers, map(to_hex, colouring.colours), strict=True):
        axes.fill_between(
            edges - 0.5, np.append(heights, 0), step="post", color=(colour, 0.3), edgecolor=colour, lw=1.5
        )
    _finish_spectrum(axes, colouring, path)


def _finish_spectrum(axes: Axes, colouring: Colouring, path: Path) -> None:
    assert isinstance(axes.figure, Figure)
    add_legend(axes.figure, "", colouring.names, colouring.colours)
    write_png(axes.figure, path)


def _short_number(value: float) -> str:
    return next(
        (f"{value / size:g}{unit}" for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if value >= size),
        f"{value:g}",
    )
