"""A fitted model: a predictor with all that it needs to answer for raw data."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from roadstate.data.types import About
from roadstate.errors import RoadstateError
from roadstate.models.predictor import Forecast, Predictor, PredictorSettings
from roadstate.tasks.base import Task
from roadstate.tasks.samples import Seen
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
        return self.predictor.look_back(self.task)

    def member(self, kind: type[Kind]) -> Kind | None:
        """Its predictor, or the first member of its ensemble, that is of this kind."""
        return next((member for member in self.predictor.members() if isinstance(member, kind)), None)

    def for_data(self, data: Any) -> "Model":
        """The model that answers for this data: itself, unless it takes its step from the data."""
        return self

    def check(self, data: Any) -> None:
        """Refuse data of another kind, or that the task cannot answer for."""
        if data.task != self.task.reads:
            raise RoadstateError(
                f"The model is for {self.task.name}, but {data.about.name} is {data.task} data. Fit a model on it."
            )
        self.task.check(data, self.training.about)

    def forecast(self, data: Any, index: np.ndarray) -> Forecast:
        """Calibrated answers for the samples `index` of data that has passed `check`."""
        forecast = self.predictor.predict(self.task, data, index)
        return replace(forecast, logits=self.calibration.apply(forecast.logits))

    def probabilities(self, data: Any, index: np.ndarray) -> np.ndarray:
        """[N, H, K], calibrated."""
        return self.forecast(data, index).probabilities()
