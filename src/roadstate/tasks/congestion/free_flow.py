"""A site's free-flow speed, from its own record. S sites, M samples.

It is the 85th percentile of a record that is too long for a jam to fill. A shorter record tells only one thing:
that a road which has been seen above 60 mph is a freeway.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.tasks.congestion import level_of_service as los
from roadstate.tasks.timeline import recent_counts

HOUR_S = 3600
DAY_S = 24 * HOUR_S
PERCENTILE = 0.85
SHORTEST_S = 16 * HOUR_S
FEWEST_SAMPLES = 12
FEWEST_HOURS = 9
"""A record must have readings in so many different hours of the day, so that it is not all rush hour."""
NIGHT_HOURS = (1, 2, 3, 4)
FEWEST_AT_NIGHT = 10
"""More than two nights give, so that one night's roadworks do not count."""
SLOW_AT_NIGHT = 0.3
"""At most this share of a site's night readings should be other than `low`."""
SURE_FREEWAY_MPH = 55.0
FREEWAY_FLOOR = 0.8
STREET_FLOOR = 0.5
"""Slow nights never take the speed below this share of the percentile."""
MEMORY_S = 28 * DAY_S
"""Long enough that some weeks of roadworks do not pass for free flow."""
RENEWED_S = 6 * HOUR_S
"""A running estimate is made at each such period of the clock, from the MEMORY_S before it."""


def _period_starts(data: TimeTable, period_s: int) -> np.ndarray:
    """The steps at which the local clock enters a new period. They do not depend on where the table begins."""
    periods = data.times.astype(np.int64) // period_s
    return np.flatnonzero(np.diff(periods, prepend=periods[0] - 1))


def _quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    """[S], from sorted rows [S, M] that end in their NaN."""
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    places = np.round(share * (counts - 1)).astype(np.int64)
    return ordered[np.arange(len(ordered)), places].astype(np.float64)


def _fitting_nights(mph: np.ndarray, nights: np.ndarray) -> np.ndarray:
    """[S]: the highest free-flow speed up to `mph` by which these night readings [S, M] are mostly `low`.

    Many roads are slower when empty, for their lorries or their signals, and that is no congestion. Nights that are
    too slow for that are roadworks or faults, and change nothing.
    """
    nights = np.sort(nights, axis=1)
    slow = _quantile(nights, SLOW_AT_NIGHT)
    as_freeway = slow * los.PAPER_MPH / los.LOW_ABOVE_MPH
    as_street = np.minimum(slow / los.STREET_LOW_SHARE, los.FREEWAY_FROM_MPH)
    wanted = np.where(as_freeway > los.FREEWAY_FROM_MPH, as_freeway, as_street) - 0.1
    floor = np.where(mph >= SURE_FREEWAY_MPH, np.maximum(FREEWAY_FLOOR * mph, los.FREEWAY_FROM_MPH), STREET_FLOOR * mph)
    lowered = np.clip(wanted, floor, mph)
    is_explained = _quantile(nights, 0.5) > los.class_bounds(lowered)[1]
    is_habit = np.count_nonzero(~np.isnan(nights), axis=1) >= FEWEST_AT_NIGHT
    return np.where(is_explained & is_habit, lowered, mph)


@dataclass(frozen=True)
class _Samples:
    """Each site's first moving speed in every hour."""

    data: TimeTable
    steps: np.ndarray
    """[M]: where each hour begins."""
    mph: np.ndarray
    """[S, M] float32"""

    @classmethod
    def of(cls, data: TimeTable, columns: np.ndarray, start: int, stop: int) -> Self:
        steps = _period_starts(data, HOUR_S)
        steps = steps[(steps >= start) & (steps < stop)]
        mph = data.speed_mph[steps].take(columns, axis=1).astype(np.float32)
        if len(steps):
            has_any = np.logical_or.reduceat(data.present[steps[0] : stop], steps - steps[0]).take(columns, axis=1)
            hour, site = np.nonzero(has_any & ~(mph > 0))
            lengths = np.diff(steps, append=stop)
            for later in range(1, lengths.max()):
                is_open = (lengths[hour] > later) & ~(mph[hour, site] > 0)
                hour, site = hour[is_open], site[is_open]
                mph[hour, site] = data.speed_mph[steps[hour] + later, columns[site]]
        mph[mph <= 0] = np.nan
        return cls(data, steps, np.ascontiguousarray(mph.T))

    def between(self, start: int, stop: int) -> "_Samples":
        part = slice(*np.searchsorted(self.steps, [start, stop]))
        return _Samples(self.data, self.steps[part], self.mph[:, part])

    def _tells(self, hours: np.ndarray) -> np.ndarray:
        """[S] bool: the record is long enough, and spread over the day."""
        known = ~np.isnan(self.mph)
        span = self.steps[::-1][known[:, ::-1].argmax(axis=1)] - self.steps[known.argmax(axis=1)]
        by_hour = known.astype(np.float32) @ np.eye(24, dtype=np.float32)[hours]
        is_spread = np.count_nonzero(by_hour, axis=1) >= min(FEWEST_HOURS, self.data.steps_per_day / 2)
        return is_spread & (by_hour.sum(axis=1) >= FEWEST_SAMPLES) & (span * self.data.step_s >= SHORTEST_S)

    def estimate(self) -> np.ndarray:
        """[S] in mph; NaN where the record cannot tell."""
        if len(self.steps) < FEWEST_SAMPLES:
            return np.full(len(self.mph), np.nan)
        hours = self.data.times[self.steps].astype(np.int64) // HOUR_S % 24
        mph = _quantile(np.sort(self.mph, axis=1), PERCENTILE)
        is_night = np.isin(hours, NIGHT_HOURS)
        if is_night.any() and not self.data.is_in_utc:
            mph = _fitting_nights(mph, self.mph[:, is_night])
        return np.where(self._tells(hours), mph.round(2), np.nan)


