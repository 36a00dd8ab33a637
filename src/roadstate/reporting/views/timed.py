"""Views of a time table."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from roadstate.data.grid_columns import time_text
from roadstate.data.readers.headers import UNIT_NAMES
from roadstate.data.types import TimeTable
from roadstate.errors import some
from roadstate.reporting.views.base import Views
from roadstate.reporting.words import duration
from roadstate.tasks.answers import Quantity

if TYPE_CHECKING:
    from roadstate.evaluation.comparisons import Comparison
    from roadstate.evaluation.predictions import Predictions
    from roadstate.evaluation.scoring import Scored


UNITS = UNIT_NAMES | {"c": "°C"}


def _gaps(data: TimeTable) -> str:
    read = data.present
    if not (missing := read.size - np.count_nonzero(read)):
        return "none"
    longest = max(int(np.diff(np.flatnonzero(np.r_[True, column, True])).max()) - 1 for column in read.T)
    return (
        f"{missing:,} of {read.size:,} grid points have no reading ({missing / read.size:.2%}); "
        f"a site's longest gap is {duration(longest * data.step_s)}"
    )


class TimeViews(Views):
    """The page is a map, the lists and the sites."""

    title: ClassVar[str]
    value_digits: ClassVar[int] = 1

    def units(self, data: TimeTable) -> str:
        """How the data's units were taken."""
        return ""

    def measured_class(self, data: TimeTable, cell: int, fitted_class: str) -> str:
        """The class that was measured at a cell."""
        return fitted_class

    def amount(self, quantity: Quantity, value: float, *interval: float) -> str:
        """A value in the data's unit. The ends of any interval follow it."""
        texts = [f"{number * quantity.scale:z.{self.value_digits}f}".replace("-", "−") for number in (value, *interval)]
        text = f"{texts[0]} {UNITS.get(quantity.unit, quantity.unit)}".strip()
        return f"{text} ({' to '.join(texts[1:])})" if interval else text

    def facts(self, data: TimeTable) -> dict[str, str]:
        steps = data.grid.steps
        placed = sum(None not in (site.latitude, site.longitude) for site in data.sites)
        return {
            "Units": self.units(data),
            "Span": f"{time_text(data, 0)} to {time_text(data, -1)} ({duration(steps * data.step_s)})",
            "Step": f"{duration(data.step_s)}, {steps:,} in all",
            "Sites": f"{len(data.sites):,}, {placed:,} with coordinates: {some((site.id for site in data.sites), 5)}",
            "Gaps": _gaps(data),
        }

    def extent(self, data: TimeTable, index: np.ndarray) -> dict[str, str]:
        span = data.grid.span(index)
        return {"from": time_text(data, span.start), "to": time_text(data, span.stop - 1)}

    def places(self, folder: Path, scored: "Scored", against: "Comparison") -> dict[str, Any]:
        from roadstate.reporting.places import error_places

        return error_places(folder, scored, against)

    def page(self, predictions: "Predictions", false_alarm_rate: float) -> tuple[str, dict[str, Any]]:
        from roadstate.reporting.roads_page import roads_content

        return "roads.html", roads_content(predictions.latest(), self, false_alarm_rate)
