"""A speed table made ready for gathering: no gaps, one scale, and the usual speed beside each. T steps, S sites."""

from functools import cached_property

import numpy as np

from roadstate.data.grid import Grid
from roadstate.data.types import TimeTable
from roadstate.features.calendar import calendar
from roadstate.features.speeds.usual_day import UsualDay

CENTRE = 0.9
SPREAD = 0.2
"""These two standardise a speed over its free-flow speed, which has the same scale on any road."""
HELD_STEPS = 6
"""A gap keeps the last reading for so many steps, and takes the usual speed after that."""


def _standard(ratio: np.ndarray) -> np.ndarray:
    return (np.minimum(ratio, 2) - np.float32(CENTRE)) / np.float32(SPREAD)


def _moving_mean(values: np.ndarray, steps: int) -> np.ndarray:
    """[T, S]: the mean of each step and those before it, with zeros before the first."""
    total = values.copy()
    for lag in range(1, min(steps, len(values))):
        total[lag:] += values[:-lag]
    total /= steps
    return total


class SpeedHistory:
    """Every array here is causal: its row t depends on no reading after t.

    `speed` and `departure` lie on `padded`. That grid begins `lead` steps before the data, and after the data's own
    sites it has the neighbours that the data lacks. Where there is no reading they hold the usual speed.
    """

    def __init__(
        self,
        data: TimeTable,
        ratio: np.ndarray,
        numbers: np.ndarray,
        neighbours: np.ndarray,
        usual: UsualDay,
        ahead: tuple[int, ...],
        lead: int,
    ) -> None:
        """`ratio` [T, S] is speed over free-flow speed. `numbers` are the model's, for each column of `padded`."""
        self.grid = data.grid
        self.padded = Grid(lead + data.grid.steps, len(numbers))
        self.lead = lead
        self.numbers = numbers
        self.neighbours = neighbours
        self.fraction, self.weekday = calendar(data.times)
        self.seen = ~np.isnan(ratio)

        step = np.timedelta64(data.step_s, "s")
        past = usual.rows(np.concatenate([data.times[0] - np.arange(lead, 0, -1) * step, data.times]))
        coming = usual.rows(data.times[:, None] + np.array([0, *ahead]) * step)
        # A short table needs few of the usual rows, and converting the rest would take longer than predicting.
        needed = np.union1d(np.union1d(past, coming), usual.whole_week())
        self.usual = usual.at(needed, numbers)
        self.usual[..., 0] = _standard(self.usual[..., 0])
        self.usual[..., 1:] = 3 * self.usual[..., 1:] - 0.5
        self.usual_rows = np.searchsorted(needed, coming)
        self.character = self.usual[-len(usual.whole_week()) :].mean(axis=0)

        usual_speed = self.usual[..., 0][np.searchsorted(needed, past)]
        self.speed = usual_speed.copy()
        self._hold(_standard(ratio))
        self.departure = np.subtract(self.speed, usual_speed, out=usual_speed)
        self._mean_departures: dict[int, np.ndarray] = {}
        self._missing_shares: dict[int, np.ndarray] = {}

    def _own(self, padded: np.ndarray) -> np.ndarray:
        return padded[self.lead :, : self.grid.sites]

    def _hold(self, readings: np.ndarray) -> None:
        own = self._own(self.speed)
        steps = self.grid.steps
        for lag in range(min(HELD_STEPS, steps - 1), -1, -1):
            np.copyto(own[lag:], readings[: steps - lag], where=self.seen[: steps - lag])

    def own_cells(self, cells: np.ndarray) -> np.ndarray:
        """[B]: the same cells on `padded`."""
        step, site = self.grid.locate(cells)
        return self.padded.cells(step + self.lead, site)

    def neighbour_cells(self, cells: np.ndarray) -> np.ndarray:
        """[B, neighbours], on `padded`."""
        step, site = self.grid.locate(cells)
        return self.padded.cells(step[:, None] + self.lead, self.neighbours[site])

    def mean_departure(self, steps: int) -> np.ndarray:
        """[T, S], over so many steps."""
        if steps not in self._mean_departures:
            self._mean_departures[steps] = _moving_mean(self._own(self.departure), steps)
        return self._mean_departures[steps]

    def missing_share(self, steps: int) -> np.ndarray:
        """[T, S], of so many steps."""
        if steps not in self._missing_shares:
            self._missing_shares[steps] = _moving_mean((~self.seen).astype(np.float32), steps)
        return self._missing_shares[steps]

    @cached_property
    def network_departure(self) -> np.ndarray:
        """[T]: the mean over the sites that have a reading."""
        total = (self._own(self.departure) * self.seen).sum(axis=1, dtype=np.float64)
        return total / np.maximum(self.seen.sum(axis=1), 1)
