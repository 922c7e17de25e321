"""What all plots share: the figure, its legend and its file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from PIL import Image

from cosift.core.arrays import Array

_INCHES = 10.0
MAP_BOX = (0.06, 0.075, 0.69, 0.8625)
_LONGEST_NAME = 24


def new_figure(width: int) -> Figure:
    figure = Figure((_INCHES, _INCHES * 0.8), dpi=width / _INCHES)
    FigureCanvasAgg(figure)
    return figure


def add_legend(figure: Figure, title: str, names: list[str], colours: Sequence[Any] | Array) -> None:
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


def write_png(figure: Figure, path: Path) -> None:
    assert isinstance(figure.canvas, FigureCanvasAgg)
    figure.canvas.draw()  # type: ignore[no-untyped-call]
    Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB").save(path, compress_level=2)  # type: ignore[no-untyped-call]
