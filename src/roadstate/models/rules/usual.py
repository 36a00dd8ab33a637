"""Usual: the road does what it has done at this time of the week."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self, cast

import numpy as np

from roadstate.features.usual_week import UsualWeek
from roadstate.models.predictor import Fit, Forecast, Job, Predictor, PredictorSettings
from roadstate.records import Files, read_record, record_files
from roadstate.tasks.base import Task
from roadstate.tasks.timed import TimeTask

_PLAIN = {"context": False, "window": 1, "calibrate": False, "supplements": False}


@dataclass(frozen=True)
class Usual(Predictor):
    """Each site's historical average, whatever it reads now. A new site gets the mean of the others."""

    defaults: ClassVar[dict[str, dict[str, Any]]] = {"congestion": _PLAIN, "surface": _PLAIN}
    rule: ClassVar[str] = "it expects each site's historical average for the time of the week"
    always_refits: ClassVar[bool] = True

    settings: PredictorSettings
    week: UsualWeek

    @classmethod
    def fit(cls, job: Job) -> Fit:
        task = cast(TimeTask, job.prepared.task)
        split = job.prepared.split
        data = task.before_test(job.prepared.data, split)
        held_out = np.zeros(data.grid.steps, bool)
        if len(split.validation):
            span = data.grid.span(split.validation.index)
            held_out[span.start : span.stop + max(task.horizon_steps)] = True
        return Fit(cls(job.settings, task.usual_week(data, without=held_out)), len(split.train))

    def look_back(self, task: Task) -> int:
        return 0

    def predict(self, task: Task, data: Any, index: np.ndarray) -> Forecast:
        shares, quantiles = self.week.ahead(data, index, task.horizons_min)
        logits = np.log(shares, dtype=np.float32)
        return Forecast(logits, quantiles.astype(np.float32) if self.week.has_values else None)

    def files(self) -> Files:
        return record_files(self.week, "week")

    @classmethod
    def from_files(cls, files: Files, settings: Any) -> Self:
        return cls(settings, read_record(UsualWeek, files, "week"))
