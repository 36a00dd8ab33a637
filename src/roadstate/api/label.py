"""Label a table by rule, with no model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from roadstate.api.inputs import read_data, task_for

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
    rows, notes = task_for(table, options).label_table(table)
    return Labelled(rows, table.about.notes + notes)
