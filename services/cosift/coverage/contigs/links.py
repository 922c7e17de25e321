"""Counting the links between contigs."""

import numpy as np
from scipy import sparse

from cosift.core.arrays import Array

_LINKS_HELD, _COST_OF_AN_ARRAY = 1 << 20, 10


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
