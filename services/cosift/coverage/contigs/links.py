"""Counting the links between contigs, and listing them."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from cosift.core.arrays import Array, batches

_LINKS_HELD, _COST_OF_AN_ARRAY = 1 << 20, 10
_BYTES_PER_LINE = 400


class LinkCounter:
    """Counts pairs of contigs, in memory that follows the distinct pairs."""

    def __init__(self, contigs: int) -> None:
        self._total = sparse.csr_array((contigs, contigs), dtype=np.float64)
        self._pending: list[Array] = []
        self._held = 0

    def add(self, one: Array, other: Array) -> None:
        apart = (one != other) & (one >= 0) & (other >= 0)
        self._pending.append(np.sort([one[apart], other[apart]], axis=0))
        self._held += int(apart.sum()) + _COST_OF_AN_ARRAY
        # Adding to the total copies it, so the batches grow with it.
        if self._held > max(_LINKS_HELD, self._total.nnz // 4):
            self.total()

    def total(self) -> sparse.csr_array:
        """Each pair once, with the lower row first."""
        if self._pending:
            lower, higher = np.hstack(self._pending)
            self._total += sparse.csr_array((np.ones(len(lower)), (lower, higher)), self._total.shape)
            self._pending, self._held = [], 0
        return self._total


def write_links(path: Path, ids: pa.ChunkedArray, **counts: sparse.csr_array) -> None:
    """A row for each pair of contigs that has any of the counts."""
    pairs, names = sparse.coo_array(sum(counts.values())), ids.combine_chunks()
    with path.open("w") as table:
        table.write("\t".join(["contig", "other_contig", *counts]) + "\n")
        for part in batches(pairs.nnz, _BYTES_PER_LINE):
            ends = pairs.row[part], pairs.col[part]
            columns = [names.take(end).to_pylist() for end in ends]
            columns += [matrix[ends].astype(int).tolist() for matrix in counts.values()]
            table.writelines("\t".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))
