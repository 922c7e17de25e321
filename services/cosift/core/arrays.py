"""Arrays on disk, and the few array idioms that several services use."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]

BATCH_BYTES = 16 << 20
_NPY_PREFIX = 10
_CSR_PARTS = ("data", "indices", "indptr")
_LARGEST_IN_MEMORY = 48 << 20


def save(folder: Path, **arrays: Array) -> None:
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def load(folder: Path, name: str) -> Array:
    """Map a saved array read-only.

    numpy.load parses the header with `ast`, which in CPython 3.11 now and then fails when two threads use it at once.
    """
    content = np.asarray(np.memmap(folder / f"{name}.npy", np.uint8, "r"))
    start = _NPY_PREFIX + int.from_bytes(content[_NPY_PREFIX - 2 : _NPY_PREFIX], "little")
    text = content[_NPY_PREFIX:start].tobytes().decode().translate(str.maketrans("'()", '"[]'))
    header = json.loads(re.sub(r", ?([]}])", r"\1", text).replace("False", "false").replace("True", "true"))
    dtype = np.dtype(header["descr"] if isinstance(header["descr"], str) else list(map(tuple, header["descr"])))
    return content[start:].view(dtype).reshape(header["shape"], order="F" if header["fortran_order"] else "C")


def save_sparse(folder: Path, name: str, matrix: Any) -> None:
    """A square scipy CSR array."""
    save(folder, **{f"{name}_{part}": getattr(matrix, part) for part in _CSR_PARTS})


def load_sparse(folder: Path, name: str) -> Any:
    from scipy import sparse

    data, indices, indptr = (load(folder, f"{name}_{part}").copy() for part in _CSR_PARTS)
    return sparse.csr_array((data, indices, indptr), (len(indptr) - 1,) * 2)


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
