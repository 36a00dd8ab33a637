"""Requests with speeds."""

from pathlib import Path
from typing import Any

import pandas as pd

from roadstate.errors import RoadstateError
from roadstate.operations.requests.timed import TimeRequests

SPEED_COLUMNS = ("site", "speed_mph", "speed_kmh", "free_flow_mph", "free_flow_kmh")


class CongestionRequests(TimeRequests):
    """A row for each site and time, or a column for each of the model's sites."""

    def columns(self) -> dict[str, bool]:
        return {"time": True} | {name: False for name in (*SPEED_COLUMNS, *self.model.task.sites) if name != "time"}

    def read(self, request: pd.DataFrame, folder: Path) -> Any:
        sites = self.model.task.sites
        if not set(request) & {"speed_mph", "speed_kmh", *sites}:
            raise RoadstateError(
                "The request has no speeds. Give `site` and `speed_mph` or `speed_kmh`, or a column for each of "
                f"the model's sites, such as {sites[0]!r}."
            )
        return super().read(request, folder)
