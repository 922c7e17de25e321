"""Comparing each read with the leaders of its k-mers."""

from typing import NamedTuple

import numpy as np

from cosift.core.arrays import Array
from cosift.core.jit import i64, inline, kernel, u32, u64
from cosift.coverage.leaders import LEADERS, NO_LEADER, LeaderTable, find_entry, rank_of, row_of
from cosift.coverage.tally import ALONE, NOT_AN_ANCHOR

# The shared k-mers on the best diagonal: where they lie on the read and on its partner, their number, and their
# share of those that could have been shared there. A match is clipped where both reads go on but stop agreeing.
# `rarest` is the lowest count among them.
# Its reach is as far as nothing contradicts it, which includes repeats where the partner is no leader.
MATCH = np.dtype(
    [
        ("row", "i4"),
        ("partner", "i4"),
        ("start", "i4"),
        ("end", "i4"),
        ("reach_start", "i4"),
        ("reach_end", "i4"),
        ("partner_start", "i4"),
        ("partner_end", "i4"),
        ("hits", "i4"),
        ("identity", "f4"),
        ("rarest", "i4"),
        ("clipped_left", "i2"),
        ("clipped_right", "i2"),
    ]
)

LONGEST_READ = 500_000
MATCHES_PER_READ = 40
_FEWEST_HITS = 4
_COMMONEST = 2**31 - 1
_BAND = 250
_MISSES_THAT_CLIP = 14
_OPPOSITE = 1 << 28  # Sets the diagonals of opposite strands apart.
_RANK, _HITS, _LAST_HIT, _DIAGONAL, _VOTES = range(5)
_ANCHOR, _HIT_DIAGONAL, _PREVIOUS = range(3)


class Samples(NamedTuple):
    """A shard's sampled k-mers. Those of record r are at `slots[first_sample[r] : first_sample[r + 1]]`."""

    occurrences: Array
    tallies: Array
    slots: Array
    first_sample: Array


@kernel
def _list_anchors(
    occurrences: Array, tallies: Array, slots: Array, first_entry: Array, places: Array, anchors: Array
) -> int:
    """Fill `anchors` with the place, the entry in the leaders' table and the count of each anchor of one read."""
    count = near = 0
    for slot in slots:
        tally = tallies[slot]
        if tally["leader"] != NOT_AN_ANCHOR:
            anchors[count, 0], anchors[count, 1] = occurrences[slot]["place"], ALONE
            anchors[count, 2] = min(tally["count"], _COMMONEST)
            if tally["leader"] != ALONE:
                anchors[count, 1] = near = find_entry(first_entry, places, tally["leader"], tally["place"], near)
            count += 1
    return count


@inline
def _gather_hits(
    anchors: Array, leaders: Array, own_rank: int, table: Array, partners: Array, hits: Array, cutoffs: Array
) -> int:
    """Chain the hits of each partner, and let them vote for a diagonal. Returns the number of partners."""
    n_partners = n_hits = 0
    for anchor in range(len(anchors)):
        place, entry = i64(anchors[anchor, 0]), anchors[anchor, 1]
        # A partner ranked beyond the last leader may hold this k-mer unseen.
        cutoffs[anchor] = (leaders[entry, LEADERS - 1] if entry >= 0 else NO_LEADER) >> u64(32)
        for seat in range(LEADERS if entry >= 0 else 0):
            leader = leaders[entry, seat]
            rank, other = i64(leader >> u64(32)), i64(u32(leader))
            if leader == NO_LEADER or rank == own_rank:
                continue
            slot = rank & (len(table) - 1)
            while table[slot] >= 0 and partners[table[slot], _RANK] != rank:
                slot = (slot + 1) & (len(table) - 1)
            if table[slot] < 0:
                table[slot] = n_partners
                partners[n_partners, _RANK], partners[n_partners, _HITS] = rank, 0
                partners[n_partners, _LAST_HIT], partners[n_partners, _VOTES] = -1, 0
                n_partners += 1
            partner = table[slot]
            opposite = (place ^ other) & 1
            diagonal = (place >> 1) + (_OPPOSITE + (other >> 1) if opposite else -(other >> 1))
            if partners[partner, _VOTES] == 0:
                partners[partner, _DIAGONAL] = diagonal
            partners[partner, _VOTES] += 1 if abs(diagonal - partners[partner, _DIAGONAL]) <= _BAND else -1
            hits[n_hits, _ANCHOR], hits[n_hits, _HIT_DIAGONAL] = anchor, diagonal
            hits[n_hits, _PREVIOUS], partners[partner, _LAST_HIT] = partners[partner, _LAST_HIT], n_hits
            partners[partner, _HITS] += 1
            n_hits += 1
    return n_partners


