"""The errors of a forecast value, such as a speed. M cells, H horizons."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self, cast

import numpy as np

from roadstate.models.model import Model
from roadstate.tasks.scores import VALUE_MEASURES
from roadstate.tasks.timed import TimeTask


def _last_readings(values: np.ndarray) -> np.ndarray:
    """[T, S] float32: each gap filled with the reading before it, however old."""
    filled = values.astype(np.float32)
    for before, row in pairwise(filled):
        np.copyto(row, before, where=np.isnan(row))
    return filled


@dataclass(frozen=True, kw_only=True)
class Values:
    """The values that are scored. The cells are the samples, and then those that have no class at t."""

    index: np.ndarray
    """[M]"""
    targets: np.ndarray
    """[M, H], NaN where a horizon is not scored."""
    last: np.ndarray
    """[M]: the site's last reading up to t."""
    quantiles: np.ndarray | None = None
    """[M, H, 3], if the model forecasts a value."""

    @classmethod
    def wanted(cls, model: Model, data: Any, index: np.ndarray, steps: slice | None) -> Self | None:
        """For the samples `index`, and the other cells that are new to the model in `steps`, or else in their span.

        None if the data has no value to forecast.
        """
        task = cast(TimeTask, model.task)
        if not task.horizons_min or (values := task.values(data)) is None:
            return None
        steps = steps or slice(data.grid.span(index).start, None)
        others = data.grid.later(np.flatnonzero(task.codes(data)[steps] < 0), steps.start)
        others = others[~model.was_seen(data, others)]
        start = _last_readings(values) if task.scores_gaps else values
        is_ahead = np.array(task.horizons_min) > 0

        def targets_of(cells: np.ndarray) -> np.ndarray:
            targets = task.target_values(data, cells)
            assert targets is not None
            targets[np.isnan(start.take(cells))] = np.nan
            targets[:, ~is_ahead] = np.nan
            return targets

        cells = np.concatenate([index, others[~np.isnan(targets_of(others)).all(axis=1)]])
        return cls(index=cells, targets=targets_of(cells), last=start.take(cells).astype(np.float32))

    def is_scored(self, column: int) -> np.ndarray:
        """[M] bool"""
        return ~np.isnan(self.targets[:, column])

    def errors(self, column: int) -> np.ndarray:
        """The median's absolute error at each cell that `is_scored`. Where it is missing, the last reading counts."""
        assert self.quantiles is not None
        median = self.quantiles[:, column, 1]
        errors = np.abs(np.where(np.isnan(median), self.last, median) - self.targets[:, column])
        return errors[self.is_scored(column)]

    def scores(self, column: int) -> dict[str, float]:
        """VALUE_MEASURES, without `coverage` if there is no interval. Empty where nothing is scored."""
        is_scored = self.is_scored(column)
        if self.quantiles is None or not is_scored.any():
            return {}
        errors = self.errors(column)
        low, _, high = self.quantiles[:, column].T
        targets = self.targets[:, column]
        covered = ((low <= targets) & (targets <= high))[is_scored]
        found = [errors.mean(dtype=float), np.sqrt(np.square(errors).mean(dtype=float))]
        found += [] if np.isnan(low).all() else [covered.mean()]
        return dict(zip(VALUE_MEASURES, map(float, found), strict=False))
