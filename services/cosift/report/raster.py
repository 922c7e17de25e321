"""Turning any number of points into pixels."""

from dataclasses import dataclass

import numpy as np

from cosift.core.arrays import Array
from cosift.core.jit import kernel

_FAINTEST = 0.5
_MARGIN = 0.04
_OUTLIER = 1e-4


@dataclass(frozen=True)
class Canvas:
    """The pixel of each point, or -1, on a square of `size` pixels whose first row is at the bottom."""

    pixels: Array
    size: int
    extent: tuple[float, float, float, float]
    radius: int

    @classmethod
    def around(cls, x: Array, y: Array, size: int) -> "Canvas":
        """A stray point or two, far from all others, is drawn at the edge rather than allowed to shrink the rest."""
        shown = np.isfinite(x) & np.isfinite(y)
        bounds, cells = [], []
        for values in (x[shown], y[shown]):
            strays = min(int(_OUTLIER * len(values)), 10)
            ends = [strays, len(values) - 1 - strays]
            low, high = np.partition(values, ends)[ends].astype(float) if len(values) else (0.0, 0.0)
            margin = _MARGIN * (high - low) or 1
            bounds += [low - margin, high + margin]
            cells.append(
                np.clip((values - bounds[-2]) * (size / (high - low + 2 * margin)), 0, size - 1).astype(np.int32)
            )
        pixels = np.full(len(x), -1, np.int32)
        pixels[shown] = cells[1] * size + cells[0]
        radius = round(size / 700 * np.interp(np.log10(len(x) + 1), [2, 3.5, 4.5, 6], [4, 2, 1, 0.6]))
        return cls(pixels, size, (bounds[0], bounds[1], bounds[2], bounds[3]), radius)

    def totals(self, classes: Array, colours: Array) -> Array:
        """For each pixel, the summed colours of its points and their number. Points of class -1 are left out."""
        totals = np.zeros((self.size, self.size, 4), np.float32)
        _splat(self.pixels, classes.astype(np.int32), colours.astype(np.float32), self.radius, totals)
        return totals

    def blend(self, classes: Array, colours: Array, under: Array) -> Array:
        """Paint over the image `under`: each pixel the mean colour of its points, the more opaque the more they are."""
        totals = self.totals(classes, colours)
        filled = totals[..., 3] > 0
        sums, image = totals[filled], under.copy()
        opacity = (_FAINTEST + (1 - _FAINTEST) * equalised(sums[:, 3]))[:, None]
        image[filled] = opacity * sums[:, :3] / sums[:, 3:] + (1 - opacity) * under[filled]
        return image


@kernel
def _splat(pixels: Array, classes: Array, colours: Array, radius: int, totals: Array) -> None:
    size = len(totals)
    for point in range(len(pixels)):
        if pixels[point] < 0 or classes[point] < 0:
            continue
        row, column = divmod(pixels[point], size)
        for i in range(max(row - radius, 0), min(row + radius + 1, size)):
            for j in range(max(column - radius, 0), min(column + radius + 1, size)):
                if (i - row) ** 2 + (j - column) ** 2 <= radius * (radius + 1):
                    for channel in range(3):
                        totals[i, j, channel] += colours[classes[point], channel]
                    totals[i, j, 3] += 1


def equalised(counts: Array) -> Array:
    """Each count's rank among all, from 0 to 1, so that sparse and dense regions both show their structure."""
    _, which, repeats = np.unique(counts, return_inverse=True, return_counts=True)
    return (np.cumsum(repeats) / max(len(counts), 1))[which]