@kernel
def _visible(cutoffs: Array, rank: int) -> int:
    count = 0
    for i in range(len(cutoffs)):
        count += cutoffs[i] >= rank
    return count


@kernel
def match_reads(samples: Samples, known: LeaderTable, lengths: Array, first_row: int, k: int, matches: Array) -> int:
    """Fill `matches`, which has room for MATCHES_PER_READ a record, in order of row. Returns their number."""
    occurrences, tallies, slots, first_sample = samples
    leaders, first_entry, places = known
    most = 1
    for record in range(len(first_sample) - 1):
        if lengths[first_row + record] <= LONGEST_READ:
            most = max(most, first_sample[record + 1] - first_sample[record])
    partners, hits = np.empty((most * LEADERS, 5), np.int64), np.empty((most * LEADERS, 3), np.int32)
    table, cutoffs = np.empty(most * LEADERS * 4, np.int32), np.empty(most, np.int64)
    anchors, count = np.empty((most, 3), np.int64), 0
    for record in range(len(first_sample) - 1):
        row, own_slots = first_row + record, slots[first_sample[record] : first_sample[record + 1]]
        if lengths[row] > LONGEST_READ:
            continue
        own = anchors[: _list_anchors(occurrences, tallies, own_slots, first_entry, places, anchors)]
        if len(own) == 0:
            continue
        used = table[: 2 << int(np.log2(len(own) * LEADERS))]
        used[:] = -1
        n_partners = _gather_hits(own, leaders, i64(rank_of(row)), used, partners, hits, cutoffs)
        fewest = _FEWEST_HITS
        while (partners[:n_partners, _HITS] >= fewest).sum() > MATCHES_PER_READ:
            fewest += 1 + fewest // 8
        positions = own[:, 0] >> 1
        for partner in range(n_partners):
            rank, diagonal = partners[partner, _RANK], partners[partner, _DIAGONAL]
            partner_row = row_of(u64(rank))
            if partners[partner, _HITS] < fewest or lengths[partner_row] > LONGEST_READ:
                continue
            agreeing, first, last, rarest, hit = 0, 0, -1, _COMMONEST, partners[partner, _LAST_HIT]
            while hit >= 0:
                if abs(hits[hit, _HIT_DIAGONAL] - diagonal) <= _BAND:
                    agreeing, first, last = agreeing + 1, hits[hit, _ANCHOR], max(last, hits[hit, _ANCHOR])
                    rarest = min(rarest, own[first, 2])
                hit = hits[hit, _PREVIOUS]
            if agreeing < _FEWEST_HITS:
                continue
            start, end, reach = positions[first], positions[last], lengths[partner_row] - k
            opposite = diagonal > _OPPOSITE // 2
            low = diagonal - _OPPOSITE - reach if opposite else diagonal
            before = min(np.searchsorted(positions, low), first)
            after = max(np.searchsorted(positions, low + reach), last + 1)
            match = matches[count]
            match["row"], match["partner"], match["start"], match["end"] = row, partner_row, start, end
            match["partner_start"] = low + reach - end if opposite else start - low
            match["partner_end"] = match["partner_start"] + end - start
            match["hits"], match["identity"] = agreeing, agreeing / _visible(cutoffs[first : last + 1], rank)
            match["rarest"] = rarest
            match["clipped_left"] = _visible(cutoffs[before:first], rank) >= _MISSES_THAT_CLIP
            match["clipped_right"] = _visible(cutoffs[last + 1 : after], rank) >= _MISSES_THAT_CLIP
            match["reach_start"] = start if match["clipped_left"] else low
            match["reach_end"] = end if match["clipped_right"] else low + reach
            count += 1
    return count
