"""All that the service knows after one update. It never changes, so any thread may read it."""

import uuid
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from roadstate.data.grid_columns import time_text
from roadstate.data.routes import Route
from roadstate.data.types import Site, TimeTable
from roadstate.serving.issues import Issue
from roadstate.serving.past import Past, States
from roadstate.serving.scorecard import Scorecard
from roadstate.serving.wording import Wording

Value = TypeVar("Value")
SHOWN_STEPS = 36
"""How far back the dashboard's slider goes: three hours of speeds, or twelve of road weather."""
JUDGED_DAYS = 7
MOST_CACHED = 64


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """The latest forecast, with the readings that led up to it."""

    issue: Issue
    past: Past
    wording: Wording
    arrived: float
    """The real time at which a reading for the forecast's own time last came."""
    last_readings: np.ndarray
    """[S]: the time of each site's last reading, as `Window.last_readings`."""
    routes: tuple[Route, ...] = ()
    travel_times: pl.DataFrame | None = None
    """The table of `predict --routes`."""
    notes: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    """What the user must mend, a sentence each."""
    version: str = field(default_factory=lambda: uuid.uuid4().hex)
    _cache: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def sites(self) -> tuple[Site, ...]:
        """In the order of every array over the sites."""
        return self.past.catalogue.sites

    @property
    def step_s(self) -> int:
        """The grid's step."""
        return self.past.catalogue.step_s

    @cached_property
    def recent(self) -> TimeTable:
        """The steps that are shown, after those whose readings are still fresh at the first of them."""
        back = np.arange(SHOWN_STEPS + self.past.task.fresh_steps)[::-1]
        return self.past.table((self.issue.time - self.step_s * back).tolist())

    @cached_property
    def measured(self) -> States:
        """[T, S] of `recent`."""
        return self.past.states(self.recent)

    @cached_property
    def held(self) -> States:
        """`measured`, with each reading standing for as long as it is fresh."""
        return self.past.held(self.measured)

    @property
    def as_of(self) -> str:
        """The forecast's time, by the sites' clock."""
        return time_text(self.recent, -1)

    @property
    def day(self) -> date:
        """The forecast's date, by the sites' clock."""
        return self.recent.times[-1].astype("datetime64[D]").item()

    def local_s(self, minutes: float) -> int:
        """The time on the wall, so many minutes after the forecast's own."""
        times = self.recent.times.astype(np.int64)
        steps = round(60 * minutes / self.step_s)
        return int(times[steps - 1] if -len(times) < steps < 0 else times[-1] + steps * self.step_s)

    def clock(self, minutes: float) -> str:
        """`local_s` as 14:05."""
        return str(np.datetime64(self.local_s(minutes), "s"))[11:16]

    @property
    def scorecard(self) -> Scorecard:
        """In the unit of the data."""
        return Scorecard(self.past.store, self.wording.quantity, self.step_s, len(self.past.task.classes))

    @cached_property
    def last_week(self) -> dict[str, Any]:
        """The scores by which the model is watched."""
        return self.scorecard.between(self.day - timedelta(JUDGED_DAYS - 1), self.day, daily=False)

    def cached(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What `make` gives, made once for all the clients that ask."""
        if (known := self._cache.get(key)) is not None:
            return known
        if len(self._cache) >= MOST_CACHED:
            self._cache.clear()
        value = self._cache[key] = make()
        return value
