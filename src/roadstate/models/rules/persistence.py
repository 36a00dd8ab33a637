"""Persistence: the road stays as it is."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from roadstate.models.predictor import Fit, Forecast, Job, Predictor, PredictorSettings
from roadstate.records import Files
from roadstate.tasks.base import Task

CERTAIN = 20.0
_PLAIN = {"context": False, "window": 1, "calibrate": False}


@dataclass(frozen=True)
class Persistence(Predictor):
    """The class at t, at every horizon. Where that is unknown, it has no answer."""

    defaults: ClassVar[dict[str, dict[str, Any]]] = {"congestion": _PLAIN, "surface": _PLAIN}
    rule: ClassVar[str] = "it expects no change"

    settings: PredictorSettings

    @classmethod
    def fit(cls, job: Job) -> Fit:
        return Fit(cls(job.settings), len(job.prepared.split.train))

    def answers(self, horizon_min: int | None) -> bool:
        """Horizon 0 is for sites whose state is not measured, where there is nothing to carry on."""
        return bool(horizon_min)

    def predict(self, task: Task, data: Any, index: np.ndarray) -> Forecast:
        classes = len(task.classes)
        by_current = np.full((classes + 1, len(task.horizons), classes), np.nan, np.float32)
        by_current[:classes] = CERTAIN * np.eye(classes)[:, None]
        by_current[:, [not self.answers(minutes) for minutes in task.horizons]] = np.nan
        return Forecast(by_current[task.current(data, index)])

    def files(self) -> Files:
        return {}

    @classmethod
    def from_files(cls, files: Files, settings: Any) -> Self:
        return cls(settings)
