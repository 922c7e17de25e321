"""From hits to one label for each sequence, by SeqDex's rules."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from cosift.core.arrays import Array
from cosift.core.lineages import Labels, Lineage, are_compatible, common_ancestor, consensus
from cosift.taxonomy.homology.hits import Hit
from cosift.taxonomy.params import LabellingParams


def passes_filters(hit: Hit, params: LabellingParams) -> bool:
    if not hit.length:
        return True
    if hit.is_protein:
        return hit.length > params.min_protein_alignment and hit.identity > params.min_protein_identity
    return hit.length > params.min_alignment and hit.identity >= params.min_identity


def _merge(calls: list[tuple[Lineage, float]]) -> tuple[Lineage, float]:
    """Of the nucleotide and the protein label. Where they conflict, only the ranks above the conflict stay."""
    lineages = [lineage for lineage, _ in calls if lineage]
    agree = len(lineages) < 2 or are_compatible(*lineages)
    return max(lineages, key=len, default=()) if agree else common_ancestor(lineages), max(d for _, d in calls)


def label_sequences(
    hits: Sequence[Hit], lineages: Sequence[Lineage], searched_bases: Array, params: LabellingParams
) -> Labels:
    """A label is the deepest lineage that has the TaxonDensity: its share of the distinct hits that pass."""
    by_row: dict[int, dict[Hit, Lineage]] = defaultdict(dict)
    for hit, lineage in zip(hits, lineages, strict=True):
        if lineage and passes_filters(hit, params):
            by_row[hit.row][hit] = lineage
    numbers: dict[Lineage, int] = {}
    label_of = np.full(len(searched_bases), -1, np.int32)
    density, aligned, identity = np.full((3, len(searched_bases)), np.nan, np.float32)
    for row, own in by_row.items():
        sources = [Counter(lineage for hit, lineage in own.items() if hit.is_protein == kind) for kind in (False, True)]
        label, density[row] = _merge([consensus(source, params.taxon_density) for source in sources if source])
        if not label:
            continue
        label_of[row] = numbers.setdefault(label, len(numbers))
        agreeing = [hit for hit, lineage in own.items() if hit.length and are_compatible(lineage, label)]
        if agreeing:
            by_subject = Counter[str]()
            for hit in agreeing:
                # One genome's proteins are many subjects, and each gene has only its best hits.
                by_subject["" if hit.is_protein else hit.subject] += hit.length * (3 if hit.is_protein else 1)
            aligned[row] = min(max(by_subject.values()) / max(searched_bases[row], 1), 1)
            identity[row] = np.average([hit.identity for hit in agreeing], weights=[hit.length for hit in agreeing])
    return Labels(list(numbers), label_of, density, aligned, identity, searched_bases > 0)
