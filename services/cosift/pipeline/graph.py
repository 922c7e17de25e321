"""The stage graph: every runner takes it from here."""

from functools import partial

from cosift.classification.params import VerdictParams
from cosift.coding.params import CodingParams
from cosift.core.params import InputParams, LabelParams, MapInputParams, Params
from cosift.core.stage import Stage
from cosift.counting.params import CountingParams
from cosift.coverage.params import AgainstParams, CoverageParams
from cosift.embedding.params import MapParams, PeakParams, VaeParams
from cosift.pipeline.params import RunParams
from cosift.report.params import ReportParams
from cosift.taxonomy.params import SsuReferenceParams

SERVICES = ("counting", "coverage", "coding", "taxonomy", "classification", "embedding")
_EACH_SHARD = ("catalogue", "shards")


def _stage(
    service: str,
    name: str,
    function: str,
    inputs: str = "",
    params: type[Params] = Params,
    per: tuple[str, str] | None = None,
    scratch: bool = False,
) -> Stage:
    """`function` is in the service's `stages` module unless it names another; `inputs` is a list of words."""
    path = f"cosift.{function}" if ":" in function else f"cosift.{service}.stages:{function}"
    return Stage(name, service, path, params, tuple(inputs.split()), per, scratch)


counting, coverage, coding, taxonomy, classification, embedding = (partial(_stage, service) for service in SERVICES)


def _intake(params: RunParams) -> list[Stage]:
    """All that reads the user's files comes first, so that a fault in one shows before the long work."""
    stages = [coding("hexamers", "load_table", "", CodingParams, scratch=True)]
    if params.ssu_reference:
        stages.append(taxonomy("ssu_reference", "ingest_reference", "", SsuReferenceParams, scratch=True))
    stages += [
        counting("shards", "core.sample:ingest_sample", "", InputParams, scratch=True),
        counting("catalogue", "core.sample:catalogue_sample", "shards"),
        counting("labels", "core.annotations:read_labels", "catalogue", LabelParams),
        counting("map_inputs", "core.annotations:read_map_inputs", "catalogue", MapInputParams),
    ]
    if params.coverage_against:
        stages.append(counting("other_shards", "coverage.stages:ingest_other_set", "", AgainstParams, scratch=True))
    return stages


def _coverage(params: RunParams) -> list[Stage]:
    stages = [
        coverage("sampling", "plan_sampling", "catalogue", CoverageParams),
        coverage("kmers", "sample_shard", "catalogue shards sampling", per=_EACH_SHARD, scratch=True),
    ]
    counted = "kmers sampling"
    if params.coverage_against:
        per = ("other_shards", "shards")
        stages.append(coverage("other_kmers", "sample_other_shard", "other_shards sampling", per=per, scratch=True))
        counted += " other_kmers"
    tallied = "catalogue sampling kmers tallies"
    return [
        *stages,
        coverage("tallies", "tally_partition", counted, per=("sampling", "partitions"), scratch=True),
        coverage("profiles", "profile_shard", f"{tallied} shards", AgainstParams, _EACH_SHARD, scratch=True),
        coverage("coverage", "gather_coverage", "sampling tallies profiles"),
        coverage("leaders", "join_leaders", "tallies", scratch=True),
        coverage("matches", "match_shard", f"{tallied} leaders", per=_EACH_SHARD, scratch=True),
        coverage("overlaps", "build_overlap_graph", "catalogue coverage matches"),
    ]


def _map(params: RunParams) -> list[Stage]:
    stages, features = [], "composition map_inputs"
    if params.map == "pooled":
        stages.append(embedding("pooling", "pool_features", "composition coverage overlaps", scratch=True))
        features += " pooling"
    return [
        *stages,
        embedding("model", "load_model", "composition map_inputs", MapParams)
        if params.model
        else embedding("model", "train_model", features, VaeParams),
        embedding("map", "encode_reads", f"{features} model", MapParams),
        embedding("peaks", "sample_peaks", "catalogue shards map", PeakParams),
    ]


def _components(params: RunParams) -> list[Stage]:
    reads = "catalogue composition coverage overlaps"
    return [
        classification("groups", "form_groups", reads),
        taxonomy("ssu_seeds", "derive_seeds", scratch=True),
        taxonomy("ssu_candidates", "prefilter_shard", "catalogue shards ssu_seeds", per=_EACH_SHARD, scratch=True),
        taxonomy("ssu_plan", "plan_searches", "catalogue overlaps groups ssu_candidates"),
        taxonomy("ssu_search", "search_group", "catalogue shards ssu_plan", per=("ssu_plan", "groups")),
        taxonomy(
            "ssu", "gather_genes", "ssu_search" + " ssu_reference" * bool(params.ssu_reference), SsuReferenceParams
        ),
        coding("coding", "scan_shard", "catalogue shards hexamers", CodingParams, _EACH_SHARD),
        *[coding("gff", "write_gff", "catalogue coding")] * params.coding_gff,
        classification("components", "form_components", f"{reads} coding groups ssu"),
        classification("verdict", "give_verdict", "catalogue components", VerdictParams),
    ]


def needed_for(stages: list[Stage], wanted: set[str]) -> list[Stage]:
    """The wanted stages and all that they rest on, in order."""
    needed = set(wanted)
    for stage in reversed(stages):
        if stage.name in needed:
            needed.update(stage.inputs)
    return [stage for stage in stages if stage.name in needed]


def build_graph(params: RunParams) -> list[Stage]:
    """Each stage comes after its inputs, and the longest chain of work comes as early as it can."""
    stages = [
        *_intake(params),
        *_coverage(params),
        counting("counts", "count_shard", "catalogue shards", CountingParams, _EACH_SHARD, scratch=True),
        counting("composition", "gather_composition", "catalogue counts", CountingParams),
        *_map(params),
        *_components(params),
    ]
    columns = "catalogue composition coverage coding map components labels"
    speaking = " ".join(stage.name for stage in stages if not (stage.scratch or stage.per))
    return [
        *stages,
        embedding("table", "pipeline.results:write_table", columns),
        embedding("summary", "pipeline.results:write_summary", speaking, RunParams),
        embedding("report", "report.stages:write_report", f"{columns} model peaks summary", ReportParams),
    ]
