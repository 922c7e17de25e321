"""Coding segments by hexamer score, in six frames.

With P the running sum of a frame's scores, a segment runs from a to b where P(a) is the leftmost minimum up to b, P(b)
is the rightmost maximum from a on, and P(b) - P(a) exceeds the threshold. That rule reads the same backwards, so the
reverse strand is scanned in the forward direction with the scores of the reverse complements. Scores are integers:
the result is exact at any length, and the same for a sequence and its reverse complement.
"""

import numpy as np

from cosift.core.arrays import Array
from cosift.core.jit import i64, inline, kernel, u64
from cosift.core.kmers import reverse_complements, window
from cosift.core.sequences.shard import Shard

SEGMENT = np.dtype([("record", "i8"), ("start", "i8"), ("end", "i8"), ("millibits", "i8"), ("reverse", "i8")])

# A frame's climb, P less its minimum so far, shares a word with the number of codons since that minimum. One
# addition and one maximum with zero then update both.
_CODON_BITS = 27
_CODONS = (1 << _CODON_BITS) - 1
_HEXAMERS_PER_LOAD = 9
_CHUNK = 16 * _HEXAMERS_PER_LOAD
_START, _END, _PEAK, _GAIN = range(4)


@kernel
def _note_peak(candidates: Array, depth: int, end: int, climb: int, height: int) -> int:
    """Record a climb above the threshold. It ousts the earlier candidates that peak no higher."""
    start = end - 3 * (climb & _CODONS)
    while depth and candidates[depth - 1, _PEAK] <= height:
        depth -= 1
    if depth and candidates[depth - 1, _START] == start:
        return depth
    candidates[depth, _START], candidates[depth, _END] = start, end
    candidates[depth, _PEAK], candidates[depth, _GAIN] = height, climb >> _CODON_BITS
    return depth + 1


@inline
def _step(score: int) -> int:
    return (score << _CODON_BITS) + 1


@kernel
def _scan_frame(
    words: Array, first: int, last: int, scores: Array, threshold: int, candidates: Array, depths: Array
) -> Array:
    """Fill `candidates` for both strands of the frame whose hexamers start at first, first + 3, ... last."""
    limit = (threshold + 1) << _CODON_BITS
    # The first hexamer of a strand only sets the origin. For the reverse strand that is the last one here.
    forward = forward_height = forward_depth = reverse_depth = 0
    reverse_height = i64(scores[window(words, first) >> u64(52), 1])
    reverse = max(_step(reverse_height), 0)
    if reverse >= limit and first < last:
        reverse_depth = _note_peak(candidates[1], 0, first + 3, reverse, reverse_height)
    for chunk in range(first + 3, last + 1, 3 * _CHUNK):
        if max(forward_depth, reverse_depth) + _CHUNK > candidates.shape[1]:
            candidates = np.concatenate((candidates, candidates), axis=1)
        forward_candidates, reverse_candidates = candidates[0], candidates[1]
        for load in range(chunk, min(chunk + 3 * _CHUNK, last + 1), 3 * _HEXAMERS_PER_LOAD):
            bases = window(words, load)
            if load + 3 * _HEXAMERS_PER_LOAD <= last:
                # Most loads stay below the threshold, which a loop without branches shows.
                ahead, behind, ahead_sum, behind_sum, top = forward, reverse, 0, 0, 0
                for step in range(_HEXAMERS_PER_LOAD):
                    hexamer = (bases >> u64(52 - 6 * step)) & u64(4095)
                    ahead_sum += scores[hexamer, 0]
                    behind_sum += scores[hexamer, 1]
                    ahead = max(ahead + _step(scores[hexamer, 0]), 0)
                    behind = max(behind + _step(scores[hexamer, 1]), 0)
                    top = max(top, max(ahead, behind))
                if top < limit:
                    forward, reverse = ahead, behind
                    forward_height += ahead_sum
                    reverse_height += behind_sum
                    continue
            for position in range(load, min(load + 3 * _HEXAMERS_PER_LOAD, last + 1), 3):
                hexamer = (bases >> u64(52 - 2 * (position - load))) & u64(4095)
                forward_height += scores[hexamer, 0]
                reverse_height += scores[hexamer, 1]
                forward = max(forward + _step(scores[hexamer, 0]), 0)
                reverse = max(reverse + _step(scores[hexamer, 1]), 0)
                if forward >= limit:
                    forward_depth = _note_peak(forward_candidates, forward_depth, position + 3, forward, forward_height)
                if reverse >= limit and position < last:
                    reverse_depth = _note_peak(reverse_candidates, reverse_depth, position + 3, reverse, reverse_height)
    depths[0], depths[1] = forward_depth, reverse_depth
    return candidates


@kernel
def _scan(words: Array, starts: Array, stretches: Array, first_stretch: Array, scores: Array, threshold: int) -> Array:
    found, count = np.empty((1024, 5), np.int64), 0
    candidates, depths = np.empty((2, 4 * _CHUNK, 4), np.int64), np.zeros(2, np.int64)
    for record in range(len(starts) - 1):
        for stretch in range(first_stretch[record], first_stretch[record + 1]):
            start, end = stretches[stretch, 0], stretches[stretch, 1]
            for first in range(start, min(start + 3, end - 8)):
                last = first + (end - 6 - first) // 3 * 3
                candidates = _scan_frame(words, first, last, scores, threshold, candidates, depths)
                while count + depths[0] + depths[1] > len(found):
                    found = np.concatenate((found, found))
                for strand in range(2):
                    for i in range(depths[strand]):
                        # Positions are hexamer midpoints; the reverse strand's origin lies one codon further on.
                        origin = starts[record] - 3 * strand
                        found[count, 0], found[count, 4] = record, strand
                        found[count, 1] = candidates[strand, i, _START] - origin
                        found[count, 2] = candidates[strand, i, _END] - origin
                        found[count, 3] = candidates[strand, i, _GAIN]
                        count += 1
    return found[:count]


def coding_segments(shard: Shard, table: Array, threshold: float) -> Array:
    """SEGMENT rows, with zero-based starts and exclusive ends. No segment crosses an ambiguous base."""
    millibits = np.round(1000 * table).astype(np.int32)
    scores = np.column_stack([millibits, millibits[reverse_complements(6)]])
    found = _scan(shard.words, shard.starts, shard.stretches, shard.first_stretch, scores, round(1000 * threshold))
    return found.view(SEGMENT).ravel()


def coding_bases(segments: Array, records: int) -> Array:
    """Summed over the six frames without merging, so it may exceed a record's length."""
    return np.bincount(segments["record"], segments["end"] - segments["start"], records).astype(np.int64)
