"""Text columns of the per-sequence table as small numbers."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from cosift.core.arrays import Array


def codes_of(encoded: pa.ChunkedArray) -> tuple[list[str], Array]:
    """The distinct values of a dictionary-encoded column, and each row's index among them or -1."""
    chunks = encoded.unify_dictionaries().chunks
    codes = np.concatenate([chunk.indices.fill_null(-1).to_numpy() for chunk in chunks], dtype=np.int32)
    return chunks[0].dictionary.to_pylist(), codes


def read_codes(path: Path, column: str) -> tuple[list[str], Array]:
    """As `codes_of`, without ever holding the rows' text."""
    return codes_of(parquet.ParquetFile(path, read_dictionary=[column]).read([column])[column])


def renumber(codes: Array, names: list[str], wanted: list[str]) -> Array:
    """Codes into `names` as codes into `wanted`, which holds them all."""
    place = {name: index for index, name in enumerate(wanted)}
    return np.array([*(place[name] for name in names), -1], np.int32)[codes]
