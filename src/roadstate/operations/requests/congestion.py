"""Requests with speeds."""

from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from roadstate.errors import RoadstateError
from roadstate.operations.requests.timed import TimeRequests

SPEED_COLUMNS = ("site", "speed_mph", "speed_kmh", "free_flow_mph", "free_flow_kmh")


class CongestionRequests(TimeRequests):
    """A row for each site and time, or a column for each of the model's sites."""

    def columns(self) -> dict[str, bool]:
        return {"time": True} | {name: False for name in (*SPEED_COLUMNS, *self.model.task.sites) if name != "time"}

    def answer_columns(self, example: dict[str, Any]) -> dict[str, Any]:
        """Speeds are answered in the request's own unit."""
        speeds = [name.rpartition("_")[0] for name in example if name.startswith("speed_")]
        return example | {f"{name}_{unit}": pl.Float32 for unit in ("mph", "kmh") for name in speeds}

    def read(self, request: pd.DataFrame, folder: Path) -> Any:
        sites = self.model.task.sites
        if not set(request) & {"speed_mph", "speed_kmh", *sites}:
            raise RoadstateError(
                "The request has no speeds. Give `site` and `speed_mph` or `speed_kmh`, or a column for each of "
                f"the model's sites, such as {sites[0]!r}."
            )
        return super().read(request, folder)
