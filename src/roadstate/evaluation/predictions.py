"""A model's answers for new data, as tables: the predictions and the warnings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from roadstate.data.grid_columns import named
from roadstate.data.routes import Route
from roadstate.errors import RoadstateError, some
from roadstate.evaluation.scoring import FALSE_ALARM_RATE
from roadstate.evaluation.travel import travel_times
from roadstate.models.model import Model
from roadstate.tasks.answers import Rows
from roadstate.tasks.status import NO_VIEW, STATUSES, SUSPECT, UNANSWERED
from roadstate.training.calibration import onset_risk

if TYPE_CHECKING:
    import pandas as pd

SAMPLES_AT_ONCE = 500_000
"""Tables are built in parts of so many samples, which bounds the memory on the way."""


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """Answers for N samples at H horizons."""

    model: Model
    data: Any
    index: np.ndarray
    probabilities: np.ndarray
    """[N, H, K]; NaN where there is no answer."""
    status: np.ndarray
    """[N] into STATUSES."""
    quantiles: np.ndarray | None = None
    """[N, H, 3], where the model forecasts a value too."""
    is_latest: bool = False
    routes: tuple[Route, ...] = ()

    def _parts(self) -> list[slice]:
        return [slice(start, start + SAMPLES_AT_ONCE) for start in range(0, len(self.index) or 1, SAMPLES_AT_ONCE)]

    @cached_property
    def guesses(self) -> np.ndarray:
        """[N, H] by the model's decision rule alone; -1 where there is no answer."""
        guesses = np.concatenate([self.model.calibration.decide(self.probabilities[part]) for part in self._parts()])
        guesses[np.isnan(self.probabilities[..., 0])] = -1
        return guesses

    @cached_property
    def labels(self) -> np.ndarray:
        """[N, H]: the guesses, but at horizon 0 the measurement wherever there is a fresh one."""
        is_now = np.array([minutes == 0 for minutes in self.model.task.horizons])
        measured = self.measured()[0][:, None]
        return np.where(is_now & (measured >= 0), measured, self.guesses)

    @cached_property
    def _measured(self) -> tuple[np.ndarray, np.ndarray]:
        codes, cells = self.model.task.measured(self.data, self.index)
        trusted = self.status != SUSPECT
        return np.where(trusted, codes, -1), np.where(trusted, cells, -1)

    def measured(self) -> tuple[np.ndarray, np.ndarray]:
        """[N] each: the class that was last read at the site, and the cell where. -1 unless it is fresh and sound."""
        return self._measured

    @cached_property
    def _further(self) -> dict[str, pl.Series]:
        return self.model.task.further_columns(self.data, self.index, self.quantiles)

    def _rows(self, sample: np.ndarray, column: np.ndarray) -> pl.DataFrame:
        task = self.model.task
        probabilities = self.probabilities[sample, column]
        rows = Rows(
            index=self.index[sample],
            column=column,
            risk=onset_risk(probabilities),
            measured=self.measured()[0][sample],
            quantiles=None if self.quantiles is None else self.quantiles[sample, column],
        )
        columns = task.keys(self.data, rows.index, column)
        columns["label"] = named(task.classes, self.labels[sample, column])
        for code, name in enumerate(task.classes):
            columns[f"p_{name}"] = pl.Series(probabilities[:, code], nan_to_null=True)
        columns["status"] = named(STATUSES, self.status[sample])
        columns |= task.answer_columns(self.data, rows)
        return pl.DataFrame(columns | {name: values.gather(sample) for name, values in self._further.items()})

    def table(self) -> pl.DataFrame:
        """`case` or `site, time, horizon_min`; `label`, a `p_<class>` for each class, `status`; then the task's own."""
        columns = np.flatnonzero(self.model.answers)
        samples = np.arange(len(self.index), dtype=np.int32)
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
        horizons = np.array(self.model.task.horizons_min)
        now = self.labels[:, horizons.argmin()] if (horizons == 0).any() else self.measured()[0]
        return self.model.calibration.warns(self.probabilities, false_alarm_rate) & (now == 0)[:, None] & (horizons > 0)

    def warnings(self, false_alarm_rate: float = FALSE_ALARM_RATE) -> pl.DataFrame:
        """The rows of `table` that are `warned`, with their `p_onset` and any `reason`, the most likely first."""
        sample, column = np.nonzero(self.warned(false_alarm_rate))
        rows = self._rows(sample, column)
        rows.insert_column(rows.get_column_index("status") + 1, rows["risk"].alias("p_onset"))
        if (reasons := self.model.task.reasons(self.data, self.index[sample])) is not None:
            rows = rows.with_columns(reason=pl.Series(reasons, dtype=pl.String))
        return rows.sort("p_onset", descending=True, maintain_order=True)

    def travel_times(self) -> pl.DataFrame:
        """Each route's minutes with their 80% interval, for leaving at `time` and at each horizon."""
        return travel_times(self, self.routes)

    def latest(self) -> "Predictions":
        """One answer for each site, as of the data's present."""
        if self.is_latest or not self.model.task.horizons_min:
            return self
        return replace(
            predict_data(self.model, self.model.task.until_present(self.data), latest=True), routes=self.routes
        )

    def alert(self) -> str | None:
        """What a reader must know first, such as that most sites are stale."""
        return self.model.task.alert(self.data, self.status) if self.is_latest else None

    def notes(self) -> list[str]:
        """Any `alert`, the rules that applied in reading, and what else bears on trust in the answers."""
        notes = [*filter(None, [self.alert()]), *self.data.about.notes]
        if self.model.training.about.simulated:
            notes.append("The model was fitted on simulated data.")
        if blind := np.count_nonzero(self.status == NO_VIEW):
            notes.append(f"No answer where the camera does not show the road (status no_view): {blind:,}.")
        given = [site.id for site in self.model.task.sites_of(self.data)]
        fitted = self.model.task.sites
        if fitted and (new := _lacking(given, fitted)):
            notes.append(f"Sites that are new to the model, and answered with no history of their own: {some(new, 5)}.")
        if absent := _lacking(fitted, given):
            notes.append(f"Sites of the model that are not in this data, and get no answer: {some(absent, 5)}.")
        notes += [note for member in self.model.predictor.members() for note in member.notes(self.data)]
        return notes + self.model.task.answer_notes(self.data, self.index, self.status)


