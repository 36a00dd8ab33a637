"""Label a table by rule, with no model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from roadstate.api.inputs import read_data
from roadstate.data.grid_columns import named, site_and_time
from roadstate.data.types import SURFACE_CLASSES, SeriesSet
from roadstate.errors import RoadstateError
from roadstate.tasks.congestion.task import CongestionTask

if TYPE_CHECKING:
    import pandas as pd

    from roadstate.api.inputs import DataSource


@dataclass(frozen=True)
class Labelled:
    """What `label` made."""

    rows: pl.DataFrame
    notes: tuple[str, ...]
    """The rules that applied."""

    def table(self) -> pl.DataFrame:
        """`site, time, speed_mph, label` for every site and step. A missing reading has no label."""
        return self.rows

    def to_pandas(self) -> "pd.DataFrame":
        """`table`, for pandas."""
        return self.rows.to_pandas()


def label(data: "DataSource", **options: Any) -> Labelled:
    """The level of service of each speed. For road weather, the class of each surface state, and no speed."""
    table = read_data(data, options)
    if isinstance(table, SeriesSet):
        raise RoadstateError(f"{table.about.name} holds series, which no rule labels. Give speeds by site and time.")
    columns = site_and_time(table, np.arange(len(table.times) * len(table.sites), dtype=np.int32))
    if table.task != "congestion":
        return Labelled(
            pl.DataFrame(columns | {"label": named(SURFACE_CLASSES, table.state.ravel())}), table.about.notes
        )
    labels = CongestionTask.label(table)
    columns["speed_mph"] = pl.Series(table.speed_mph.ravel(), nan_to_null=True)
    columns["label"] = named(labels.classes, labels.codes.ravel())
    return Labelled(pl.DataFrame(columns), table.about.notes + labels.notes)
