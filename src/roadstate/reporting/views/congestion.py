"""Views of a table of speeds."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from roadstate.data.readers.headers import UNIT_NAMES
from roadstate.data.routes import Route, positions
from roadstate.data.types import TimeTable
from roadstate.reporting.views.timed import TimeViews


class CongestionViews(TimeViews):
    """Speeds are shown in the data's own unit."""

    title = "Congestion"
    trouble = "congested"
    value_title = "Speeds, in mph"
    value_name = "speeds"
    value_unit = "mph"
    value_digits = 0

    def units(self, data: TimeTable) -> str:
        unit = data.about.options.get("unit", "mph")
        assumed = " (assumed)" if data.about.options.get("unit_from") == "rule" else ""
        converted = "" if unit == "mph" else ", converted to mph"
        return UNIT_NAMES[unit] + assumed + converted

    def checked_routes(self, routes: tuple[Route, ...], data: TimeTable) -> tuple[Route, ...]:
        positions(routes, data.sites)
        return routes

    def bottlenecks(self, folder: Path, task: Any, data: TimeTable, routes: Sequence[Route]) -> dict[str, Any]:
        from roadstate.reporting.bottlenecks import bottlenecks

        return bottlenecks(folder, task, data, routes)
