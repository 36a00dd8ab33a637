"""A model's answers for new data, as tables: the predictions and the warnings."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from roadstate.data.grid_columns import named, site_and_time
from roadstate.data.types import Data, SeriesSet, SpeedTable, SurfaceTable
from roadstate.errors import RoadstateError
from roadstate.evaluation.scoring import FALSE_ALARM_RATE
from roadstate.training.calibration import onset_risk
from roadstate.training.model import Model

if TYPE_CHECKING:
    import pandas as pd

STATUSES = ("ok", "short_history", "stale")
OK, SHORT_HISTORY, STALE = range(3)
FRESH_S = {"congestion": 15 * 60, "surface": 60 * 60}
"""A site whose last reading is older than this, at the data's last time, is stale."""


def _has_reading(data: SpeedTable | SurfaceTable) -> np.ndarray:
    return ~np.isnan(data.speed_mph) if isinstance(data, SpeedTable) else data.present


def _recent(marks: np.ndarray, steps: int) -> np.ndarray:
    """[T, S]: how many of each step and the `steps - 1` before it are marked."""
    total = marks.cumsum(axis=0, dtype=np.int32)
    total[steps:] -= total[:-steps].copy()
    return total


def _fresh_steps(data: SpeedTable | SurfaceTable) -> int:
    return FRESH_S[data.task] // data.step_s + 1


def _statuses(data: SpeedTable | SurfaceTable, index: np.ndarray, window: int) -> np.ndarray:
    """History is short until a site's record is a window long, and while over half of the window is missing."""
    seen = _has_reading(data)
    step, site = np.divmod(index, len(data.sites))
    short = (step - seen.argmax(axis=0)[site] < window - 1) | (2 * _recent(seen, window).ravel()[index] < window)
    status = np.where(short, SHORT_HISTORY, OK).astype(np.int8)
    status[_recent(seen, _fresh_steps(data)).ravel()[index] == 0] = STALE
    return status


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """Answers for N samples at H horizons."""

    model: Model
    data: Data
    index: np.ndarray
    probabilities: np.ndarray
    """[N, H, K]; NaN where there is no answer."""
    status: np.ndarray
    """[N] into STATUSES."""

    @cached_property
    def labels(self) -> np.ndarray:
        """[N, H] by the model's decision rule; -1 where there is no answer."""
        return np.where(np.isnan(self.probabilities[..., 0]), -1, self.model.calibration.decide(self.probabilities))

    @cached_property
    def measured(self) -> np.ndarray:
        """[N]: the class that was last read at the site, if that reading is fresh; else -1."""
        assert not isinstance(self.data, SeriesSet)
        codes, sites = self.model.task.codes(self.data).ravel(), len(self.data.sites)
        measured = codes[self.index]
        for lag in range(1, _fresh_steps(self.data)):
            lacking = (measured < 0) & (self.index >= lag * sites)
            measured[lacking] = codes[self.index[lacking] - lag * sites]
        return measured

    def _rows(self, sample: np.ndarray, column: np.ndarray) -> pl.DataFrame:
        task = self.model.task
        if isinstance(self.data, SeriesSet):
            keys = {"case": pl.Series(self.index[sample])}
        else:
            horizons = pl.Series(np.array(task.horizons_min, np.int32)[column])
            keys = site_and_time(self.data, self.index[sample]) | {"horizon_min": horizons}
        shares = {
            f"p_{name}": pl.Series(self.probabilities[sample, column, code], nan_to_null=True)
            for code, name in enumerate(task.classes)
        }
        label, status = named(task.classes, self.labels[sample, column]), named(STATUSES, self.status[sample])
        return pl.DataFrame(keys | {"label": label} | shares | {"status": status})

    def table(self) -> pl.DataFrame:
        """`case` or `site, time, horizon_min`, then `label`, a `p_<class>` for each class, and `status`."""
        columns = np.flatnonzero(self.model.answers).astype(np.int8)
        return self._rows(
            np.arange(len(self.index), dtype=np.int32).repeat(len(columns)), np.tile(columns, len(self.index))
        )

    def to_pandas(self) -> "pd.DataFrame":
        """`table`, for pandas."""
        return self.table().to_pandas()

    def warnings(self, false_alarm_rate: float = FALSE_ALARM_RATE) -> pl.DataFrame:
        """The rows of `table` for sites that are clear now and likely not to stay so, by falling `p_onset`.

        On validation data, `false_alarm_rate` of the sites that stayed clear were warned. A site with no
        surface sensor is clear if the model finds it so at horizon 0.
        """
        check_warnings(self.model, false_alarm_rate)
        horizons, now = np.array(self.model.task.horizons_min), self.measured
        if (horizons == 0).any():
            now = np.where(now >= 0, now, self.labels[:, horizons.argmin()])
        warned = self.model.calibration.warns(self.probabilities, false_alarm_rate)
        sample, column = np.nonzero(warned & (now == 0)[:, None] & (horizons > 0))
        rows = self._rows(sample, column).with_columns(p_onset=onset_risk(self.probabilities[sample, column]))
        return rows.sort("p_onset", descending=True, maintain_order=True)


def check_warnings(model: Model, false_alarm_rate: float) -> None:
    """Refuse warnings that cannot be given."""
    if not model.task.horizons_min:
        raise RoadstateError("Warnings are for congestion and surface models. Leave --warnings out for series.")
    if not 0 < false_alarm_rate < 1:
        raise RoadstateError(f"A false-alarm rate of {false_alarm_rate:g} is not between 0 and 1. Try 0.05.")


def predict_data(model: Model, data: Data, *, latest: bool = False) -> Predictions:
    """Answer for every case, or every site and step with a reading; with `latest`, every site at the last step."""
    model.check(data)
    if isinstance(data, SeriesSet):
        index = np.arange(len(data.values))
        status = np.full(len(index), OK, np.int8)
    else:
        sites = len(data.sites)
        index = np.arange(sites) + (len(data.times) - 1) * sites if latest else np.flatnonzero(_has_reading(data))
        status = _statuses(data, index, model.settings.window)
    probabilities = model.probabilities(data, index)
    probabilities[status == STALE] = np.nan
    if not model.settings.calibrate:
        # Persistence, which has nothing to say where the state is unknown, gives every class the same share.
        probabilities[(probabilities == probabilities[..., :1]).all(axis=-1)] = np.nan
    return Predictions(model=model, data=data, index=index, probabilities=probabilities, status=status)
