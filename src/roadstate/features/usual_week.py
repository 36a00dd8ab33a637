"""Each site's historical average for a time of the week. T steps, S sites, K classes, R readings of a slot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from roadstate.data.types import Site, TimeTable
from roadstate.features.calendar import calendar
from roadstate.records import Array

DAY_S = 86_400
WEEKS = 26
"""Older readings are left out."""
HALF_LIFE_WEEKS = 13
SAME_KIND, OTHER_KIND = 0.2, 0.001
"""The weight of another working day in a working day's average, and of a weekend's day. Its own weekday has 1."""
SLOT_S, COARSE_SLOT_S = 300, 900
MANY_SITES = 1000
"""With more, the coarse slots keep the table small."""
LEAST_SHARE = 0.005
"""A class that a site has never had at some time may yet come."""
LEVELS = (0.1, 0.5, 0.9)
READINGS_AT_ONCE = 500_000


def _slot(times: np.ndarray, slots: int) -> np.ndarray:
    return times.astype("datetime64[s]").astype(np.int64) % DAY_S * slots // DAY_S


def _steps_by_slot(times: np.ndarray, slots: int) -> np.ndarray:
    """[slots, R]: the steps that fall in each slot of the day, padded with -1."""
    slot = _slot(times, slots)
    counts = np.bincount(slot, minlength=slots)
    steps = np.full((slots, counts.max()), -1)
    steps[np.arange(counts.max()) < counts[:, None]] = np.argsort(slot, kind="stable")
    return steps


def _weights(times: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """[7, slots, R]: what each step counts for on each weekday."""
    weekday = calendar(times)[1][steps]
    wanted = np.arange(7)[:, None, None]
    alike = np.where((weekday >= 5) == (wanted >= 5), SAME_KIND, OTHER_KIND)
    age_weeks = (times[-1] - times[steps]) // np.timedelta64(7, "D")
    fading = 0.5 ** (age_weeks / HALF_LIFE_WEEKS)
    return (np.where(weekday == wanted, 1, alike) * fading * (steps >= 0)).astype(np.float32)


def _shares(codes: np.ndarray, weights: np.ndarray, classes: int) -> np.ndarray:
    """[slots, R, S] -> [7, slots, S, K], NaN where no class was read."""
    by_slot = weights.swapaxes(0, 1)
    sums = np.stack([by_slot @ (codes == code).astype(np.float32) for code in range(classes)], axis=-1)
    with np.errstate(invalid="ignore"):
        shares = sums / sums.sum(axis=-1, keepdims=True)
    return (LEAST_SHARE + (1 - classes * LEAST_SHARE) * shares).swapaxes(0, 1)


def _quantiles(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[slots, R, S] -> [7, slots, S, 3], NaN where no value was read."""
    values = np.ascontiguousarray(values.swapaxes(1, 2), np.float32)
    order = values.argsort(axis=-1)
    rising = np.take_along_axis(values, order, axis=-1)
    order += np.arange(len(values))[:, None, None] * values.shape[-1]
    is_read = ~np.isnan(rising)
    days = []
    for day in weights:
        passed = (day.take(order) * is_read).cumsum(axis=-1)
        places = [(passed >= level * passed[..., -1:]).argmax(axis=-1) for level in LEVELS]
        days.append(np.take_along_axis(rising, np.stack(places, axis=-1), axis=-1))
    return np.stack(days)


def _fill_day(table: np.ndarray) -> np.ndarray:
    """[7, slots, S, C]: a time of day that a site has never read takes its nearest that it has."""
    slots = np.arange(table.shape[1])
    is_read = ~np.isnan(table[0, :, :, 0])
    for site in np.flatnonzero(is_read.any(axis=0) & ~is_read.all(axis=0)):
        read = slots[is_read[:, site]]
        apart = np.abs(slots[:, None] - read)
        table[:, :, site] = table[:, read[np.minimum(apart, len(slots) - apart).argmin(axis=1)], site]
    return table


def _add_network(table: np.ndarray) -> None:
    """The last column becomes the mean of the sites that have readings."""
    sites = table[:, :, :-1]
    is_read = ~np.isnan(sites[:1, :1])
    if is_read.any():
        table[:, :, -1] = sites.mean(axis=2, where=is_read, dtype=np.float32)


