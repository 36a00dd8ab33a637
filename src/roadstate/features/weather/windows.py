"""Windows of steps, cut on demand from one table. T steps, S sites, B samples, W steps in a window."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from roadstate.features.weather.fields import Column


def window_cells(index: np.ndarray, sites: int, window: int) -> np.ndarray:
    """[B, W]: the cells `t * S + s` of each sample's steps, oldest first. Negative before the data begins."""
    return index[:, None] - sites * np.arange(window - 1, -1, -1)


def fill_with_window_mean(values: np.ndarray, missing: np.ndarray, blank: np.ndarray | float) -> np.ndarray:
    """[B, W, D]: a missing step takes the mean of the window's other steps (section 4.1), else `blank`."""
    known = np.where(missing, np.float32(0), values)
    count = (~missing).sum(axis=1, keepdims=True, dtype=np.float32)
    mean = np.where(count > 0, known.sum(axis=1, keepdims=True) / np.maximum(count, 1), blank)
    return known + missing * mean


@dataclass(frozen=True)
class StepTable:
    """Columns side by side, in half precision, which is ample for values of about unit size."""

    values: np.ndarray
    """[T, S, D], NaN where missing."""
    blank: np.ndarray
    flagged: np.ndarray
    common: np.ndarray

    @classmethod
    def of(cls, columns: Iterable[Column], shape: tuple[int, ...]) -> Self:
        """Gather columns that are each of this shape, [T, S]."""
        kept = [replace(column, values=column.values.astype(np.float16)) for column in columns]
        values = np.empty((*shape, len(kept)), np.float16)
        for start in range(0, shape[0], 64):  # a block at a time stays in the processor's cache
            for place, column in enumerate(kept):
                values[start : start + 64, :, place] = column.values[start : start + 64]
        return cls(
            values,
            np.array([column.blank for column in kept], np.float32),
            np.flatnonzero([column.flagged for column in kept]),
            np.flatnonzero([column.common for column in kept]),
        )

    def windows(self, index: np.ndarray, window: int) -> np.ndarray:
        """[B, W, D + flags] without gaps: the values, then 1 where a flagged column was read."""
        sites = self.values.shape[1]
        cells = window_cells(index, sites, window)
        values = self.values[np.divmod(np.maximum(cells, 0), sites)].astype(np.float32)
        missing = np.isnan(values) | (cells < 0)[..., None]
        filled = fill_with_window_mean(values, missing, self.blank)
        return np.concatenate([filled, ~missing[..., self.flagged]], axis=-1)
