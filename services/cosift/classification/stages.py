from dataclasses import asdict

import numpy as np

from cosift.classification.components import separate
from cosift.classification.describe import describe, describe_gene
from cosift.classification.evidence import Evidence
from cosift.classification.grouping import SAME_GENOME_IF_SHORT, clouds_of, group_pieces
from cosift.classification.params import VerdictParams
from cosift.classification.pieces import find_pieces
from cosift.classification.space import Parts, Reads, whitening
from cosift.classification.ties import Ties
from cosift.classification.verdict import judge
from cosift.core import arrays
from cosift.core.arrays import Array
from cosift.core.genes import Gene
from cosift.core.graph import Graph
from cosift.core.params import Params
from cosift.core.results import UNASSIGNED, Component, SsuGene
from cosift.core.sample import ids_of
from cosift.core.stage import Task

_TANDEM_BELOW = 0.5


def _reads(task: Task) -> Reads:
    composition = task["composition"]
    complexity = composition.array("complexity")
    return Reads(
        tetramers=composition.array("tetramers"),
        to_space=whitening(composition.array("contrasts")),
        length=np.where(np.isnan(complexity), 0, task["catalogue"].array("length")),
        depth=np.maximum(task["coverage"].array("profile")["plateau"], 1),
        is_tandem=complexity < _TANDEM_BELOW,
    )


def _ties(task: Task, piece_of: Array) -> Ties:
    return Ties.between(piece_of, Graph.open(task["overlaps"].part()), task["overlaps"].array("relative"))


def form_groups(task: Task, _: Params) -> None:
    reads = _reads(task)
    locus_of, piece_of = find_pieces(Graph.open(task["overlaps"].part()), reads.depth, task.out)
    task.progress(0.4)
    pieces = reads.summarise(piece_of)
    group_of = group_pieces(reads, piece_of, pieces, _ties(task, piece_of))
    task.save(locus_of=locus_of, piece_of=piece_of, group_of=group_of)
    task.save(**{f"piece_{name}": values for name, values in asdict(pieces).items()})
    clouds = clouds_of(reads, piece_of, pieces, group_of)
    long = sorted(clouds, key=lambda cloud: -cloud.span)[:10]
    is_distinct = [
        reads.is_tandem[rows].mean() < 0.5
        and all(other.distance(cloud.as_part())[0] > SAME_GENOME_IF_SHORT for other in long if other.span > cloud.span)
        for cloud, rows in zip(clouds, arrays.members_of(group_of[piece_of], len(clouds)), strict=True)
    ]
    span, depth = np.array([cloud.span for cloud in clouds]), np.array([cloud.depth for cloud in clouds])
    task.save(span=span, depth=depth, is_distinct=np.array(is_distinct))


def _write_genes(task: Task, name: str, genes: list[Gene], described: list[SsuGene]) -> None:
    if genes:
        task.published(f"ssu/{name}.fasta").write_text(
            "".join(
                f">{about.sequence_id}:{about.start}-{about.end}({about.strand}) {about.origin}"
                f"{' ' + about.taxon if about.taxon else ''}\n{gene.sequence}\n"
                for gene, about in zip(genes, described, strict=True)
            )
        )


def form_components(task: Task, _: Params) -> None:
    groups, ids = task["groups"], ids_of(task)
    genes = [Gene(**gene) for gene in task["ssu"].facts["genes"]]
    evidence = Evidence(
        reads=_reads(task),
        profiles=task["coverage"].array("profile"),
        gc=np.nan_to_num(task["composition"].array("gc")),
        coding_density=np.nan_to_num(task["coding"].column("coding_density")),
        is_chimeric=task["overlaps"].array("chimeric"),
        relative=task["overlaps"].array("relative"),
        relative_bases=task["overlaps"].array("relative_bases"),
        locus_of=groups.array("locus_of"),
        piece_of=groups.array("piece_of"),
        group_of=groups.array("group_of"),
        pieces=Parts(*(groups.array(f"piece_{name}") for name in ("mean", "span", "depth"))),
        ties=_ties(task, groups.array("piece_of")),
        genes=genes,
    )
    drafts, component_of, confidence = separate(evidence)
    components = []
    for draft in drafts:
        described = [describe_gene(gene, ids[gene.row].as_py(), draft.kind) for gene in draft.genes]
        _write_genes(task, draft.name, draft.genes, described)
        components.append(describe(draft, described, evidence).model_dump())
    strays = [gene for gene in genes if all(gene not in draft.genes for draft in drafts)]
    described = [describe_gene(gene, ids[gene.row].as_py(), "unknown") for gene in strays]
    _write_genes(task, UNASSIGNED, strays, described)
    task.save(component_of=component_of, confidence=confidence.astype(np.float32))
    task.save_facts(components=components, unassigned_ssu_genes=[gene.model_dump() for gene in described])


def give_verdict(task: Task, params: VerdictParams) -> None:
    components = [Component(**component) for component in task["components"].facts["components"]]
    verdict = judge(components, task["catalogue"].facts["bases"], params.host, params.target)
    task.save_facts(verdict=verdict.model_dump(), components=[component.model_dump() for component in components])
