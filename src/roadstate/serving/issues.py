"""The forecast that was issued at one time, with its baselines, and how it is kept. S sites, H horizons."""

import io
import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from roadstate.serving.store import Store

KEYS = ("site", "time", "horizon_min", "valid_time")
CODE, VALUE, LOW, HIGH, RISK = "_code", "_value", "_low", "_high", "_risk"
"""A model that is a fixed rule, such as persistence, has no risk to show."""
WARNED, REASON = "_warned", "_reason"
BASELINES = ("persistence", "usual")
"""Each has the columns `_NAME_code` and `_NAME_value`."""


@dataclass(frozen=True)
class Issue:
    """The table of `predict --latest`, H rows for each site in turn.

    The service's own columns begin with an underscore. Their values are in mph or °C, whatever the table's unit.
    """

    time: int
    model: str
    horizons_min: tuple[int, ...]
    rows: pl.DataFrame

    @cached_property
    def table(self) -> pl.DataFrame:
        """Without the service's own columns."""
        return self.rows.select(pl.exclude("^_.*$"))

    @property
    def stale_table(self) -> pl.DataFrame:
        """The table once the feed has fallen silent: as for any stale site, it has no answer."""
        answers = [name for name in self.table.columns if name not in (*KEYS, "status")]
        blanks = (pl.lit(None, self.table.schema[name]).alias(name) for name in answers)
        return self.table.with_columns(*blanks, status=pl.lit("stale"))

    def grid(self, column: str) -> np.ndarray:
        """[S, H]"""
        return self.rows[column].to_numpy().reshape(-1, len(self.horizons_min))


def keep_issue(store: Store, issue: Issue) -> None:
    """It takes the place of an earlier one for the same time, which had fewer of that step's readings.

    Shares are kept to three decimals and other numbers to one, which makes a third of the bytes.
    """
    floats = [name for name, dtype in issue.rows.schema.items() if dtype.is_float()]
    shares = [name for name in floats if name.startswith("p_") or name in ("risk", RISK)]
    rounded = issue.rows.with_columns(pl.col(name).round(3 if name in shares else 1) for name in floats)
    plain = rounded.with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String))
    stream = io.BytesIO()
    pq.write_table(plain.to_arrow(), stream, compression="zstd", write_statistics=False, store_schema=False)
    horizons = json.dumps(issue.horizons_min)
    store.write("REPLACE INTO forecasts VALUES (?, ?, ?, ?)", issue.time, issue.model, horizons, stream.getvalue())


def load_issue(store: Store, time: int) -> Issue | None:
    """The forecast that was issued at a time, if any was."""
    for model, horizons, parquet in store.rows("SELECT model, horizons, parquet FROM forecasts WHERE time = ?", time):
        return Issue(time, model, tuple(json.loads(horizons)), pl.read_parquet(parquet))
    return None
