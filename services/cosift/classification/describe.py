"""Components as users see them: names, figures and the evidence in plain words."""

import re
from dataclasses import dataclass, field

import numpy as np

from cosift.classification.evidence import Evidence
from cosift.classification.genomes import GENE_POOR, LARGE_GENOME, Genome, Reason
from cosift.core.arrays import Array
from cosift.core.genes import Gene
from cosift.core.results import Component, Insertion, Kind, SsuGene
from cosift.core.wording import bases_in_words, depth_in_words, last_rank

_GENE_NAMES = {
    "bacterial": "a bacterial 16S",
    "archaeal": "an archaeal 16S",
    "eukaryotic": "a eukaryotic 18S",
    "mitochondrial": "a mitochondrial SSU",
    "plastid": "a plastid 16S",
}
_GENE_OF_KIND: dict[Kind, str] = {
    "bacterium": "bacterial",
    "archaeon": "archaeal",
    "eukaryote": "eukaryotic",
    "mitochondrion": "mitochondrial",
    "plastid": "plastid",
}
_MAY_MISS_A_GENE = 4
_LARGER_THAN_A_VIRUS = 2_000_000
_SMALLEST_BACTERIUM = 400_000


@dataclass(eq=False)
class Draft:
    """A component before it has a name: a genome, or one strain of it."""

    genome: Genome
    rows: Array
    genes: list[Gene]
    coverage: float | None = None
    genome_size: int | None = None
    sister: "Draft | None" = None
    has_even_strains: bool = False
    insertions: list[tuple["Draft | None", int]] = field(default_factory=list)
    name: str = ""
    are_contigs: bool = False

    @property
    def kind(self) -> Kind:
        if self.genome.kind != "unknown":
            return self.genome.kind
        size = self.genome_size or 0
        if size >= LARGE_GENOME:
            return "eukaryote"
        if self.are_contigs:
            # Assemblers often lose rRNA genes, so their absence says nothing.
            origins = {gene.origin.removeprefix("cyano") for gene in self.genes} - {"mitochondrial"}
            kinds = [kind for kind, origin in _GENE_OF_KIND.items() if {origin} == origins]
            return kinds[0] if kinds and size >= _SMALLEST_BACTERIUM else "unknown"
        is_thin = self.coverage is not None and self.coverage < _MAY_MISS_A_GENE
        if not is_thin and size >= _LARGER_THAN_A_VIRUS:
            return "eukaryote"
        is_gene_dense = self.genome.founder.coding_density > 2 * GENE_POOR
        return "bacterium" if is_thin and is_gene_dense and size >= _SMALLEST_BACTERIUM else "unknown"


def _names_of(kinds: list[Kind]) -> list[str]:
    """By kind, and numbered in the order given where a kind occurs more than once."""
    return [kind if kinds.count(kind) == 1 else f"{kind}_{kinds[: i + 1].count(kind)}" for i, kind in enumerate(kinds)]


def name_drafts(drafts: list[Draft]) -> None:
    for draft, name in zip(drafts, _names_of([draft.kind for draft in drafts]), strict=True):
        draft.name = name


def rename_by_kind(components: list[Component]) -> None:
    """After kinds have changed. Where components mention each other, the mentions follow."""
    names = dict(zip((c.name for c in components), _names_of([c.kind for c in components]), strict=True))
    mention = re.compile(rf"(?<=resembles )({'|'.join(names)})\b|(?<=this and )({'|'.join(names)})\b")
    for component in components:
        component.name = names[component.name]
        component.evidence = [mention.sub(lambda found: names[found[0]], line) for line in component.evidence]
        for insertion in component.insertions:
            insertion.resembles = names.get(insertion.resembles, insertion.resembles)


def describe_gene(gene: Gene, sequence_id: str, kind: Kind) -> SsuGene:
    """A cyanobacterial gene is a plastid's unless it lies in a bacterium, and then a reference's name would mislead."""
    is_plastid = gene.origin == "cyanobacterial" and kind in ("plastid", "eukaryote")
    origin = "plastid" if is_plastid else "bacterial" if gene.origin == "cyanobacterial" else gene.origin
    lineage = gene.lineage
    if lineage and origin in ("plastid", "mitochondrial"):
        lineage = (
            lineage if any(word in lineage.lower() for word in ("chloroplast", "plastid", "mitochondri")) else None
        )
    elif lineage and (origin == "eukaryotic") != lineage.lower().startswith("eukary"):
        lineage = None
    return SsuGene(
        origin=origin,
        sequence_id=sequence_id,
        start=gene.start + 1,
        end=gene.end,
        strand=gene.strand,
        score=gene.score,
        taxon=lineage,
        reference=gene.reference if lineage else None,
        identity=gene.identity if lineage else None,
    )


