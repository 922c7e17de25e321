"""Choosing sequences of a finished run. Light, since the command line takes its options from here."""

import logging
import math
import re
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from cosift.core.params import File, Params

if TYPE_CHECKING:
    from cosift.api.results import Run
    from cosift.core.arrays import Array


def _range(value: Any) -> Any:
    if isinstance(value, str):
        if value.count(":") != 1:
            raise ValueError("expected LOW:HIGH, where either may be left out")
        value = [bound.strip() or None for bound in value.split(":")]
    low, high = (
        default if bound is None else float(bound) for bound, default in zip(value, (-math.inf, math.inf), strict=True)
    )
    if not low <= high:
        raise ValueError("the lower bound is above the upper")
    return low, high


Bound = Annotated[float, Field(allow_inf_nan=True)]
Range = Annotated[tuple[Bound, Bound], BeforeValidator(_range)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


def within(values: "Array", low: float, high: float) -> "Array":
    """Both ends are included, and a missing value is in no range."""
    import numpy as np

    # numpy compares Python's floats in the column's own precision, so a bound copied from an export finds its row.
    with np.errstate(over="ignore"):
        return (values >= low) & (values <= high)


class Selection(Params):
    """A sequence is selected if it meets every criterion given. Ranges include both ends."""

    component: Names = Field((), description="Component name, role (such as host), kind or taxon; may be repeated.")
    taxon: Names = Field((), description="Taxon at any rank of the sequence's own lineage; may be repeated.")
    selection: str | None = Field(None, min_length=1, description="Name of a selection saved in the explorer.")
    x: Range | None = Field(None, description="Region of the map, as LOW:HIGH.")
    y: Range | None = Field(None, description="Region of the map, as LOW:HIGH.")
    coverage: Range | None = Field(None, description="Range of the coverage column, such as 20:80 or 100:.")
    confidence: Range | None = Field(None, description="Range of the confidence, such as 0.9:.")
    length: Range | None = Field(None, description="Range of the length in bases, such as 5000:.")
    gc: Range | None = Field(None, description="Range of the GC fraction, such as 0.3:0.4.")
    coding_density: Range | None = Field(None, description="Range of the coding density.")
    ids: File | None = Field(None, description="File of ids, one to a line.")
    invert: bool = Field(False, description="Take the sequences that the other options leave out.")

    def apply(self, run: "Run") -> "Array":
        import numpy as np
        import pyarrow as pa
        import pyarrow.compute as pc

        from cosift.api.saved import load_selection
        from cosift.core.tables import read_keyed_table

        selected = np.ones(run.summary.sequences, bool)
        if self.component:
            names = pa.array(run.component_names(self.component))
            selected &= pc.is_in(run.table(["component"])["component"], names).to_numpy()
        if self.taxon:
            ranks = "|".join(re.escape(name.strip()) for name in self.taxon)
            matches = pc.match_substring_regex(run.table(["taxon"])["taxon"], f"(^|;)({ranks})(;|$)", ignore_case=True)
            selected &= matches.fill_null(False).to_numpy()
        if self.selection:
            selected &= load_selection(run, self.selection)
        for column in ("x", "y", "coverage", "confidence", "length", "gc", "coding_density"):
            if bounds := getattr(self, column):
                selected &= within(run.table([column])[column].to_numpy(), *bounds)
        if self.ids:
            table = read_keyed_table(self.ids, run.table(["id"])["id"])
            selected &= np.bincount(table.positions, minlength=len(selected)) > 0
            for warning in table.warnings:
                logging.getLogger("cosift").warning("%s", warning)
        return ~selected if self.invert else selected
