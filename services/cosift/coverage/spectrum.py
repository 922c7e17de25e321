"""The k-mer spectrum: how many distinct k-mers occur how often."""

import numpy as np

from cosift.core.arrays import Array

# HiFi reads at 2x or more stay below a third. Reads with 2% errors reach a half at any depth.
_NOISY_SHARE = 0.45


def merge_spectra(rows: Array, sample_bits: int) -> Array:
    """Sum rows of (count, distinct k-mers) by count, and scale the sample up to all k-mers."""
    counts, which = np.unique(rows[:, 0], return_inverse=True)
    return np.column_stack([counts, np.bincount(which, rows[:, 1]).astype(np.int64) << sample_bits])


def noise_warnings(spectrum: Array, k: int) -> list[str]:
    occurrences = spectrum[:, 0] * spectrum[:, 1]
    share = occurrences[spectrum[:, 0] == 1].sum() / max(occurrences.sum(), 1)
    if share < _NOISY_SHARE:
        return []
    return [
        f"{share:.0%} of the {k}-mers occur only once. Either the reads are too noisy for k-mer coverage, as "
        "uncorrected ONT and CLR reads are, or most of the sample is sequenced to under 1x. "
        "Coverage and overlaps say little here."
    ]
