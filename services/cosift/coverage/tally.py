"""Counting one partition's k-mers, and choosing the reads that stand for each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosift.core.arrays import Array, workspace
from cosift.core.jit import inline, kernel, u32, u64
from cosift.coverage.sampling import largest_key

# Of the reads that hold a k-mer, only the few of lowest rank, its leaders, are offered as partners. Neighbouring
# k-mers then agree on their leaders, and the work per k-mer is the same at any coverage and in any repeat.
LEADERS = 8
NO_LEADER = np.uint64(2**64 - 1)
_RANK_FACTOR = 0x9E3779B1
_RANK_INVERSE = pow(_RANK_FACTOR, -1, 1 << 32)

# `entry` is the k-mer's row among its partition's leaders, or one of the two values below.
TALLY = np.dtype([("count", "u4"), ("entry", "i4")])
ALONE, NOT_AN_ANCHOR = -1, -2


@inline
def rank_of(row: int) -> int:
    """A fixed shuffle of the rows, so that a sorted input does as well as any."""
    return u64(u32(u64(row) * u64(_RANK_FACTOR)))


@inline
def row_of(rank: int) -> int:
    return u32(rank * u64(_RANK_INVERSE))


@inline
def _find(slots: Array, keys: Array, key: int) -> int:
    """The slot that holds the key's number plus one, or else the empty one where it would go."""
    # Sampling has fixed the key's top bits, and the partition those of another hash.
    slot: int = (((key * u64(0xFF51AFD7ED558CCD)) >> u64(32)) * u64(len(slots))) >> u64(32)
    while slots[slot] and keys[slots[slot] - 1] != key:
        slot = slot + u64(1) if slot + u64(1) < len(slots) else u64(0)
    return slot


@kernel
def _count(occurrences: Array, slots: Array, keys: Array, counts: Array, numbers: Array) -> int:
    distinct = 0
    for i in range(len(occurrences)):
        slot = _find(slots, keys, occurrences[i]["key"])
        if not slots[slot]:
            keys[distinct] = occurrences[i]["key"]
            distinct += 1
            slots[slot] = distinct
        numbers[i] = slots[slot] - 1
        counts[numbers[i]] += 1
    return distinct


@kernel
def _count_known(occurrences: Array, slots: Array, keys: Array, counts: Array) -> None:
    for i in range(len(occurrences)):
        number = slots[_find(slots, keys, occurrences[i]["key"])]
        if number:
            counts[number - 1] += 1


@kernel
def _elect(occurrences: Array, numbers: Array, keys: Array, counts: Array, anchor_bits: int, tallies: Array) -> Array:
    entries = np.empty(len(counts), np.int32)
    shared = 0
    for number in range(len(counts)):
        if keys[number] > largest_key(anchor_bits):
            entries[number] = NOT_AN_ANCHOR
        elif counts[number] == 1:
            entries[number] = ALONE
        else:
            entries[number] = shared
            shared += 1
    leaders = np.full((shared, LEADERS), NO_LEADER)
    last_rank = np.full(shared, NO_LEADER)
    for i in range(len(occurrences)):
        entry = entries[numbers[i]]
        tallies[i]["count"], tallies[i]["entry"] = counts[numbers[i]], entry
        rank = rank_of(occurrences[i]["row"])
        # A read's occurrences arrive together, and it stands once, or a tandem repeat would fill the list.
        if entry >= 0 and rank != last_rank[entry]:
            last_rank[entry] = rank
            candidate = (rank << u64(32)) | u64(occurrences[i]["place"])
            for seat in range(LEADERS):
                seated = leaders[entry, seat]
                leaders[entry, seat], candidate = min(seated, candidate), max(seated, candidate)
    return leaders


@dataclass(frozen=True)
class KmerTable:
    """The distinct k-mers of a partition; `numbers` gives the one behind each occurrence."""

    occurrences: Array
    slots: Array
    keys: Array
    counts: Array
    numbers: Array
    scratch: Path

    @classmethod
    def build(cls, occurrences: Array, scratch: Path) -> "KmerTable":
        size = len(occurrences)
        slots, keys = workspace(scratch, size * 3 // 2 + 1, np.uint32), workspace(scratch, size, np.uint64)
        counts, numbers = workspace(scratch, size, np.uint32), workspace(scratch, size, np.uint32)
        distinct = _count(occurrences, slots, keys, counts, numbers)
        return cls(occurrences, slots, keys[:distinct], counts[:distinct], numbers, scratch)

    def tally(self, anchor_bits: int) -> tuple[Array, Array]:
        """A TALLY for each occurrence, and rows of leaders, each its rank above its place, in ascending order."""
        tallies = workspace(self.scratch, len(self.occurrences), TALLY)
        return tallies, _elect(self.occurrences, self.numbers, self.keys, self.counts, anchor_bits, tallies)

    def counts_in(self, others: Array) -> Array:
        """How often each occurrence's k-mer is among `others`."""
        counts = np.zeros(len(self.keys), np.uint32)
        _count_known(others, self.slots, self.keys, counts)
        return counts[self.numbers]