@dataclass(frozen=True, kw_only=True)
class UsualWeek:
    """The shares of the classes, and the median value with its 80% interval, by site, weekday and time of day.

    The median is the average with the least absolute error, and one closure does not move it. Recent weeks
    count most, and days of the same kind help a weekday that has few readings.
    """

    sites: tuple[str, ...]
    days: float
    """The length of the record that it was made of."""
    shares: Array
    """[7, slots, S + 1, K] float16. The last column is the mean of the sites; NaN for a site with no reading."""
    quantiles: Array
    """[7, slots, S + 1, 3] float16, likewise. It has no slots if the data has no value."""

    @classmethod
    def fit(cls, data: TimeTable, codes: np.ndarray, values: np.ndarray | None, classes: int) -> Self:
        """From the classes [T, S] and the values [T, S] of a table."""
        first = max(data.grid.steps - WEEKS * 7 * DAY_S // data.step_s, 0)
        times = data.times[first:]
        slots = max(DAY_S // max(data.step_s, COARSE_SLOT_S if data.grid.sites > MANY_SITES else SLOT_S), 1)
        steps = _steps_by_slot(times, slots)
        weights = _weights(times, steps)
        shares = np.full((7, slots, data.grid.sites + 1, classes), np.nan, np.float16)
        quantiles = np.full((7, 0 if values is None else slots, data.grid.sites + 1, len(LEVELS)), np.nan, np.float16)
        width = max(READINGS_AT_ONCE // steps.size, 1)
        for start in range(0, data.grid.sites, width):
            part = slice(start, min(start + width, data.grid.sites))
            shares[:, :, part] = _fill_day(_shares(codes[first:, part][steps], weights, classes))
            if values is not None:
                read = np.where(steps[..., None] >= 0, values[first:, part][steps], np.nan)
                quantiles[:, :, part] = _fill_day(_quantiles(read, weights))
        _add_network(shares)
        _add_network(quantiles)
        sites = tuple(site.id for site in data.sites)
        return cls(sites=sites, days=len(times) * data.step_s / DAY_S, shares=shares, quantiles=quantiles)

    @property
    def has_values(self) -> bool:
        """Whether it was made of values as well as classes."""
        return bool(self.quantiles.size)

    def columns(self, sites: Sequence[Site]) -> np.ndarray:
        """[S]: each site's column, or -1, the network's, if it has no history here."""
        is_read = ~np.isnan(self.shares[0, 0, :, 0])
        if self.has_values:
            is_read |= ~np.isnan(self.quantiles[0, 0, :, 0])
        known = {site: column for column, site in enumerate(self.sites) if is_read[column]}
        return np.array([known.get(site.id, -1) for site in sites], np.int64)

    def ahead(self, data: TimeTable, index: np.ndarray, horizons_min: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The shares [N, H, K] and the quantiles [N, H, 3], so many minutes after the cells `index` of any table."""
        step, site = data.grid.locate(index)
        columns = self.columns(data.sites)[site]
        answers = [self.at(data.times + np.timedelta64(minutes, "m"), step, columns) for minutes in horizons_min]
        shares, quantiles = (np.stack(parts, axis=1) for parts in zip(*answers, strict=True))
        return shares, quantiles

    def at(self, times: np.ndarray, step: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shares [N, K] and the quantiles [N, 3] at `times[step]`, by the local clock, and `columns` [N].

        A site that has values and no classes gets the network's shares.
        """
        slots, width, classes = self.shares.shape[1:]
        first = ((calendar(times)[1] * slots + _slot(times, slots)) * width)[step]
        columns = columns % width
        is_classed = ~np.isnan(self.shares[0, 0, :, 0])
        shares = self.shares.reshape(-1, classes).take(
            first + np.where(is_classed[columns], columns, width - 1), axis=0
        )
        if not self.has_values:
            return shares, np.full((len(shares), len(LEVELS)), np.nan, np.float16)
        return shares, self.quantiles.reshape(-1, len(LEVELS)).take(first + columns, axis=0)
