"""When the road's temperature will cross 0 °C. N samples, H horizons."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from roadstate.data.grid_columns import later_times
from roadstate.data.types import TimeTable

ROUNDED_MIN = 10


def minutes_to_zero(now: np.ndarray, later: np.ndarray, horizons_min: Sequence[int]) -> np.ndarray:
    """[N]: until a temperature that is above 0 `now` [N] first reaches it. NaN if it does not within the horizons.

    It is taken to run in a straight line from each horizon's value in `later` [N, H] to the next.
    """
    crossing = np.full(len(now), np.nan)
    above = now > 0
    before = now
    before_min = 0
    for column in np.argsort(horizons_min):
        minutes = horizons_min[column]
        if not minutes:
            continue
        after = later[:, column]
        crosses = above & (after <= 0)
        share = before[crosses] / (before[crosses] - after[crosses])
        crossing[crosses] = before_min + share * (minutes - before_min)
        above &= after > 0
        before = after
        before_min = minutes
    return crossing


def crossings(now: np.ndarray, quantiles: np.ndarray, horizons_min: Sequence[int]) -> dict[str, np.ndarray]:
    """The minutes [N] to each crossing: by the median, and for `may_freeze` by the low end of the interval."""
    low, median = quantiles[..., 0], quantiles[..., 1]
    just_above = np.float32(1e-6)  # A road at exactly 0 °C has frozen, and so can thaw.
    return {
        "freezes": minutes_to_zero(now, median, horizons_min),
        "may_freeze": minutes_to_zero(now, low, horizons_min),
        "thaws": minutes_to_zero(just_above - now, just_above - median, horizons_min),
    }


def crossing_times(data: TimeTable, index: np.ndarray, minutes: np.ndarray) -> pl.Series:
    """[N]: so many minutes after each sample's time, rounded down so that nobody is late. Null for NaN."""
    marks = (np.nan_to_num(minutes) // ROUNDED_MIN).astype(np.int64)
    choices = tuple(ROUNDED_MIN * mark for mark in range(marks.max(initial=0) + 1))
    return later_times(data, index, choices, marks).scatter(np.flatnonzero(np.isnan(minutes)), None)
