from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from cosift.core.params import Params

Scheme = Literal["quantile", "linear", "log"]
MOST_BINS = 30


def _edges_or_scheme(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.strip().lower() in ("quantile", "linear", "log"):
        return value.strip().lower()
    try:
        return tuple(float(edge) for edge in value.split(","))
    except ValueError:
        raise ValueError("expected quantile, linear, log, or edges such as 5,20,100") from None


def _ascending(value: Any) -> Any:
    if isinstance(value, tuple) and not (0 < len(value) < MOST_BINS and all(a < b for a, b in pairwise(value))):
        raise ValueError(f"expected 1 to {MOST_BINS - 1} edges in ascending order")
    return value


Bins = Annotated[Scheme | tuple[float, ...], BeforeValidator(_edges_or_scheme), AfterValidator(_ascending)]


class ReportParams(Params):
    coverage_bins: Bins = Field("log", description="quantile, linear, log, or edges such as 5,20,100.")
    coding_density_bins: Bins = Field("quantile", description="As --coverage-bins.")
    distinct_kmers_bins: Bins = Field("quantile", description="As --coverage-bins.")
    gc_bins: Bins = Field("quantile", description="As --coverage-bins.")
    bin_count: int = Field(10, ge=1, le=MOST_BINS, description="Number of bins, where edges are not given.")
    plot_size: int = Field(1000, ge=500, le=3000, description="Width of the plots in pixels.")
