"""The reads that stand for each shared k-mer.

Of the reads that hold a k-mer, only the few of lowest rank, its leaders, are offered as partners. Neighbouring k-mers
then agree on their leaders, and the work per k-mer is the same at any coverage and in any repeat.

The table of all k-mers' leaders is ordered by the first leader and the place on it. A read then finds its k-mers in a
few runs of the table, which therefore need not fit in memory.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cosift.core import arrays, storage
from cosift.core.arrays import Array
from cosift.core.jit import i64, inline, kernel, u32, u64

LEADERS = 8
# Each seat holds a leader's rank above the k-mer's place on it, in ascending order.
SEATS = np.dtype([("seats", "u8", (LEADERS,))])
NO_LEADER = np.uint64(2**64 - 1)
_RANK_FACTOR = 0x9E3779B1
_RANK_INVERSE = pow(_RANK_FACTOR, -1, 1 << 32)


class LeaderTable(NamedTuple):
    """The entries that row r leads start at `first_entry[r]`, in order of their `places` on it."""

    leaders: Array
    first_entry: Array
    places: Array


@inline
def rank_of(row: int) -> int:
    """A fixed shuffle of the rows, so that a sorted input does as well as any."""
    return u64(u32(u64(row) * u64(_RANK_FACTOR)))


@inline
def row_of(rank: int) -> int:
    return u32(rank * u64(_RANK_INVERSE))


@kernel
def _addresses(leaders: Array) -> Array:
    """The first leader's row above the place on it, which no two k-mers share."""
    addresses = np.empty(len(leaders), np.int64)
    for entry in range(len(leaders)):
        first = leaders[entry, 0]
        addresses[entry] = (i64(row_of(first >> u64(32))) << 32) | i64(u32(first))
    return addresses


def in_ranges(leaders: Array, rows: int, ranges: int) -> tuple[Array, Array]:
    """SEATS grouped by the even range of rows that holds their first leader, and where each range starts."""
    order, offsets = arrays.order_by((_addresses(leaders) >> 32) * ranges // rows, ranges)
    return leaders.take(order, axis=0).view(SEATS).ravel(), offsets


def write_leader_table(folder: Path, rows: int, entries: int, ranges: Iterable[Array]) -> None:
    """Save a LeaderTable, from the SEATS of each range in turn."""
    leaders = storage.create(folder, "leaders", (entries, LEADERS), np.uint64)
    places = storage.create(folder, "places", (entries,), np.uint32)
    first_entry = storage.create(folder, "first_entry", (rows + 1,), np.int64)
    filled = 0
    for seats in ranges:
        addresses = _addresses(seats["seats"])
        order, part = np.argsort(addresses), slice(filled, filled + len(seats))
        seats["seats"].take(order, axis=0, out=leaders[part], mode="clip")
        places[part] = addresses[order]
        np.add.at(first_entry, (addresses >> 32) + 1, 1)
        filled = part.stop
    np.cumsum(first_entry, out=first_entry)


@inline
def find_entry(first_entry: Array, places: Array, row: int, place: int, near: int) -> int:
    """The entry of the k-mer that `row` leads at `place`. It is most often next to `near`, the last one found."""
    low, high = first_entry[row], first_entry[row + 1]
    if low <= near + 1 < high and places[near + 1] == place:
        return near + 1
    if low <= near - 1 < high and places[near - 1] == place:
        return near - 1
    size = high - low
    while size > 1:
        half = size >> 1
        low += half * (places[low + half] <= place)
        size -= half
    return low
