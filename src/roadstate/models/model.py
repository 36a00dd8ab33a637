"""A fitted model: a predictor with all that it needs to answer for raw data."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from roadstate.data.forecasts.channels import Purpose
from roadstate.data.types import About
from roadstate.errors import RoadstateError
from roadstate.models.predictor import Forecast, Predictor, PredictorSettings
from roadstate.models.supplements.base import Supplement
from roadstate.tasks.base import Task
from roadstate.tasks.samples import Seen
from roadstate.tasks.status import OK, UNANSWERED
from roadstate.training.calibration import Calibration
from roadstate.training.samplers import Curve

Kind = TypeVar("Kind")


@dataclass(frozen=True, kw_only=True)
class Training:
    """The record of a fit: how a model came about, and what validation data settled."""

    name: str
    seed: int
    about: About
    samples: int
    """The count of training samples, after any cap or undersampling."""
    calibration: Calibration
    seen: Seen
    curve: Curve = field(default_factory=list)
    validation: list[dict[str, float]] = field(default_factory=list)
    """The validation scores at each horizon: the ones to tune by."""


@dataclass(frozen=True, kw_only=True)
class Model:
    """What `fit_model` returns and a model folder holds."""

    task: Task
    predictor: Predictor
    training: Training
    supplements: dict[str, Supplement] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Its name in the registry."""
        return self.training.name

    @property
    def settings(self) -> PredictorSettings:
        """All of them, defaults included."""
        return self.predictor.settings

    @property
    def calibration(self) -> Calibration:
        """The decision rule and the alarm levels."""
        return self.training.calibration

    @property
    def answers(self) -> np.ndarray:
        """[H] bool: the horizons that it has an answer for."""
        return np.array([self.predictor.answers(minutes) for minutes in self.task.horizons])

    @property
    def look_back(self) -> int:
        """The steps before t that an answer can depend on."""
        parts: list[Predictor | Supplement] = [self.predictor, *self.supplements.values()]
        return max(self.task.own_look_back, *(part.look_back(self.task) for part in parts))

    def member(self, kind: type[Kind]) -> Kind | None:
        """Its predictor, or the first member of its ensemble, that is of this kind."""
        return next((member for member in self.predictor.members() if isinstance(member, kind)), None)

    def for_data(self, data: Any) -> "Model":
        """The model that answers for this data: itself, unless it takes its step from the data."""
        return self

    def was_seen(self, data: Any, index: np.ndarray) -> np.ndarray:
        """[N] bool: it learned from the sample or from its label."""
        return self.task.was_seen(self.training.seen, data, index)

    def check(self, data: Any) -> None:
        """Refuse data of another kind, or that the task cannot answer for."""
        if data.task != self.task.reads:
            raise RoadstateError(
                f"The model is for {self.task.name}, but {data.about.name} is {data.task} data. Fit a model on it."
            )
        self.task.check(data, self.training.about)
        if any(member.settings.reads_fields and not member.rule for member in self.predictor.members()):
            self.task.check_fields(data, self.training.about)

    def with_forecast(self, data: Any, path: str | Path | None, purpose: Purpose = "latest") -> Any:
        """The data with the weather forecast of a file, if one is given. The data itself is left as it is."""
        if path is None:
            return data
        if self.task.supplements and not any(part.reads_forecast for part in self.supplements.values()):
            raise RoadstateError(
                f"This {self.name} model cannot use a weather forecast. Leave --forecast out, or fit the default "
                "model on readings that have an air temperature, a dew point or precipitation."
            )
        return self.task.with_forecast(data, Path(path).expanduser(), purpose)

    def _forecast_part(self, data: Any, index: np.ndarray) -> Forecast:
        forecast = self.predictor.predict(self.task, data, index)
        forecast = replace(forecast, logits=self.calibration.apply(forecast.logits))
        for supplement in self.supplements.values():
            forecast = supplement.apply(self.task, data, index, forecast)
        return forecast

    def with_frame_faults(self, status: np.ndarray, data: Any, index: np.ndarray) -> np.ndarray:
        """The task's statuses [N], and no answer where a frame that the answer would rest on has a fault."""
        faults = np.maximum.reduce([member.frame_faults(data, index) for member in self.predictor.members()])
        rows = np.flatnonzero(faults)
        if not len(rows):
            return status
        own = np.full(len(index), OK, np.int8)
        own[rows] = self.task.frame_statuses(data, index[rows], faults[rows])
        return np.where((own == OK) | np.isin(status, UNANSWERED), status, own)

    def forecast(self, data: Any, index: np.ndarray) -> Forecast:
        """Calibrated answers for the samples `index` of data that has passed `check`."""
        parts = list(self.task.parts(data, index, self.look_back))
        forecasts = [self._forecast_part(part.data, part.index) for part in parts]
        if len(parts) == 1:
            return forecasts[0]
        order = np.argsort(np.concatenate([part.rows for part in parts]))
        logits = np.concatenate([forecast.logits for forecast in forecasts])[order]
        quantiles = [forecast.quantiles for forecast in forecasts if forecast.quantiles is not None]
        return Forecast(logits, np.concatenate(quantiles)[order] if quantiles else None)

    def probabilities(self, data: Any, index: np.ndarray) -> np.ndarray:
        """[N, H, K], calibrated."""
        return self.forecast(data, index).probabilities()
