"""From k-mer counts to depth in bases, and to genome size."""

import numpy as np

from cosift.core.arrays import Array, weighted_quantile

_PLATEAU_EXCESS = 0.35
_TYPICAL_ERRORS = 0.07
_FEWEST_OVERLAPPED = 10
_THIN, _THINNEST = 5, 0.1


def error_free_share(profiles: Array) -> float:
    """Of the sample's k-mers. Errors show only where depth is high, so a thin sample gets HiFi's usual figure."""
    errors = profiles["errors"][(profiles["median"] >= 8) & (profiles["floor"] > 0.3 * profiles["median"])]
    return 1 - (float(np.mean(errors)) if len(errors) >= 50 else _TYPICAL_ERRORS)


def depth_in_bases(count: Array, error_free: float) -> Array:
    """`count` is a mean plateau. It includes the read itself, and lies a little above the mean along the read."""
    others = np.maximum(count - 1, 0)
    return np.maximum(others - _PLATEAU_EXCESS * np.sqrt(others), 0) / error_free


def coverage_and_size(bases: Array, counts: Array, profiles: Array, error_free: float) -> tuple[float, int] | None:
    """Of a genome, from its groups' bases and mean plateaus, and its reads' profiles. None where it cannot be told."""
    depths = depth_in_bases(counts, error_free)
    typical = weighted_quantile(depths, bases, 0.5)
    if typical < _THIN:
        # Groups then differ by chance, not by copy number. A k-mer is seen again only if both reads have it right.
        usual = profiles[profiles["mean"] < 3 * typical + 5]
        typical = float((usual["mean"] - 1) @ usual["samples"] / max(usual["samples"].sum(), 1)) / error_free**2
        depths = np.full(len(depths), typical)
    if (profiles["plateau"] > 1).sum() < _FEWEST_OVERLAPPED or typical < _THINNEST:
        return None
    # Deeper groups are collapsed repeats, which count in full. Those at half depth are present once, not twice.
    size = float((bases / np.clip(depths, typical / 2, typical)).sum())
    return float(bases.sum()) / size, round(size)