def _lacking(sites: Sequence[str], among: Sequence[str]) -> list[str]:
    known = set(among)
    return [site for site in sites if site not in known]


def check_warnings(model: Model, false_alarm_rate: float) -> None:
    """Refuse warnings that cannot be given."""
    if not model.task.horizons_min:
        raise RoadstateError("Warnings are for congestion and surface models. Leave --warnings out for series.")
    if not 0 < false_alarm_rate < 1:
        raise RoadstateError(f"A false-alarm rate of {false_alarm_rate:g} is not between 0 and 1. Try 0.05.")


def predict_data(model: Model, data: Any, *, latest: bool = False) -> Predictions:
    """Answer for every case, or every site and step with a reading; with `latest`, every site at the last step."""
    model = model.for_data(data)
    model.check(data)
    task = model.task
    data, index = task.latest(data, model.look_back) if latest else (data, task.every_sample(data))
    status = model.with_frame_faults(task.statuses(data, index, model.settings), data, index)
    forecast = model.forecast(data, index)
    forecast.logits[~task.has_classes(data, index)] = np.nan
    for answers in (forecast.logits, forecast.quantiles):
        if answers is not None:
            answers[np.isin(status, UNANSWERED)] = np.nan
    return Predictions(
        model=model,
        data=data,
        index=index,
        probabilities=forecast.probabilities(),
        quantiles=forecast.quantiles,
        status=status,
        is_latest=latest,
    )
