"""A record of speeds that is read a few rows at a time, so that no cost grows with its length."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.speednet.holidays import public_holidays

DAY_S = 86_400
UNIT_S = 300
"""Readings on a finer grid than this are read as moving means over so many seconds."""
SUNDAY = 6


@dataclass(frozen=True, kw_only=True)
class Record:
    """Speeds on an even grid. A row is a step of that grid, and rows outside the record read as missing."""

    speeds: np.ndarray
    """[T, all sites] in mph, NaN where there is no reading."""
    local_s: np.ndarray
    """[T]: the clock on the wall, in seconds since 1970."""
    step_s: int
    holidays: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    """Days since 1970 that count as Sundays."""
    columns: np.ndarray | None = None
    """The sites that are read, if not all. One that the record lacks is -1, and reads as missing."""
    first: int = 0
    """Earlier rows read as missing."""

    @classmethod
    def from_table(cls, data: TimeTable, country: str | None = None) -> "Record":
        """Without a copy of the speeds. `country` names the public holidays, as in US or DE-BY."""
        holidays = public_holidays(country, data.times[0], data.times[-1]) if country else np.zeros(0, np.int64)
        local_s = data.times.astype("datetime64[s]").astype(np.int64)
        return cls(speeds=data.speed_mph, local_s=local_s, step_s=data.step_s, holidays=holidays)

    def until(self, stop: int) -> Self:
        """The rows before `stop`."""
        return replace(self, speeds=self.speeds[:stop], local_s=self.local_s[:stop])

    @property
    def sites(self) -> int:
        return self.speeds.shape[1] if self.columns is None else len(self.columns)

    @property
    def stride(self) -> int:
        """The rows in one unit of time, which is the step or about five minutes, whichever is longer."""
        return max(round(UNIT_S / self.step_s), 1)

    @property
    def day_rows(self) -> int:
        """The rows in a day, and at least one."""
        return max(round(DAY_S / self.step_s), 1)

    def rows_in(self, seconds: float | np.ndarray) -> np.ndarray:
        """The nearest whole number of rows."""
        return np.rint(np.asarray(seconds) / self.step_s).astype(np.int64)

    def of(self, columns: np.ndarray) -> Self:
        """The same record, for some of the sites."""
        is_whole = np.array_equal(columns, np.arange(self.speeds.shape[1]))
        return replace(self, columns=None if is_whole else columns)

    def pick(self, channel: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[*rows.shape, S] float32 from a [T, all sites] array on this record's grid."""
        inside = np.clip(rows, 0, len(channel) - 1)
        picked = channel[inside] if self.columns is None else channel[inside[..., None], self.columns]
        picked = picked.astype(np.float32, copy=False)
        picked[(rows != inside) | (rows < self.first)] = np.nan
        if self.columns is not None:
            picked[..., self.columns < 0] = np.nan
        return picked

    def readings(self, rows: np.ndarray) -> np.ndarray:
        """[*rows.shape, S]: the speeds as measured."""
        return self.pick(self.speeds, rows)

    def units(self, rows: np.ndarray) -> np.ndarray:
        """[*rows.shape, S]: the mean speed over the unit that ends at each row."""
        if self.stride == 1:
            return self.readings(rows)
        total = np.zeros((*rows.shape, self.sites), np.float32)
        count = np.zeros_like(total)
        for back in range(self.stride):
            speeds = self.readings(rows - back)
            total += np.fmax(speeds, 0)
            count += ~np.isnan(speeds)
        with np.errstate(invalid="ignore"):
            return total / count

    def shift_s(self, rows: np.ndarray | int) -> np.ndarray:
        """The wall clock less the time since row 0. It changes only when the clocks do."""
        inside = np.clip(rows, 0, len(self.local_s) - 1)
        return self.local_s[inside] - inside * self.step_s

    def clock(self, rows: np.ndarray, now: int) -> np.ndarray:
        """The time of each row by the clock that holds at row `now`."""
        return self.shift_s(now) + rows * self.step_s

    def midnight(self, now: int) -> int:
        """The first row of the day that holds row `now`."""
        return now - int(self.local_s[now] % DAY_S) // self.step_s

    def weekday(self, seconds: np.ndarray) -> np.ndarray:
        """From Monday as 0. A holiday is a Sunday."""
        days = seconds // DAY_S
        return np.where(np.isin(days, self.holidays), SUNDAY, (days + 3) % 7)

    def by_day(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Split rising rows into runs that share a date and a clock."""
        changes = (np.diff(self.local_s[rows] // DAY_S) != 0) | (np.diff(self.shift_s(rows)) != 0)
        return (run for run in np.split(rows, np.flatnonzero(changes) + 1) if len(run))


def is_rest(weekday: np.ndarray) -> np.ndarray:
    """Whether it is a weekend or a holiday."""
    return weekday >= SUNDAY - 1


def split_gaps(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values that are never negative, with 0 for NaN; and 1 where there was a value, else 0."""
    return np.fmax(values, np.zeros(values.shape[-1], np.float32)), (values == values).astype(np.float32)
