"""Windows of steps, cut on demand from one table. T steps, S sites, B samples, W steps in a window."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from roadstate.data.grid import Grid
from roadstate.data.types import TimeTable
from roadstate.features.weather.fields import Column


def fill_with_window_mean(values: np.ndarray, missing: np.ndarray, blank: np.ndarray | float) -> np.ndarray:
    """[B, W, D]: a missing step takes the mean of the window's other steps (section 4.1), else `blank`."""
    known = np.where(missing, np.float32(0), values)
    count = (~missing).sum(axis=1, keepdims=True, dtype=np.float32)
    mean = np.where(count > 0, known.sum(axis=1, keepdims=True) / np.maximum(count, 1), blank)
    return known + missing * mean


@dataclass(frozen=True)
class ColumnTable:
    """Columns side by side, in half precision, which is ample for values of about unit size."""

    grid: Grid
    columns: Sequence[Column]
    values: np.ndarray
    """[cells, D], NaN where missing."""

    @classmethod
    def of(cls, columns: Sequence[Column], data: TimeTable) -> Self:
        """Read the columns from the data."""
        values = np.empty((data.grid.size, len(columns)), np.float16)
        for place, column in enumerate(columns):
            values[:, place] = column.read(data).ravel()
        return cls(data.grid, columns, values)

    def signal(self, place: int) -> np.ndarray:
        """[T, S]: one column less its blank, NaN where missing."""
        values = self.values[:, place].astype(np.float32).reshape(self.grid.shape)
        return values - np.float32(self.columns[place].blank)

    def windows(self, cells: np.ndarray, length: int) -> np.ndarray:
        """[B, W, D + flags] without gaps: the values, then 1 where a flagged column was read."""
        window = self.grid.window(cells, length)
        values = self.values[np.maximum(window, 0)].astype(np.float32)
        missing = np.isnan(values) | (window < 0)[..., None]
        blank = np.array([column.blank for column in self.columns], np.float32)
        flagged = np.flatnonzero([column.flagged for column in self.columns])
        filled = fill_with_window_mean(values, missing, blank)
        return np.concatenate([filled, ~missing[..., flagged]], axis=-1)
