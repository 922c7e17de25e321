"""The key to a view's colours, and where on the map to write each class's name."""

from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_hex

from cosift.core.arrays import Array
from cosift.core.jit import kernel
from cosift.explorer.colouring import colouring_of, ramp
from cosift.explorer.dataset import Categories, Dataset
from cosift.explorer.titles import short_name, title_of
from cosift.explorer.views import Scene

_MOST_ENTRIES = 200
_MOST_NAMED = 30
_SAMPLED = 400
_LONGEST_NAME = 300


@dataclass(frozen=True)
class Entry:
    """`code` is set for a class that can be hidden or selected, and `place` for one that is named on the map."""

    name: str
    label: str
    colour: str
    size: int | None = None
    code: int | None = None
    place: tuple[float, float] | None = None


@dataclass(frozen=True)
class Legend:
    title: str
    entries: list[Entry]
    unlisted: int = 0


@kernel
def _sample(codes: Array, slot_of: Array, strides: Array, rows: Array) -> None:
    """Fill each slot's line of `rows` with evenly spaced members of its class."""
    waits, filled = np.ones(len(rows), np.int64), np.zeros(len(rows), np.int64)
    for row in range(len(codes)):
        slot = slot_of[codes[row]]
        if slot >= 0:
            waits[slot] -= 1
            if not waits[slot]:
                rows[slot, filled[slot]] = row
                waits[slot] = strides[slot]
                filled[slot] += 1


def _places(x: Array, y: Array, classes: Categories, named: list[int]) -> dict[int, tuple[float, float]]:
    """For each class that is on the map, a member near its median."""
    slot_of, rows = np.full(len(classes.names), -1), np.full((len(named), _SAMPLED), -1)
    slot_of[named] = np.arange(len(named))
    _sample(classes.codes, slot_of, classes.sizes[named] // _SAMPLED + 1, rows)
    places = {}
    for code, own in zip(named, rows, strict=True):
        points = np.column_stack([x[own[own >= 0]], y[own[own >= 0]]])
        if len(points := points[np.isfinite(points).all(axis=1)]):
            offsets = (points - np.median(points, axis=0)) / (points.std(axis=0) + 1e-9)
            places[code] = tuple(points[np.square(offsets).sum(axis=1).argmin()].tolist())
    return places


def legend_of(dataset: Dataset, scene: Scene) -> Legend:
    key = dataset.key_of(scene.axes.x), dataset.key_of(scene.axes.y), scene.colours
    return dataset.legends.get(key, lambda: _make_legend(dataset, scene))


def _make_legend(dataset: Dataset, scene: Scene) -> Legend:
    column = scene.colours.column
    if column is None:
        shades = zip(("sparse", "", "dense"), ramp(scene.colours, np.linspace(0, 1, 3)), strict=True)
        return Legend("Density", [Entry(name, name, to_hex(shade)) for name, shade in shades])
    colouring = colouring_of(dataset, scene.colours)
    classes, is_banded = colouring.classes, colouring.binning is not None
    filled = np.setdiff1d(np.flatnonzero(classes.sizes), classes.rest)
    largest = filled[np.argsort(-classes.sizes[filled], kind="stable")][:_MOST_ENTRIES].tolist()
    listed = sorted(largest) if is_banded or column.endswith("component") else largest
    x, y = dataset.along(scene.axes.x), dataset.along(scene.axes.y)
    places = {} if is_banded else _places(x, y, classes, largest[:_MOST_NAMED])

    def entry(code: int) -> Entry:
        name, colour, size = classes.names[code], to_hex(colouring.colours[code]), int(classes.sizes[code])
        label = short_name(column, name)[:_LONGEST_NAME]
        return Entry(name[:_LONGEST_NAME], label, colour, size, None if is_banded else code, places.get(code))

    rest = [classes.rest] if classes.sizes[classes.rest] else []
    return Legend(title_of(column), [entry(code) for code in listed + rest], len(filled) - len(listed))