def own_genes(genes: list[SsuGene], kind: Kind) -> list[SsuGene]:
    """Those that a genome of this kind has as its own, rather than as insertions."""
    return [gene for gene in genes if gene.origin == _GENE_OF_KIND.get(kind)]


def why_this_kind(draft: Draft, own_genes: list[SsuGene]) -> str:
    density = draft.genome.founder.coding_density
    if own_genes:
        gene = own_genes[0]
        named = f", {gene.identity:.1%} identical to {gene.reference} ({last_rank(gene.taxon)})" if gene.taxon else ""
        small = " A genome this small and deep is an organelle's." if draft.genome.organelle else ""
        return f"It carries {_GENE_NAMES[gene.origin]} rRNA gene{named}.{small}"
    if draft.genome.founder.origin_by_hits == _GENE_OF_KIND.get(draft.kind, ""):
        return "It has no SSU gene of its own; its hits say what it is."
    match draft.kind:
        case "bacterium" | "archaeon" | "eukaryote" if draft.are_contigs and _GENE_OF_KIND[draft.kind] in {
            g.origin for g in draft.genome.genes
        }:
            return f"Its contigs are linked to one with {_GENE_NAMES[_GENE_OF_KIND[draft.kind]]} rRNA gene."
        case "eukaryote" if density < GENE_POOR:
            return f"No 18S gene was found, but it is too gene-poor for a prokaryote (coding density {density:.2f})."
        case "eukaryote" if (draft.genome_size or 0) < LARGE_GENOME and draft.genome.span < LARGE_GENOME:
            return "At this depth a prokaryote's 16S gene would show. None does, and eukaryotes' rDNA often lies apart."
        case "eukaryote":
            return "No 18S gene was found, but it is larger than prokaryotes are."
        case "mitochondrion":
            return "No SSU gene was found, but it is small, deep, gene-poor and unlike the nuclear genome."
        case "bacterium":
            return (
                "Gene-dense and of a bacterium's size, at a depth that can miss the SSU gene. "
                "It could be an archaeon or a compact eukaryote."
            )
        case _ if draft.genome_size is not None and draft.genome_size < _SMALLEST_BACTERIUM:
            return "Small and without an SSU gene: a plasmid, a virus or a fragment of a larger genome."
        case _:
            return "No SSU gene was found, and neither size nor coding density settles what it is."


def _evidence(draft: Draft, own_genes: list[SsuGene], insertions: list[Insertion]) -> list[str]:
    lines = [why_this_kind(draft, own_genes)]
    if draft.coverage is None:
        lines.append("Too few of its reads overlap to tell depth or size; they are grouped by composition alone.")
    elif draft.coverage < _MAY_MISS_A_GENE:
        lines.append(f"At {depth_in_words(draft.coverage)} few reads overlap, so composition holds it together.")
    else:
        lines.append("Its reads overlap in long pieces of like composition and depth.")
    for reason in list(Reason)[1:]:
        if reads := sum(group.reads for group, why in draft.genome.members if why is reason and not draft.sister):
            lines.append(f"It includes {reads:,} reads {reason.words}.")
    if draft.sister:
        lines.append(
            f"There is more than one strain: this and {draft.sister.name} are close relatives at different depths. "
            "Reads from where the two are identical are given to the deeper one."
        )
    if draft.has_even_strains:
        lines.append("There is more than one strain, at depths too similar to separate: many k-mers have half depth.")
    if len(own_genes) > 1 and draft.genome.is_prokaryote:
        lines.append(f"Its {len(own_genes)} SSU genes differ by over 3%, so it may hold more than one species.")
    lines += [
        f"About {bases_in_words(insertion.length)} of it resembles {insertion.resembles}, but reads join that sequence "
        "to this genome: an insertion, not an infection."
        for insertion in insertions
    ]
    return lines


def describe(draft: Draft, genes: list[SsuGene], evidence: Evidence) -> Component:
    """The role is left at cobiont or organelle; the verdict chooses the host."""
    own = own_genes(genes, draft.kind)
    insertions = [
        Insertion(resembles=source.name if source else "a prokaryote", length=bases)
        for source, bases in draft.insertions
    ]
    weights = evidence.reads.length[draft.rows]
    return Component(
        name=draft.name,
        role="organelle" if draft.genome.organelle else "cobiont",
        kind=draft.kind,
        sequences=len(draft.rows),
        bases=int(weights.sum()),
        coverage=None if draft.coverage is None else round(draft.coverage, 2),
        genome_size=draft.genome_size,
        gc=round(float(np.average(evidence.gc[draft.rows], weights=weights)), 4),
        coding_density=round(float(np.average(evidence.coding_density[draft.rows], weights=weights)), 4),
        taxon=next((gene.taxon for gene in own if gene.taxon), None),
        ssu_genes=genes,
        insertions=insertions,
        evidence=_evidence(draft, own, insertions),
    )
