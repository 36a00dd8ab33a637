"""Requests with a reading in each row."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from roadstate.api.inputs import read_data
from roadstate.data.grid_columns import named, site_and_time
from roadstate.data.types import TimeTable
from roadstate.operations.requests.base import Requests

EXAMPLE_SITES = 2


class TimeRequests(Requests):
    """They are read as a file with the same rows would be."""

    def example_columns(self, data: TimeTable, index: np.ndarray) -> dict[str, Any]:
        """The readings of these cells, by channel."""
        numbers = {name: values.ravel()[index] for name, values in data.numbers.items()}
        return numbers | {name: named(one.names, one.codes.ravel()[index]) for name, one in data.categories.items()}

    def read(self, request: pd.DataFrame, folder: Path) -> Any:
        return read_data(request.reset_index(drop=True), {}, self.model)

    def example(self, data: TimeTable) -> pd.DataFrame:
        """The last window of readings at two sites."""
        sites = np.argsort(-data.present.sum(axis=0), kind="stable")[:EXAMPLE_SITES]
        steps = np.flatnonzero(data.present[:, sites].any(axis=1))[-self.model.settings.window :]
        index = data.grid.cells(steps[:, None], sites).ravel()
        index = index[data.present.ravel()[index]]
        table = pl.DataFrame(site_and_time(data, index) | self.example_columns(data, index)).fill_nan(None)
        table = table.with_columns(pl.col(pl.Datetime).dt.strftime("%Y-%m-%d %H:%M:%S"))
        return pd.DataFrame(table.select(name for name in self.columns() if name in table).to_dicts())
