"""Persistence: the road stays as it is. N samples, H horizons, K classes."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from roadstate.models.predictor import LEVELS, Fit, Forecast, Job, Predictor, PredictorSettings
from roadstate.records import Array, Files, read_record, record_files
from roadstate.tasks.base import Task
from roadstate.tasks.sampling import at_most
from roadstate.tasks.scores import confusion
from roadstate.tasks.timed import TimeTask

SUREST = 0.98
"""A rule that sees nothing coming never claims more, however quiet its training span was."""
EDGE = 1.001
"""The class that is carried on stays the likeliest by this factor, even where it seldom lasted."""
FEWEST_CHANGES = 30
"""A class with fewer changes of the value to go by takes the interval of all classes."""
MOST_SAMPLES = 1_000_000
_PLAIN = {"context": False, "window": 1, "calibrate": False}


@dataclass(frozen=True)
class Outcomes:
    """What followed each class in training."""

    logits: Array
    """[K, H, K]"""
    changes: Array | None = None
    """[K, H, 3]: the quantiles of the value's change, whose median the rule holds at 0."""


def _shares(counts: np.ndarray, held: int) -> np.ndarray:
    """[K], from the counts of the classes that followed the class `held`."""
    shares = (counts + 1) / (counts + 1).sum()
    others = np.arange(len(counts)) != held
    if shares[held] > SUREST:
        shares[others] *= (1 - SUREST) / shares[others].sum()
        shares[held] = SUREST
    shares[held] = max(shares[held], EDGE * shares[others].max())
    return shares / shares.sum()


def _interval(changes: np.ndarray, of_class: np.ndarray) -> np.ndarray:
    known = ~np.isnan(changes)
    if (known & of_class).sum() >= FEWEST_CHANGES:
        known &= of_class
    low, _, high = np.quantile(changes[known], LEVELS) if known.any() else np.zeros(len(LEVELS))
    return np.array([min(low, 0), 0, max(high, 0)])


def _outcomes(task: TimeTask, job: Job) -> Outcomes:
    data = job.prepared.data
    samples = at_most(job.prepared.split.train, MOST_SAMPLES, seed=0)
    current = task.current(data, samples.index)
    classes = range(len(task.classes))
    counts = [confusion(later, current, len(classes)) for later in samples.labels.T]
    logits = np.log([[_shares(table[:, held], held) for table in counts] for held in classes]).astype(np.float32)
    later = task.target_values(data, samples.index)
    if later is None:
        return Outcomes(logits)
    changes = np.where(samples.labels >= 0, later - task.last_value(data, samples.index)[:, None], np.nan)
    intervals = [[_interval(column, current == held) for column in changes.T] for held in classes]
    return Outcomes(logits, np.array(intervals, np.float32))


@dataclass(frozen=True)
class Persistence(Predictor):
    """The last fresh class and value, at every horizon. It is as sure of them as they lasted in training."""

    defaults: ClassVar[dict[str, dict[str, Any]]] = {"congestion": _PLAIN, "surface": _PLAIN}
    rule: ClassVar[str] = "it expects no change"

    settings: PredictorSettings
    outcomes: Outcomes

    @classmethod
    def fit(cls, job: Job) -> Fit:
        task = job.prepared.task
        assert isinstance(task, TimeTask)
        return Fit(cls(job.settings, _outcomes(task, job)), len(job.prepared.split.train))

    def answers(self, horizon_min: int | None) -> bool:
        """Horizon 0 is for sites whose state is not measured, where there is nothing to carry on."""
        return bool(horizon_min)

    def predict(self, task: Task, data: Any, index: np.ndarray) -> Forecast:
        assert isinstance(task, TimeTask)
        held = task.measured(data, index)[0]
        unanswered = [not self.answers(minutes) for minutes in task.horizons]
        logits = self.outcomes.logits[held]
        logits[held < 0] = np.nan
        logits[:, unanswered] = np.nan
        if self.outcomes.changes is None:
            return Forecast(logits)
        quantiles = task.last_value(data, index)[:, None, None] + self.outcomes.changes[np.maximum(held, 0)]
        quantiles[:, unanswered] = np.nan
        return Forecast(logits, np.maximum(quantiles, np.float32(task.lowest_value)))

    def notes(self, data: Any) -> list[str]:
        if self.outcomes.logits.max() <= 0:
            return []
        return ["This persistence model is of format 1: its 1 and 0 name a class, and are no chances. Fit it again."]

    def files(self) -> Files:
        return record_files(self.outcomes, "outcomes")

    @classmethod
    def from_files(cls, files: Files, settings: Any) -> Self:
        return cls(settings, read_record(Outcomes, files, "outcomes"))
