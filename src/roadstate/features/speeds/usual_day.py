"""Each site's usual day, from a speed table's training span."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roadstate.features.calendar import calendar
from roadstate.records import Array

FOLDS = 5


def _smooth(sums: np.ndarray, reach: int) -> np.ndarray:
    """A triangular moving sum around the clock, which is axis 1."""
    shifts = range(-reach, reach + 1)
    return np.sum([(1 - abs(shift) / (reach + 1)) * np.roll(sums, shift, axis=1) for shift in shifts], axis=0)


def _day_and_slot(times: np.ndarray, slots: int) -> tuple[np.ndarray, np.ndarray]:
    """The day's number, and the row for the kind of day and the time of day."""
    fraction, weekday = calendar(times)
    slot = np.minimum((fraction * slots + 1e-3).astype(np.int64), slots - 1)
    return times.astype("datetime64[D]").astype(np.int64), (weekday >= 5) * slots + slot


@dataclass(frozen=True)
class UsualDay:
    """By site, kind of day and time of day: the mean speed ratio, and the shares of `moderate` and `high`.

    A training day reads a table that was made without it, or the model would learn to trust its own label.
    """

    tables: Array
    """[FOLDS + 1, 2 × slots, S + 1, 3] float16. The last is made of all days, and site 0 is the sites' mean."""
    days: tuple[int, int]
    """The first and the last training day, counted from 1970."""

    @classmethod
    def fit(cls, times: np.ndarray, ratio: np.ndarray, codes: np.ndarray, steps_per_day: float) -> Self:
        """From the training span: times [T], speed over free-flow speed [T, S] and classes [T, S]."""
        slots = int(np.clip(steps_per_day, 1, 144))
        day, row = _day_and_slot(times, slots)
        sums = np.zeros((FOLDS, 2 * slots, ratio.shape[1] + 1, 4), np.float32)
        for step in range(len(times)):
            reading = (np.nan_to_num(ratio[step]), codes[step] == 1, codes[step] == 2, codes[step] >= 0)
            sums[day[step] % FOLDS, row[step], 1:] += np.stack(reading, axis=-1)
        sums[:, :, 0] = sums.sum(axis=2)
        total = sums.sum(axis=0)
        tables = [cls._means(part, slots) for part in (*(total - fold for fold in sums), total)]
        return cls(np.stack(tables), (int(day.min()), int(day.max())))

    @staticmethod
    def _means(sums: np.ndarray, slots: int) -> np.ndarray:
        """Where readings are few, a mean leans on both kinds of day, then on the whole day, then on free flow."""
        sums = _smooth(sums.reshape(2, slots, -1, 4), slots // 144)
        means = np.array([1, 0, 0], np.float32)
        for part in (sums.sum(axis=(0, 1)), sums.sum(axis=0), sums):
            means = (part[..., :3] + means) / (part[..., 3:] + 1)
        return means.reshape(2 * slots, -1, 3).astype(np.float16)

    def rows(self, times: np.ndarray) -> np.ndarray:
        """[T]: where each time is in `tables`, with their first two axes as one."""
        day, row = _day_and_slot(times, self.tables.shape[1] // 2)
        table = np.where((day >= self.days[0]) & (day <= self.days[1]), day % FOLDS, FOLDS)
        return table * self.tables.shape[1] + row

    def whole_week(self) -> np.ndarray:
        """The rows of the table that is made of all days."""
        return np.arange(self.tables.shape[1]) + FOLDS * self.tables.shape[1]

    def at(self, rows: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """[len(rows), len(numbers), 3] float32."""
        return self.tables.reshape(-1, *self.tables.shape[2:])[rows].take(numbers, axis=1).astype(np.float32)
