from typing import Literal

from pydantic import Field

from cosift.core.params import File, MemoryParams, Params


class CoverageParams(MemoryParams):
    coverage_k: int = Field(31, ge=15, le=64, description="k of the k-mers behind coverage and overlaps.")
    coverage_sampling: Literal["auto", "exact", "1/4", "1/16", "1/64", "1/256"] = Field(
        "auto", description="Share of k-mers counted. auto takes 1/64, and more of small inputs or short reads."
    )


class AgainstParams(Params):
    coverage_against: tuple[File, ...] = Field(
        (), description="Report how often each sequence's k-mers occur in these files, not in the input."
    )
