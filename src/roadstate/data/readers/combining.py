"""How the rows that meet on one grid point become one value. The order of the rows plays no part, except
that of two values for the same site, lane and time the later in the file is a resend, and replaces the other.
"""

from collections.abc import Callable

import numpy as np

from roadstate.data.readers.headers import says
from roadstate.data.readers.vocabulary import HOURLY, kind_of

Reduce = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From values, and the start of each run of them, to a value for each run."""
Rule = tuple[Reduce, Reduce]
"""For the readings of one lane within a step, and then for the lanes."""
total, highest, lowest = np.add.reduceat, np.maximum.reduceat, np.minimum.reduceat


def mean(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return total(values, starts) / np.diff(starts, append=len(values))


def last(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return values[np.append(starts[1:], len(values)) - 1]


def bearing(degrees: np.ndarray, starts: np.ndarray) -> np.ndarray:
    angles = np.radians(degrees)
    return np.degrees(np.arctan2(total(np.sin(angles), starts), total(np.cos(angles), starts))).round(6) % 360


MEAN: Rule = (mean, mean)
WORST: Rule = (highest, highest)
LATEST: Rule = (last, last)


def rule_for(name: str) -> Rule:
    """The rule that suits the quantity which a name tells."""
    if kind_of(name) == "flow" and not says(name, "incidents?|accidents?"):
        return (mean if says(name, HOURLY) else total), total
    if says(name, "wind_?dir(ection)?"):
        return bearing, bearing
    if says(name, "max|maximum|gust|incidents?|accidents?|closure"):
        return WORST
    if says(name, r"min|minimum|\w*grip|friction") and not says(name, r"\d+_min"):
        return lowest, lowest
    is_amount = says(name, r"(rain|precip|prcp|snowfall)\w*_(mm|cm|in)$|rain(fall)?$|precip(itation)?$")
    return (total, mean) if is_amount and not says(name, rf"{HOURLY}|\d+_?h\w*|accum\w*|daily") else MEAN


def _starts(groups: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(groups, prepend=-1))


class Meeting:
    """The n rows that go to a grid of T steps by S sites. Most are alone in their cell, and cost no sorting."""

    def __init__(
        self, cells: np.ndarray, shape: tuple[int, int], early_s: np.ndarray, lanes: np.ndarray, resends: bool
    ) -> None:
        """Each array is [n]. `cells` is -1 for a row that has no place. Without `resends`, all rows count."""
        self.shape, self._resends = shape, resends
        placed = np.flatnonzero(cells >= 0).astype(np.int32)
        crowded = (np.bincount(cells[placed]) > 1)[cells[placed]]
        self._lone = placed[~crowded]
        self._lone_cells = cells[self._lone]
        shared = placed[crowded]
        lane = cells[shared].astype(np.int64) * (lanes.max() + 1) + lanes[shared]
        instant = (lane + 1) * (early_s.max() + 1) - early_s[shared]
        order = np.argsort(instant, kind="stable")
        self._shared, self._lane, self._instant = shared[order], lane[order], instant[order]
        self._cell = cells[self._shared]
        self.used = np.zeros(len(cells), bool)
        self.used[self._lone] = True
        """[n] the rows that the last `combine` could use."""
        self.ever_used = self.used.copy()
        self.disputed = np.zeros(len(cells), bool)
        """[n] the rows whose value replaced another value, or was replaced by one."""

    def keep_latest(self) -> None:
        """Let each cell's latest row stand for it whole."""
        latest = np.diff(self._cell, append=-1) != 0
        self.used[self._shared[latest]] = True
        self._lone = np.append(self._lone, self._shared[latest])
        self._lone_cells = np.append(self._lone_cells, self._cell[latest])
        self._shared = self._shared[:0]
        order = np.argsort(self._lone, kind="stable")  # Values are gathered faster in the order of the rows.
        self._lone, self._lone_cells = self._lone[order], self._lone_cells[order]

    def _standing(self, values: np.ndarray) -> np.ndarray:
        """The places among the shared rows of the values that are neither missing nor replaced."""
        valid = np.flatnonzero(~np.isnan(values[self._shared]))
        if not self._resends:
            return valid
        replaced = np.flatnonzero(np.diff(self._instant[valid]) == 0)
        old, new = self._shared[valid[replaced]], self._shared[valid[replaced + 1]]
        differ = values[old] != values[new]
        self.disputed[old[differ]] = self.disputed[new[differ]] = True
        return np.delete(valid, replaced)

    def combine(self, values: np.ndarray, rule: Rule, *, weights: np.ndarray | None = None) -> np.ndarray:
        """[T, S] from [n] floats, NaN for a missing one. A cell whose rows all have `weights` is their mean."""
        grid = np.full(self.shape[0] * self.shape[1], np.nan, values.dtype)
        grid[self._lone_cells] = values[self._lone]
        standing = self._standing(values)
        rows = self._shared[standing]
        self.used[self._shared] = False
        self.used[rows] = True
        self.ever_used |= self.used
        if len(rows):
            amounts, cells = values[rows].astype(float), self._cell[standing]
            lane_starts, cell_starts = _starts(self._lane[standing]), _starts(cells)
            within_step, across_lanes = rule
            combined = across_lanes(within_step(amounts, lane_starts), _starts(cells[lane_starts]))
            if weights is not None:
                weight = total(weights[rows].astype(float), cell_starts)
                np.divide(total(amounts * weights[rows], cell_starts), weight, out=combined, where=weight > 0)
            grid[cells[cell_starts]] = combined.round(9)  # so that a speed on a class bound stays on it
        return grid.reshape(self.shape)

    def choose(self, codes: np.ndarray, rule: Rule) -> np.ndarray:
        """As `combine`, for codes, of which -1 is the missing one."""
        values = np.where(codes < 0, np.nan, codes.astype(np.result_type(codes, np.float32)))
        return np.nan_to_num(self.combine(values, rule), nan=-1).astype(codes.dtype)
