"""Each site's usual speed at a time of day, as fading means over the same time on the 28 days before."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from roadstate.features.speednet.record import DAY_S, Record, is_rest, split_gaps
from roadstate.records import Array

DAYS = 28
HALF_LIFE_DAYS = 21
RECENT_HALF_LIFE_DAYS = 2
OTHER_KIND = 0.02
"""The weight of a rest day in a working day's mean, and the reverse."""
PULL = 0.3
"""How many days' worth of the mean go into the weekday's mean and the recent one."""
KEPT_SLOT_S = 600
READINGS_AT_ONCE = 100_000
"""So many fit in the processor's cache."""

MEAN, SPREAD, WEEKDAY, RECENT, WEIGHT = range(5)
"""The channels: the mean and standard deviation on days of this kind, how far this weekday and the last few days
lie from that mean, all in mph; and the sum of the weights, which is 0 where nothing is known."""


def usual_at(record: Record, rows: np.ndarray, now: int) -> np.ndarray:
    """[5, len(rows), S]. Nothing later than a day before each row is read."""
    reach = (rows.max() - record.first + 1) * record.step_s + 3600
    back = np.arange(1, np.clip(reach // DAY_S, 1, DAYS) + 1)
    earlier = rows[:, None] - np.maximum(record.rows_in(back * DAY_S), 1)
    by_wall_clock = earlier + record.rows_in(record.shift_s(now) - record.shift_s(earlier))
    earlier = np.minimum(by_wall_clock, earlier[:, :1])

    times = record.clock(rows, now)[:, None]
    weekday = record.weekday(times)
    earlier_weekday = record.weekday(times - back * DAY_S)
    alike = np.where(is_rest(weekday) == is_rest(earlier_weekday), 1, OTHER_KIND)
    fading = 0.5 ** (back / HALF_LIFE_DAYS)
    weights = [alike * fading, (weekday == earlier_weekday) * fading, alike * 0.5 ** (back / RECENT_HALF_LIFE_DAYS)]
    weighing = np.stack(weights, axis=1).astype(np.float32)

    part = max(READINGS_AT_ONCE // (len(back) * record.sites), 1)
    parts = [slice(start, start + part) for start in range(0, len(rows), part)]
    return np.concatenate([_moments(record.units(earlier[part]), weighing[part]) for part in parts], axis=1)


def _moments(readings: np.ndarray, weighing: np.ndarray) -> np.ndarray:
    """[R, days, S] and [R, 3, days] -> [5, R, S]"""
    speeds, seen = split_gaps(readings)
    sums = (weighing @ speeds).swapaxes(0, 1)
    counts = (weighing @ seen).swapaxes(0, 1)
    squares = (weighing[:, :1] @ np.square(speeds, out=speeds))[:, 0]
    count = np.maximum(counts[0], 1e-9)
    mean = sums[0] / count
    spread = np.sqrt(np.maximum(squares / count - mean**2, 0) + 0.01)
    lean = (sums[1:] - mean * counts[1:]) / (counts[1:] + PULL)
    return np.stack([mean, spread, *lean, counts[0]])


@dataclass(frozen=True)
class KeptDay:
    """The usual day as a fit last saw it. It stands in for the days that a later file lacks."""

    table: Array
    """[mean, spread and weight; working day and rest day; slots; S] float16."""

    @classmethod
    def at_end(cls, record: Record, stop: int) -> Self:
        """From the rows before `stop`."""
        slots = max(DAY_S // max(record.step_s, KEPT_SLOT_S), 1)
        rows = stop + np.arange(slots) * record.day_rows // slots
        times = record.clock(rows, stop - 1)
        table = np.zeros((3, 2, slots, record.sites), np.float16)
        past = record.until(stop)
        # Over the coming week, the first day of each kind is written last.
        for day in reversed(range(7)):
            kinds = is_rest(record.weekday(times + day * DAY_S)).astype(np.int64)
            usual = usual_at(past, rows + record.rows_in(day * DAY_S), stop - 1)
            table[:, kinds, _slot(times, slots)] = usual[[MEAN, SPREAD, WEIGHT]]
        return cls(table)

    def of(self, sites: np.ndarray) -> Self:
        """For some of the sites."""
        return replace(self, table=self.table[..., sites])

    def fill(self, usual: np.ndarray, record: Record, rows: np.ndarray, now: int) -> None:
        """Top up `usual_at`'s answer in place, as far as it rests on fewer days than the kept one did."""
        times = record.clock(rows, now)
        kinds = is_rest(record.weekday(times)).astype(np.int64)
        mean, spread, weight = self.table[:, kinds, _slot(times, self.table.shape[2])].astype(np.float32)
        lacking = np.maximum(weight - usual[WEIGHT], 0)
        usual[WEIGHT] += lacking
        share = lacking / np.maximum(usual[WEIGHT], 1e-9)
        gap = mean - usual[MEAN]
        within = (1 - share) * usual[SPREAD] ** 2 + share * spread**2
        usual[SPREAD] = np.sqrt(within + share * (1 - share) * gap**2)
        usual[MEAN] += share * gap


def _slot(times: np.ndarray, slots: int) -> np.ndarray:
    return times % DAY_S * slots // DAY_S
