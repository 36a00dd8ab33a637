"""The panel's roads, and the cells of each on which every model is scored."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from roadstate.data.reading import read
from roadstate.data.types import TimeTable
from roadstate.tasks.preparation import prepare

NAMED = ("metr-la", "pems-bay-16", "pems-urban", "aarhus")
FILES = {"pems-corridor": "pems-corridor/readings.csv", "england-2013": "england-2013.csv"}
"""These have no address to download them from, and are looked for in ROADSTATE_MIRROR."""
ROADS = (*NAMED, *FILES)
CELLS = 200_000
LEAD = 11
"""The test is scored from so many steps after its cut."""


@dataclass(frozen=True)
class Road:
    """A set, cut at 70% and 80%. Each site carries its free-flow speed, so that all models share the classes."""

    name: str
    data: TimeTable

    @classmethod
    def read(cls, name: str) -> "Road":
        data = read(name if name in NAMED else Path(os.environ["ROADSTATE_MIRROR"], FILES[name]))
        free_flow = prepare(data).task.free_flow_mph
        known = [None if np.isnan(mph) else float(mph) for mph in free_flow]
        sites = tuple(replace(site, free_flow_mph=mph) for site, mph in zip(data.sites, known, strict=True))
        return cls(name, replace(data, sites=sites))

    @property
    def test_cut(self) -> int:
        return int(0.8 * self.data.grid.steps)

    def steps_in(self, hours: float) -> int:
        return round(hours * 3600 / self.data.step_s)

    def scored_steps(self, most: int | None = None) -> np.ndarray:
        """A seeded sample of the test's steps, with about CELLS cells."""
        steps = self.test_cut + LEAD + np.flatnonzero(self.data.present[self.test_cut + LEAD :].any(axis=1))
        count = min(math.ceil(CELLS / self.data.grid.sites), most or len(steps))
        return np.sort(np.random.default_rng(0).permutation(steps)[:count])

    def file_from(self, days: float | None) -> tuple[TimeTable, int]:
        """The record from so many days before the test, their last eighth for validation; and the steps cut off."""
        if days is None:
            return self.data, 0
        steps = self.steps_in(24 * days)
        cuts = (str(self.data.times[self.test_cut - steps // 8]), str(self.data.times[self.test_cut]))
        start = self.test_cut - steps
        return replace(self.data.during(slice(start, None)), cuts=cuts), start