def given(data: TimeTable) -> np.ndarray:
    """[S]: what the data, --sites or --free-flow says; NaN where none does."""
    return np.array([site.free_flow_mph or np.nan for site in data.sites])


def completed(mph: np.ndarray, data: TimeTable, stop: int) -> np.ndarray:
    """[S]: `mph`, with each NaN replaced by what the site's record before the step `stop` tells, if it does."""
    lacking = np.flatnonzero(np.isnan(mph))
    found = mph.copy()
    if len(lacking):
        found[lacking] = _Samples.of(data, lacking, 0, stop).estimate()
    return found


def _freeway_if_fast(fast: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """The paper's speed where the percentile is `low` by it, else NaN. From counts of readings."""
    return np.where(fast > (1 - PERCENTILE) * readings, los.PAPER_MPH, np.nan)


def freeways(data: TimeTable) -> np.ndarray:
    """[S]: all that a short record tells."""
    return _freeway_if_fast((data.speed_mph > los.LOW_ABOVE_MPH).sum(axis=0), (data.speed_mph > 0).sum(axis=0))


def _freeways_so_far(data: TimeTable, columns: np.ndarray, steps: slice) -> np.ndarray:
    """[steps, columns]: the same, from the day up to each step."""
    day = max(DAY_S // data.step_s, 1)
    speeds = data.speed_mph[max(steps.start - day, 0) : steps.stop].take(columns, axis=1)
    wanted = slice(steps.start - steps.stop, None)
    fast = recent_counts(speeds > los.LOW_ABOVE_MPH, day)[wanted]
    return _freeway_if_fast(fast, recent_counts(speeds > 0, day)[wanted])


def look_back(step_s: int) -> int:
    """The steps before t that `by_step` reads, with an hour to spare for a clock change."""
    return (MEMORY_S + RENEWED_S + HOUR_S) // step_s + 2


@dataclass(frozen=True)
class _Running:
    """The free-flow speeds of some of a table's sites at each step, from no reading after that step."""

    columns: np.ndarray
    _by_start: dict[int, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, data: TimeTable, columns: np.ndarray) -> "_Running":
        """One prediction asks several times, so the estimates are kept with the table."""
        return data.derived.setdefault((cls, columns.tobytes()), cls(columns))

    def _estimates(self, data: TimeTable, starts: np.ndarray) -> np.ndarray:
        memory = MEMORY_S // data.step_s
        if lacking := [start for start in starts.tolist() if start not in self._by_start]:
            samples = _Samples.of(data, self.columns, lacking[0] - memory, lacking[-1])
            self._by_start.update({start: samples.between(start - memory, start).estimate() for start in lacking})
        return np.stack([self._by_start[start] for start in starts.tolist()])

    def during(self, data: TimeTable, steps: slice, *, guessed: bool) -> np.ndarray:
        """[steps, columns] in mph; NaN where it cannot be told yet."""
        starts = _period_starts(data, RENEWED_S)
        period = np.searchsorted(starts, np.arange(steps.start, steps.stop), side="right") - 1
        mph = self._estimates(data, starts[period[0] : period[-1] + 1])[period - period[0]]
        unknown = np.isnan(mph)
        if guessed and unknown.any():
            short = np.flatnonzero(unknown.any(axis=0))
            count = int(np.flatnonzero(unknown.any(axis=1))[-1]) + 1
            so_far = _freeways_so_far(data, self.columns[short], slice(steps.start, steps.start + count))
            mph[:count, short] = np.where(unknown[:count, short], so_far, mph[:count, short])
        return mph


def by_step(mph: np.ndarray, data: TimeTable, steps: slice | None = None, *, guessed: bool = True) -> np.ndarray:
    """`mph` [S] if it has no NaN. Else [steps, S], with what those sites' readings up to each step tell."""
    lacking = np.flatnonzero(np.isnan(mph))
    if not len(lacking):
        return mph
    running = _Running.of(data, lacking).during(data, steps or slice(0, data.grid.steps), guessed=guessed)
    speeds = np.tile(mph, (len(running), 1))
    speeds[:, lacking] = running
    return speeds
