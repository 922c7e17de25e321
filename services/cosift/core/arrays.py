"""Arrays on disk, and the few array idioms that several services use."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]

BATCH_BYTES = 16 << 20
_LARGEST_IN_MEMORY = 48 << 20


def save(folder: Path, **arrays: Array) -> None:
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def load(folder: Path, name: str) -> Array:
    """Map a saved array read-only."""
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))


def create(folder: Path, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """A zeroed array whose writes go to the file that `load` reads."""
    shape = tuple(map(int, shape))
    return np.asarray(np.lib.format.open_memmap(folder / f"{name}.npy", "w+", np.dtype(dtype), shape))


def workspace(folder: Path, length: int, dtype: DTypeLike) -> Array:
    """A zeroed working array. A large one is backed by a nameless file in `folder`, so it costs no memory."""
    if length * np.dtype(dtype).itemsize <= _LARGEST_IN_MEMORY:
        return np.zeros(length, dtype)
    array = create(folder, "workspace", (length,), dtype)
    (folder / "workspace.npy").unlink()
    return array


def batches(rows: int, row_bytes: int) -> Iterator[slice]:
    """Cut `rows` into slices of about BATCH_BYTES."""
    step = max(1, BATCH_BYTES // max(1, row_bytes))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def offsets_of(sizes: Array) -> Array:
    """Where each of the consecutive parts starts, followed by the total."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def ratio(numerator: Array, denominator: Array) -> Array:
    """The quotient, or NaN where the denominator is zero."""
    quotient = np.full(np.broadcast_shapes(numerator.shape, denominator.shape), np.nan)
    np.divide(numerator, denominator, out=quotient, where=denominator != 0)
    return quotient


def weighted_quantile(values: Array, weights: Array, fraction: float) -> float:
    return float(np.quantile(values, fraction, weights=weights, method="inverted_cdf"))


def members_of(labels: Array, groups: int) -> list[Array]:
    """For each label from 0 to groups - 1, the ascending rows that carry it. Negative labels are left out."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(groups + 1)))[1:-1]
