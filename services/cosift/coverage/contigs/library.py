"""What one library's alignments say about the contigs."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cosift.core.arrays import Array
from cosift.coverage.contigs import alignments as flags
from cosift.coverage.contigs.links import LinkCounter

_NEAREST_END = 1000
_SPLIT_READ_CLIP = 200


@dataclass(frozen=True)
class Library:
    """`links` counts the fragments that touch two contigs; `end_links` only those that could span a gap."""

    bases: Array
    fragments: Array
    links: sparse.csr_array
    end_links: sparse.csr_array


def summarise_library(batches: Iterable[Array], lengths: Array) -> Library:
    """A fragment counts once: a single or merged read in full, and each mate by half on its own contig."""
    bases, fragments = np.zeros((2, len(lengths)))
    links, end_links = LinkCounter(len(lengths)), LinkCounter(len(lengths))
    parts, reach = [np.empty(0, flags.ALIGNMENT)[["name_hash", "contig"]].astype("u8,i4")], 0.0
    for batch in batches:
        unusable = flags.UNMAPPED | flags.SECONDARY | flags.FAILED | flags.DUPLICATE
        batch = batch[(batch["flag"] & unusable == 0) & (batch["contig"] >= 0)]
        is_paired, is_primary = batch["flag"] & flags.PAIRED > 0, batch["flag"] & flags.SUPPLEMENTARY == 0
        np.add.at(bases, batch["contig"], batch["matched"].astype(float))
        np.add.at(fragments, batch["contig"], is_primary * np.where(is_paired, 0.5, 1))

        first = batch[is_paired & is_primary & (batch["flag"] & (flags.SECOND_MATE | flags.MATE_UNMAPPED) == 0)]
        inserts = np.abs(first["insert"][(first["contig"] == first["mate"]) & (first["insert"] != 0)])
        if not reach and len(inserts) >= 100:
            reach = 1.5 * float(np.quantile(inserts, 0.9))
        places = (first["contig"], first["position"]), (first["mate"], first["mate_position"])
        at_ends = np.all([np.minimum(at, lengths[row] - at) <= max(reach, _NEAREST_END) for row, at in places], axis=0)
        links.add(first["contig"], first["mate"])
        end_links.add(first["contig"][at_ends], first["mate"][at_ends])
        parts.append(
            batch[~is_paired & (batch["clipped"] >= _SPLIT_READ_CLIP)][["name_hash", "contig"]].astype("u8,i4")
        )
    # The parts of a split long read may be anywhere in the file.
    split = np.unique(np.concatenate(parts))
    same_read = split["f0"][1:] == split["f0"][:-1]
    for counter in (links, end_links):
        counter.add(split["f1"][1:][same_read], split["f1"][:-1][same_read])
    return Library(bases, fragments, links.total(), end_links.total())
