"""The report's plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator
from PIL import Image

from cosift.core.arrays import Array, batches, thinned
from cosift.report.bins import Binning
from cosift.report.raster import Canvas, equalised

GREY = (0.78, 0.78, 0.78)
# Okabe and Ito's colours, then Paul Tol's muted ones; both sets are made for colour-blind readers.
_CLASS_COLOURS = [
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#000000",
    "#c9bd1a",
    "#332288",
    "#882255",
    "#117733",
    "#999933",
    "#aa4499",
    "#44aa99",
    "#cc6677",
    "#8c510a",
]
MOST_CLASSES = len(_CLASS_COLOURS)
_INCHES = 10.0
_MAP_BOX = (0.06, 0.075, 0.69, 0.8625)
_MARKERS, _LARGEST_MARKER = 3000, 700
_LONGEST_NAME = 24
_SPECTRUM_BARS = 110


@dataclass(frozen=True)
class Colouring:
    """`classes` indexes `names` and `colours`. Sequences of class -1 are grey, and called `rest`."""

    title: str
    classes: Array
    names: list[str]
    colours: Array
    rest: str

    @classmethod
    def of_bins(cls, title: str, classes: Array, names: list[str]) -> "Colouring":
        return cls(title, classes, names, colormaps["viridis"](np.linspace(0, 0.95, len(names)))[:, :3], "no value")

    @classmethod
    def of_classes(cls, title: str, classes: Array, names: list[str], rest: str) -> "Colouring":
        """Beyond the colours that can be told apart, the smallest classes share the last one."""
        sizes = np.bincount(classes[classes >= 0], minlength=len(names))
        if len(names) > MOST_CLASSES:
            kept = np.sort(np.argsort(-sizes, kind="stable")[: MOST_CLASSES - 1])
            renumbered = np.append(np.full(len(names), len(kept)), -1)
            renumbered[kept] = np.arange(len(kept))
            classes, names = renumbered[classes], [*(names[i] for i in kept), f"{len(names) - len(kept)} others"]
        return cls(title, classes, names, np.array([to_rgb(c) for c in _CLASS_COLOURS[: max(len(names), 1)]]), rest)


class Plotter:
    """Draws all maps on one figure, since building axes costs more than drawing them."""

    def __init__(
        self, x: Array, y: Array, width: int, length: Array | None = None, axis_names: tuple[str, str] = ("x", "y")
    ) -> None:
        """With `length`, the longest sequences get markers whose area follows it."""
        self._x, self._y, self._length = x, y, length
        self.canvas = Canvas.around(x, y, round(width * _MAP_BOX[2]))
        self._figure = _figure(width)
        self._axes = self._figure.add_axes(_MAP_BOX, xlabel=axis_names[0], ylabel=axis_names[1])
        self._axes.set(xlim=self.canvas.extent[:2], ylim=self.canvas.extent[2:], facecolor="none")
        for axis in (self._axes.xaxis, self._axes.yaxis):
            axis.set_major_locator(MaxNLocator(5))
        self._white = np.ones((self.canvas.size, self.canvas.size, 3), np.float32)

    def _save(self, image: Array, title: str, path: Path) -> None:
        # Placed pixel for pixel: resampling would blur it, and takes longer than all the rest.
        pixels = np.dstack([(255 * image).astype(np.uint8), np.full(image.shape[:2], 255, np.uint8)])
        corner = round(self._axes.bbox.x0), round(self._axes.bbox.y0)
        placed = self._figure.figimage(pixels, *corner, origin="lower", zorder=-1)
        self._axes.set_title(title, loc="left", fontsize=15, y=1.0)
        _write(self._figure, path)
        for artist in (placed, *self._axes.texts, *self._axes.collections, *self._figure.legends):
            artist.remove()

    def show_powers_of_ten(self) -> None:
        """For a y that is a logarithm."""
        self._axes.yaxis.set_major_locator(
            FixedLocator(np.log10(np.outer(10.0 ** np.arange(-1, 7), [1, 3]).ravel()).tolist())
        )
        self._axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{float(f'{10**value:.2g}'):,g}"))

    def _free_place(self, centre: tuple[float, float], letters: int) -> tuple[float, float]:
        """A spot near the centre that covers few points and no earlier name, in fractions of the axes."""
        left, right, bottom, top = self.canvas.extent
        origin = np.array([(centre[0] - left) / (right - left), (centre[1] - bottom) / (top - bottom)])
        half = np.array([0.0065 * letters + 0.01, 0.018])
        turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        steps = np.concatenate(
            [np.column_stack([np.cos(turns), np.sin(turns)]) * (half + far) for far in (0.03, 0.08, 0.14)]
        )
        places = np.clip(origin + steps, half, 1 - half)
        sample = thinned(self.canvas.pixels, 20_000)
        points = np.column_stack(np.divmod(sample[sample >= 0], self.canvas.size)[::-1]) / self.canvas.size
        taken = np.array([text.get_position() for text in self._axes.texts]).reshape(-1, 2)
        covered = (np.abs(places[:, None] - points) < half).all(axis=2).sum(axis=1)
        clashes = (np.abs(places[:, None] - taken) < 2.1 * half).all(axis=2).any(axis=1)
        x, y = places[np.argmin(np.log1p(covered) + 100 * clashes + 20 * np.linalg.norm(places - origin, axis=1))]
        return x, y

    def density(
        self, path: Path, title: str, peaks: Sequence[tuple[float, float]] = (), only: Array | None = None
    ) -> None:
        classes = np.zeros(len(self.canvas.pixels), np.int32) if only is None else _class_where(only)
        counts = self.canvas.totals(classes, np.zeros((1, 3)))[..., 3]
        image = np.zeros_like(self._white)
        image[counts > 0] = colormaps["inferno"](0.2 + 0.8 * equalised(counts[counts > 0]) ** 2)[:, :3]
        for number, (x, y) in enumerate(peaks, 1):
            self._axes.annotate(str(number), (x, y), (4, 4), textcoords="offset points", color="#7fe7ff", fontsize=9)
        shades = colormaps["inferno"]([1.0, 0.6, 0.25])[:, :3]
        _legend(self._figure, "Sequences", ["dense", "", "sparse"], shades)
        self._save(image, title, path)

    def coloured(self, path: Path, colouring: Colouring, centres: Sequence[tuple[float, float]] = ()) -> None:
        """`centres` are where to write the classes' names, so that a class within one pixel is still found."""
        for name, centre, colour in zip(colouring.names, centres, colouring.colours, strict=False):
            if np.isnan(centre[0]):
                continue
            line = {"arrowstyle": "-", "color": to_hex(colour), "shrinkA": 0, "shrinkB": 3}
            box = {"facecolor": "white", "edgecolor": to_hex(colour), "alpha": 0.85, "pad": 2}
            place = self._free_place(centre, len(name))
            self._axes.annotate(name, centre, place, textcoords="axes fraction", ha="center", arrowprops=line, bbox=box)
        if self._length is not None:
            rows = np.argsort(-self._length, kind="stable")[:_MARKERS]
            areas = _LARGEST_MARKER * self._length[rows] / max(self._length.max(), self._length.sum() / 150, 1)
            fills = np.vstack([colouring.colours, GREY])[colouring.classes[rows]]
            self._axes.scatter(
                self._x[rows],
                self._y[rows],
                areas,
                fills,
                alpha=0.55,
                edgecolors="white",
                linewidths=0.3,
            )
        is_rest = colouring.classes < 0
        has_rest = bool((is_rest & (self.canvas.pixels >= 0)).any())
        under = self.canvas.blend(_class_where(is_rest), np.array([GREY]), self._white) if has_rest else self._white
        names, colours = [*colouring.names, *[colouring.rest] * has_rest], [*colouring.colours, GREY]
        _legend(self._figure, "", names, colours)
        self._save(self.canvas.blend(colouring.classes, colouring.colours, under), colouring.title, path)


