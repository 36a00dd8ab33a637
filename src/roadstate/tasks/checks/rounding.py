"""Know a case again after it was saved with fewer digits. N cases, M fitted cases."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roadstate.data.types import lengths
from roadstate.records import Array

PROJECTIONS = 16
MOST_DECIMALS = 6
SLIGHT = 1e-3
"""Cases that differ by less than this share of their own spread are one, however they were rounded."""


def _last_digit(values: np.ndarray) -> float:
    """The place of the last digit that the values have: 0.01 for two decimals. 0 if they are not rounded."""
    known = values[np.isfinite(values)].astype(np.float64)
    known = known[:: 1 + len(known) // 100_000]
    for decimals in range(MOST_DECIMALS + 1):
        if np.allclose(known.round(decimals), known, rtol=np.finfo(np.float32).eps, atol=0):
            return 10.0**-decimals
    return 0.0


def _project(values: np.ndarray) -> np.ndarray:
    """[N, PROJECTIONS]. The distance of two rows estimates the root mean square difference of their cases."""
    _, channels, length = values.shape
    # The old generator's numbers never change, and a longer table only adds signs at the end.
    signs = 2.0 * np.random.RandomState(0).randint(2, size=(length, channels, PROJECTIONS)) - 1
    sums = np.tensordot(np.nan_to_num(values.transpose(0, 2, 1)), signs, axes=2)
    return sums / np.sqrt(PROJECTIONS * channels * lengths(values))[:, None]


@dataclass(frozen=True)
class Sketches:
    """A few numbers for each fitted case, which rounding moves only a little."""

    points: Array
    """[M, PROJECTIONS]"""
    last_digit: float

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """From [M, C, L]."""
        return cls(_project(values), _last_digit(values))

    def find(self, values: np.ndarray) -> np.ndarray:
        """[N] bool: the case is a fitted one, but for rounding. With the same digits on both sides there was none."""
        from scipy.spatial import KDTree

        last_digit = _last_digit(values)
        if last_digit and last_digit == self.last_digit:
            return np.zeros(len(values), bool)
        spread = np.nan_to_num(values - np.nan_to_num(values).mean(axis=2, keepdims=True)).std(axis=(1, 2))
        reach = np.maximum(SLIGHT * spread, max(last_digit, self.last_digit) / 2)
        return KDTree(self.points).query_ball_point(_project(values), reach, return_length=True) > 0
