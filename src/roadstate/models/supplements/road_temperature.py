"""The road's temperature with its 80% interval. N samples, H horizons, A those after 0, F features, Q quantiles.

It gives the quantiles of the change from now, in units of the site's recent swing.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.blocks import longest_look_back, side_by_side
from roadstate.features.weather.temperature import swing, temperature_now
from roadstate.models.predictor import LEVELS, Forecast
from roadstate.models.supplements.base import Supplement, SupplementJob
from roadstate.models.supplements.change_model import ChangeModel, widening
from roadstate.records import Array, Files, read_record, record_files
from roadstate.tasks.sampling import at_most
from roadstate.tasks.surface.task import SurfaceTask

MOST_SAMPLES, VALIDATION_SAMPLES, FEWEST_SAMPLES = 300_000, 50_000, 100
SHORT_RECORD_H = (2, 6, 24)
"""Stretches of so many hours are also learned as records by themselves, as a user's file may be."""


@dataclass(frozen=True)
class _Present:
    """What is known of N samples at t."""

    features: np.ndarray
    celsius: np.ndarray
    """[N], NaN where the site has no recent road temperature."""
    swing: np.ndarray

    @classmethod
    def of(cls, task: SurfaceTask, data: TimeTable, cells: np.ndarray) -> Self:
        record = task.road_record(data)
        features = side_by_side(task.temperature_blocks(), record, cells)
        return cls(features, temperature_now(record, "road").take(cells), swing(record).take(cells))

    def changes(self, targets: np.ndarray) -> np.ndarray:
        """[N, A] in swings, from the later temperatures [N, A]."""
        return (targets - self.celsius[:, None]) / self.swing[:, None]


def _examples(task: SurfaceTask, data: TimeTable, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features [N, F] and the changes [N, A] of the cells that have one. None lies past the data's end."""
    present = _Present.of(task, data, cells)
    targets = task.target_values(data, cells)
    assert targets is not None
    changes = present.changes(targets[:, task.ahead_columns])
    known = ~np.isnan(changes).all(axis=1)
    return present.features[known], changes[known]


def _short_records(task: SurfaceTask, data: TimeTable, count: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """About `count` examples from stretches that are cut off from their past, one for every second day."""
    random = np.random.default_rng(seed)
    stretches = min(int(data.grid.steps / task.steps_per_day / 2) + 1, 60)
    examples = []
    for number, start in enumerate(random.integers(data.grid.steps, size=stretches)):
        steps = task.schema.steps(60 * SHORT_RECORD_H[number % len(SHORT_RECORD_H)])
        stretch = data.during(slice(start, start + steps + max(task.horizon_steps)))
        cells = random.permutation(np.flatnonzero(stretch.present[:steps]))[: count // stretches]
        examples.append(_examples(task, stretch, cells))
    return examples


@dataclass(frozen=True, kw_only=True)
class Adjustment:
    """What validation data settled."""

    features: int
    follows: Array
    """[A]: 1, or 0 where the median was worse than the present temperature, which then stands in its place."""
    widening: Array
    """[A]: the factor on the interval."""

    def apply(self, quantiles: np.ndarray) -> np.ndarray:
        """[N, A, Q] -> [N, A, Q]"""
        median = quantiles[..., 1:2]
        return self.follows[:, None] * median + self.widening[:, None] * (quantiles - median)


def _adjust(change: ChangeModel, features: np.ndarray, changes: np.ndarray) -> Adjustment:
    ones = np.ones(changes.shape[1], np.float32)
    adjustment = Adjustment(features=features.shape[1], follows=ones, widening=ones.copy())
    quantiles = change(features)
    for column, truth in enumerate(changes.T):
        known = ~np.isnan(truth)
        if known.sum() >= FEWEST_SAMPLES:
            error = np.abs(truth - quantiles[:, column, 1])[known].mean()
            adjustment.follows[column] = error <= np.abs(truth[known]).mean()
            adjustment.widening[column] = widening(adjustment.apply(quantiles)[known, column], truth[known])
    return adjustment


@dataclass(frozen=True)
class RoadTemperature(Supplement):
    """At horizon 0 it is the reading."""

    change: ChangeModel
    adjustment: Adjustment

    @classmethod
    def fit(cls, job: SupplementJob) -> Self | None:
        task, split = job.prepared.task, job.prepared.split
        assert isinstance(task, SurfaceTask)
        if not task.road_field or not task.ahead_columns:
            return None
        training = task.training_span(job.prepared.data, split)
        cells = at_most(split.train, MOST_SAMPLES, job.seed).index
        examples = [_examples(task, training, cells), *_short_records(task, training, len(cells) // 5, job.seed)]
        features, changes = (np.concatenate(part) for part in zip(*examples, strict=True))
        del examples
        if (~np.isnan(changes)).sum(axis=0).min() < FEWEST_SAMPLES:
            return None
        change = ChangeModel.fit(features, changes, job.seed)
        if job.first:
            return cls(change, job.first.adjustment)
        cells = at_most(split.validation, VALIDATION_SAMPLES, seed=0).index
        return cls(change, _adjust(change, *_examples(task, task.before_test(job.prepared.data, split), cells)))

    def apply(self, task: SurfaceTask, data: TimeTable, index: np.ndarray, forecast: Forecast) -> Forecast:
        present = _Present.of(task, data, index)
        changes = np.zeros((len(index), len(task.horizons), len(LEVELS)), np.float32)
        changes[:, task.ahead_columns] = self.adjustment.apply(self.change(present.features))
        return replace(forecast, quantiles=present.celsius[:, None, None] + present.swing[:, None, None] * changes)

    def look_back(self, task: SurfaceTask) -> int:
        return longest_look_back(task.temperature_blocks())

    def files(self) -> Files:
        return self.change.files() | record_files(self.adjustment, "adjustment")

    @classmethod
    def from_files(cls, files: Files) -> Self:
        adjustment = read_record(Adjustment, files, "adjustment")
        return cls(ChangeModel.from_files(files, adjustment.features, len(adjustment.follows)), adjustment)
