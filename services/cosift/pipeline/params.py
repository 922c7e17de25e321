"""All options of a run."""

from cosift.classification.params import VerdictParams
from cosift.coding.params import CodingParams
from cosift.core.params import InputParams, LabelParams, MapInputParams
from cosift.counting.params import CountingParams
from cosift.coverage.params import AgainstParams, CoverageParams
from cosift.embedding.params import PeakParams, VaeParams
from cosift.report.params import ReportParams
from cosift.taxonomy.params import SsuReferenceParams


class RunParams(
    ReportParams,
    LabelParams,
    PeakParams,
    MapInputParams,
    VaeParams,
    CodingParams,
    AgainstParams,
    CoverageParams,
    CountingParams,
    SsuReferenceParams,
    VerdictParams,
    InputParams,
):
    """pydantic lists fields from the last base to the first."""
