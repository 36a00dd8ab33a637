"""A model's answers for new data, as tables: the predictions and the warnings."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from roadstate.data.grid_columns import named, site_and_time
from roadstate.data.readers.context import some
from roadstate.data.types import Data, SeriesSet, TimeTable
from roadstate.errors import RoadstateError
from roadstate.evaluation.scoring import FALSE_ALARM_RATE
from roadstate.models.model import Model
from roadstate.tasks.timeline import site_numbers
from roadstate.training.calibration import onset_risk

if TYPE_CHECKING:
    import pandas as pd

STATUSES = ("ok", "short_history", "stale")
OK, SHORT_HISTORY, STALE = range(3)
FRESH_S = {"congestion": 15 * 60, "surface": 60 * 60}
"""A site whose last reading is older than this, at the data's last time, is stale."""
SAMPLES_AT_ONCE = 500_000
"""Tables are built in parts of so many samples, which bounds the memory on the way."""


def _recent(marks: np.ndarray, steps: int) -> np.ndarray:
    """[T, S]: how many of each step and the `steps - 1` before it are marked."""
    total = marks.cumsum(axis=0, dtype=np.int32)
    total[steps:] -= total[:-steps].copy()
    return total


def _fresh_steps(data: TimeTable) -> int:
    return FRESH_S[data.task] // data.step_s + 1


def _statuses(data: TimeTable, index: np.ndarray, window: int) -> np.ndarray:
    """History is short until a site's record is a window long, and while over half of the window is missing."""
    seen = data.present
    young = np.arange(len(seen))[:, None] < seen.argmax(axis=0) + window - 1
    status = np.full(seen.shape, OK, np.int8)
    status[young | (2 * _recent(seen, window) < window)] = SHORT_HISTORY
    status[_recent(seen, _fresh_steps(data)) == 0] = STALE
    return status.ravel()[index]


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

    def _parts(self) -> list[slice]:
        return [slice(start, start + SAMPLES_AT_ONCE) for start in range(0, len(self.index) or 1, SAMPLES_AT_ONCE)]

    @cached_property
    def labels(self) -> np.ndarray:
        """[N, H] by the model's decision rule; -1 where there is no answer."""
        labels = np.concatenate([self.model.calibration.decide(self.probabilities[part]) for part in self._parts()])
        labels[np.isnan(self.probabilities[..., 0])] = -1
        return labels

    def measured(self) -> tuple[np.ndarray, np.ndarray]:
        """[N] each: the class that was last read at the site, and the sample that was. -1 unless it is fresh."""
        assert not isinstance(self.data, SeriesSet)
        codes, sites = self.model.task.codes(self.data).ravel(), len(self.data.sites)
        where = self.index.copy()
        for _ in range(1, _fresh_steps(self.data)):
            where[(codes[where] < 0) & (where >= sites)] -= sites
        return codes[where], np.where(codes[where] >= 0, where, -1)

    def _rows(self, sample: np.ndarray, column: np.ndarray) -> pl.DataFrame:
        task = self.model.task
        if isinstance(self.data, SeriesSet):
            cases = self.index[sample]
            keys = {"case": pl.Series(self.data.ids).gather(cases) if self.data.ids else pl.Series(cases)}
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
        columns, samples = np.flatnonzero(self.model.answers), np.arange(len(self.index), dtype=np.int32)
        parts = (samples[part] for part in self._parts())
        return pl.concat([self._rows(part.repeat(len(columns)), np.tile(columns, len(part))) for part in parts])

    def to_pandas(self) -> "pd.DataFrame":
        """`table`, for pandas."""
        return self.table().to_pandas()

    def warned(self, false_alarm_rate: float = FALSE_ALARM_RATE) -> np.ndarray:
        """[N, H] bool: the site is clear now, and its risk at this horizon is above the alarm level.

        On validation data, `false_alarm_rate` of the sites that stayed clear were warned. A site with no
        surface sensor is clear if the model finds it so at horizon 0.
        """
        check_warnings(self.model, false_alarm_rate)
        horizons, now = np.array(self.model.task.horizons_min), self.measured()[0]
        if (horizons == 0).any():
            now = np.where(now >= 0, now, self.labels[:, horizons.argmin()])
        return self.model.calibration.warns(self.probabilities, false_alarm_rate) & (now == 0)[:, None] & (horizons > 0)

    def warnings(self, false_alarm_rate: float = FALSE_ALARM_RATE) -> pl.DataFrame:
        """The rows of `table` that are `warned`, with their `p_onset`, the most likely first."""
        sample, column = np.nonzero(self.warned(false_alarm_rate))
        rows = self._rows(sample, column).with_columns(p_onset=onset_risk(self.probabilities[sample, column]))
        return rows.sort("p_onset", descending=True, maintain_order=True)

    def latest(self) -> "Predictions":
        """One answer for each site, as of the data's last time."""
        if isinstance(self.data, SeriesSet) or np.array_equal(self.index, _last_samples(self.data)):
            return self
        return predict_data(self.model, self.data, latest=True)

    def notes(self) -> list[str]:
        """The rules that applied in reading, and what else bears on trust in these answers."""
        notes = list(self.data.about.notes)
        if self.model.training.about.simulated:
            notes.append("The model was fitted on simulated data.")
        if isinstance(self.data, SeriesSet):
            return notes
        numbers = site_numbers(self.model.task, self.data)
        if new := [site.id for site, number in zip(self.data.sites, numbers, strict=True) if not number]:
            notes.append(f"Sites that are new to the model, and answered with no history of their own: {some(new, 5)}.")
        if absent := np.setdiff1d(np.arange(len(self.model.task.sites)), numbers - 1).tolist():
            names = some((self.model.task.sites[place] for place in absent), 5)
            notes.append(f"Sites of the model that are not in this data, and get no answer: {names}.")
        return notes


def _last_samples(data: TimeTable) -> np.ndarray:
    return np.arange(len(data.sites)) + (len(data.times) - 1) * len(data.sites)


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
        index = _last_samples(data) if latest else np.flatnonzero(data.present)
        status = _statuses(data, index, model.settings.window)
    probabilities = model.probabilities(data, index)
    probabilities[status == STALE] = np.nan
    if not model.settings.calibrate:
        # Persistence, which has nothing to say where the state is unknown, gives every class the same share.
        probabilities[(probabilities == probabilities[..., :1]).all(axis=-1)] = np.nan
    return Predictions(model=model, data=data, index=index, probabilities=probabilities, status=status)
