"""What was measured at any times. T times, S sites."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.usual_week import UsualWeek
from roadstate.serving.history.catalogue import Catalogue
from roadstate.serving.history.tables import stored_table
from roadstate.serving.store import Store
from roadstate.tasks.timed import TimeTask

DAY_S = 86_400


@dataclass(frozen=True)
class States:
    """Arrays of one shape."""

    codes: np.ndarray
    """The class, or -1."""
    values: np.ndarray
    """The value that the task forecasts, in mph or °C, or NaN."""


def last_marked(marks: np.ndarray) -> np.ndarray:
    """[T, S]: for each cell, the last row up to its own that is marked at its site, or -1."""
    return np.maximum.accumulate(np.where(marks, np.arange(len(marks))[:, None], -1))


@dataclass(frozen=True)
class Past:
    """The store's readings, as the task classes them."""

    store: Store
    catalogue: Catalogue
    task: TimeTask
    fitted_week: UsualWeek | None = None
    """What was usual in the data that the model was fitted on."""

    def table(self, times: Sequence[int]) -> TimeTable:
        """Every channel at these times."""
        return stored_table(self.store, self.catalogue, times)

    def states(self, table: TimeTable) -> States:
        """[T, S], as measured."""
        values = self.task.values(table)
        return States(self.task.codes(table), np.full(table.present.shape, np.nan) if values is None else values)

    def held(self, states: States) -> States:
        """[T, S] on an unbroken grid: each reading stands for as long as it is fresh."""

        def held(values: np.ndarray, known: np.ndarray, none: float) -> np.ndarray:
            rows = last_marked(known)
            is_fresh = (rows >= 0) & (np.arange(len(rows))[:, None] - rows < self.task.fresh_steps)
            return np.where(is_fresh, np.take_along_axis(values, rows, axis=0), none)

        return States(held(states.codes, states.codes >= 0, -1), held(states.values, ~np.isnan(states.values), np.nan))
