"""Where to write classes' names on a picture, so that one within a few pixels is found and few points are hidden."""

from dataclasses import dataclass

import numpy as np

from cosift.core.arrays import Array
from cosift.explorer.colouring import BACKGROUNDS
from cosift.explorer.dataset import Dataset
from cosift.explorer.legend import legend_of
from cosift.explorer.views import View

_LONGEST = 24
_TURNS = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])
# Distances and widths are in heights of a letter.
_GAPS = (0.8, 2, 3.5, 5.5)
_LETTER_WIDTH = 0.6
_COST_OF_A_GAP = 0.06


@dataclass(frozen=True)
class Name:
    """`text` is centred on `centre`, with a line to `point`. Both are in the view's coordinates."""

    text: str
    colour: str
    point: tuple[float, float]
    centre: tuple[float, float]


def place_names(dataset: Dataset, view: View, image: Array, letter: float) -> list[Name]:
    """`letter` is the text's height in pixels of `image`. A name with no room near its class is left out."""
    is_inked = (image[::-1] != round(255 * BACKGROUNDS[view.colours.background][0] + 1e-3)).any(axis=2)
    ink_below = np.pad(is_inked.cumsum(axis=0, dtype=np.int32).cumsum(axis=1), ((1, 0), (1, 0))).T
    size, origin = np.array([view.width, view.height]), np.array(view.window[::2])
    per_unit = size / (np.array(view.window[1::2]) - origin)
    hidden = {code for own in view.choice.filter.hidden if own.column == view.colours.column for code in own.codes}
    entries = [entry for entry in legend_of(dataset, view).entries if entry.place and entry.code not in hidden]
    points = (np.array([entry.place for entry in entries]).reshape(-1, 2) - origin) * per_unit
    # The centres and half-sizes of what no name may cover: at first, the places that are pointed at.
    taken, names = [(point, np.full(2, letter / 3)) for point in points], []
    for entry, point in zip(entries, points, strict=True):
        # Out of view, or emptied by a filter.
        if not entry.place or not ((point >= 0) & (point < size)).all() or not is_inked[int(point[1]), int(point[0])]:
            continue
        text = entry.label if len(entry.label) <= _LONGEST else entry.label[: _LONGEST - 1] + "…"
        half = letter * np.array([_LETTER_WIDTH * len(text) / 2 + 0.5, 0.85])
        centres = np.concatenate([point + _DIRECTIONS * (half + gap * letter) for gap in _GAPS])
        others, halves = map(np.array, zip(*taken, strict=True))
        is_free = ~(np.abs(centres[:, None] - others) < half + halves).all(axis=2).any(axis=1)
        is_free &= ((centres >= half) & (centres <= size - half)).all(axis=1)
        if not is_free.any():
            continue
        centres, gaps = centres[is_free], np.repeat(_GAPS, len(_TURNS))[is_free]
        (left, bottom), (right, top) = (centres - half).astype(int).T, (centres + half).astype(int).T
        ink = ink_below[right, top] - ink_below[left, top] - ink_below[right, bottom] + ink_below[left, bottom]
        best = centres[np.argmin(np.sqrt(ink / (4 * half.prod())) + _COST_OF_A_GAP * gaps)]
        taken.append((best, half))
        names.append(Name(text, entry.colour, entry.place, tuple((origin + best / per_unit).tolist())))
    return names