def _class_where(is_shown: Array) -> Array:
    return is_shown.astype(np.int32) - 1


def _figure(width: int) -> Figure:
    figure = Figure((_INCHES, _INCHES * 0.8), dpi=width / _INCHES)
    FigureCanvasAgg(figure)
    return figure


def _legend(figure: Figure, title: str, names: list[str], colours: Sequence[Any] | Array) -> None:
    short = [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in names]
    patches = [Patch(facecolor=to_hex(colour)) for colour in colours[: len(names)]]
    size = 12 if len(names) <= 20 else 8
    legend = figure.legend(
        patches, [""] * len(names), loc="upper left", bbox_to_anchor=(0.755, 0.95), frameon=False, fontsize=size
    )
    legend.set_title(title, FontProperties(size=size, weight="bold"))
    legend.set_alignment("left")
    for text, name in zip(legend.get_texts(), short, strict=True):
        # Users' labels stay text: matplotlib would read dollar signs as mathematics.
        text.set(text=name, parse_math=False, fontsize=size if len(name) <= 18 else min(size, 9))


def _write(figure: Figure, path: Path) -> None:
    assert isinstance(figure.canvas, FigureCanvasAgg)
    figure.canvas.draw()  # type: ignore[no-untyped-call]
    Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB").save(path, compress_level=2)  # type: ignore[no-untyped-call]


def _spectrum_edges(highest: float) -> Array:
    """Whole counts, spaced evenly on a log axis once they are far enough apart."""
    return np.unique(np.round(np.geomspace(1, max(highest + 1, 10), _SPECTRUM_BARS)))


def _spectrum_axes(width: int, title: str, x_label: str, y_label: str, edges: Array, heights: Array) -> Axes:
    axes = _figure(width).add_axes((0.1, *_MAP_BOX[1:2], 0.65, _MAP_BOX[3]), xscale="log", yscale="log")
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
    _legend(axes.figure, "", colouring.names, colouring.colours)
    _write(axes.figure, path)


def _short_number(value: float) -> str:
    return next(
        (f"{value / size:g}{unit}" for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if value >= size),
        f"{value:g}",
    )
