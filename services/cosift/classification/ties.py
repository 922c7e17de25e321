"""What reads say about other sets of reads, beyond the overlaps that made the pieces."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cosift.core import arrays
from cosift.core.arrays import Array
from cosift.core.graph import Graph

_FIRM_LINK = 0.25


@dataclass(frozen=True)
class Ties:
    """Parts by parts. `overlaps` sums the links between two, and `joins` only those that no repeat explains.

    `repeats` counts the reads of the first whose closest relative is in the second.
    """

    overlaps: sparse.csr_array
    joins: sparse.csr_array
    repeats: sparse.csr_array

    @classmethod
    def between(cls, part_of: Array, graph: Graph, relative: Array) -> "Ties":
        count = int(part_of.max()) + 1

        def summed(values: Array, here: Array, there: Array) -> sparse.csr_array:
            apart = here != there
            return sparse.csr_array((values[apart], (here[apart], there[apart])), (count, count))

        overlaps = joins = sparse.csr_array((count, count), dtype=np.float32)
        for rows in arrays.batches(len(part_of), 64):
            bounds = graph.offsets[rows.start : rows.stop + 1]
            weights, there = graph.weights[bounds[0] : bounds[-1]], part_of[graph.neighbours[bounds[0] : bounds[-1]]]
            here = np.repeat(part_of[rows], np.diff(bounds))
            overlaps = overlaps + summed(weights, here, there)
            joins = joins + summed(weights * (weights >= _FIRM_LINK), here, there)
        related = np.flatnonzero(relative >= 0)
        return cls(overlaps, joins, summed(np.ones(len(related)), part_of[related], part_of[relative[related]]))

    def towards(self, group_of: Array, groups: int) -> sparse.csr_array:
        """Parts by groups: the log odds that these ties add to a part's being in a group."""
        members = membership(group_of, groups)
        return (4 * self.overlaps @ members).minimum(8) + (self.repeats @ members).log1p().minimum(3)


def membership(group_of: Array, groups: int) -> sparse.csr_array:
    """Parts by groups, with an empty row for a part in no group."""
    placed = np.flatnonzero(group_of >= 0)
    return sparse.csr_array((np.ones(len(placed)), (placed, group_of[placed])), (len(group_of), groups))
