"""Choosing sequences of a finished run. Light, since the command line takes its options from here."""

import logging
import math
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


class Selection(Params):
    """A sequence is selected if it meets every criterion given. Ranges include both ends."""

    component: Names = Field((), description="Component name, role (such as host), kind or taxon; may be repeated.")
    x: Range | None = Field(None, description="Region of the map, as LOW:HIGH.")
    y: Range | None = Field(None, description="Region of the map, as LOW:HIGH.")
    coverage: Range | None = Field(None, description="Range of the coverage column, such as 20:80 or 100:.")
    confidence: Range | None = Field(None, description="Range of the confidence, such as 0.9:.")
    ids: File | None = Field(None, description="File of ids, one to a line.")
    invert: bool = Field(False, description="Take the sequences that the other options leave out.")

    def apply(self, run: "Run") -> "Array":
        import numpy as np
        import pyarrow as pa
        import pyarrow.compute as pc

        from cosift.core.tables import read_keyed_table

        selected = np.ones(run.summary.sequences, bool)
        if self.component:
            names = pa.array(run.component_names(self.component))
            selected &= pc.is_in(run.table(["component"])["component"], names).to_numpy()
        for column in ("x", "y", "coverage", "confidence"):
            if bounds := getattr(self, column):
                values = run.table([column])[column].to_numpy()
                # In the column's own precision, or a bound copied from an export could miss its row.
                low, high = np.array(bounds, values.dtype)
                selected &= (values >= low) & (values <= high)
        if self.ids:
            table = read_keyed_table(self.ids, run.table(["id"])["id"])
            selected &= np.bincount(table.positions, minlength=len(selected)) > 0
            for warning in table.warnings:
                logging.getLogger("cosift").warning("%s", warning)
        return ~selected if self.invert else selected
