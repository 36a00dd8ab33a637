"""Windows of a speed table and their context, gathered by index from one array."""

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.blocks import Arrays, InputSettings
from roadstate.features.calendar import calendar
from roadstate.features.encoding import soft_label_encode
from roadstate.features.speeds.usual_day import UsualDay

CENTRE, SPREAD = 0.9, 0.2
"""Standardise a speed over its free-flow speed, which has the same scale on any road."""
HELD_STEPS = 6
"""A gap keeps the last reading for so many steps, and takes the usual speed after that."""
NEIGHBOUR_LAGS = (0, 1, 3)
OLDER_STEPS = (12, 36)
"""The lengths of the moving means of a site's departure from its usual speed."""


def _standard(ratio: np.ndarray) -> np.ndarray:
    return (np.minimum(ratio, 2) - np.float32(CENTRE)) / np.float32(SPREAD)


def _moving_mean(values: np.ndarray, steps: int) -> np.ndarray:
    """[T, S]: the mean of each step and those before it, with zeros before the first."""
    total = values.copy()
    for lag in range(1, min(steps, len(values))):
        total[lag:] += values[:-lag]
    total /= steps
    return total


class SpeedWindows:
    """Every array here is causal: its row t depends on no reading after t."""

    def __init__(
        self,
        data: TimeTable,
        ratio: np.ndarray,
        codes: np.ndarray,
        numbers: np.ndarray,
        neighbours: np.ndarray,
        usual: UsualDay,
        ahead: tuple[int, ...],
        settings: InputSettings,
    ) -> None:
        """`ratio` is [T, S]. `numbers` and `neighbours` are for its columns, then for neighbours that it lacks."""
        self.settings, self.codes, self.numbers, self.neighbours = (
            settings,
            codes.ravel(),
            numbers,
            neighbours,
        )
        (steps, self.sites), self.columns = ratio.shape, len(numbers)
        self.per_day = 86_400 / data.step_s
        self.lead = max(settings.window, *NEIGHBOUR_LAGS, 1)
        step = np.timedelta64(data.step_s, "s")
        past = usual.rows(np.concatenate([data.times[0] - np.arange(self.lead, 0, -1) * step, data.times]))
        coming = usual.rows(data.times[:, None] + np.array([0, *ahead]) * step)
        # A short table needs few of the usual rows, and converting the rest would take longer than predicting.
        needed = np.union1d(np.union1d(past, coming), usual.whole_week())
        self.usual, self.usual_rows = usual.at(needed, numbers), np.searchsorted(needed, coming)
        self.usual[..., 0] = _standard(self.usual[..., 0])
        self.usual[..., 1:] = 3 * self.usual[..., 1:] - 0.5
        self.speed = self.usual[..., 0][np.searchsorted(needed, past)]
        self.departure = self.speed.copy()
        readings, own = _standard(ratio), self.speed[self.lead :, : self.sites]
        seen = ~np.isnan(readings)
        for lag in range(min(HELD_STEPS, steps - 1), -1, -1):
            np.copyto(own[lag:], readings[: steps - lag], where=seen[: steps - lag])
        np.subtract(self.speed, self.departure, out=self.departure)

        self.fraction, weekday = calendar(data.times)
        if settings.context:
            departure = self.departure[self.lead :, : self.sites]
            self.ahead = np.array(ahead)
            self.older = [_moving_mean(departure, length).ravel() for length in OLDER_STEPS]
            self.older.append(_moving_mean((~seen).astype(np.float32), OLDER_STEPS[0]).ravel())
            network = (departure * seen).sum(axis=1, dtype=np.float64) / np.maximum(seen.sum(axis=1), 1)
            angles = 2 * np.pi * self.fraction[:, None] * np.array([1, 2, 3, 4])
            shared = [2 * self.fraction - 1, 3 * network, np.sin(angles), np.cos(angles)]
            self.shared = np.column_stack([*shared, soft_label_encode(weekday, 7, settings.soft_label)]).astype("f4")
            self.character = self.usual[-len(usual.whole_week()) :].mean(axis=0)

    def __call__(self, index: np.ndarray) -> Arrays:
        step, site = np.divmod(index, self.sites)
        row = (step + self.lead) * self.columns
        window = (row + site)[:, None] - np.arange(self.settings.window - 1, -1, -1) * self.columns
        context = self._context(index, step, site, row) if self.settings.context else np.empty((len(index), 0), "f4")
        return {
            "values": self.speed.take(window)[:, None],
            "context": context,
            "start": (self.fraction[step] * self.per_day - (self.settings.window - 1)).astype(np.float32),
            "site": self.numbers[site],
            "current": self.codes[index].astype(np.int64),
        }

    def _context(self, index: np.ndarray, step: np.ndarray, site: np.ndarray, row: np.ndarray) -> np.ndarray:
        others = row[:, None] + self.neighbours[site]
        usual = self.usual.reshape(-1, 3).take(self.usual_rows[step] * self.columns + site[:, None], axis=0)
        # The target's time a day and a week ago. Before the record, or not yet past, it reads row 0: no departure.
        back = np.concatenate([round(days * self.per_day) - self.ahead for days in (1, 7)])
        earlier = np.where(back >= 0, np.maximum(step[:, None] + self.lead - back, 0), 0)
        parts = [
            *(self.speed.take(others - lag * self.columns) for lag in NEIGHBOUR_LAGS),
            self.departure.take(others),
            usual.reshape(len(index), -1),
            self.departure.take(earlier * self.columns + site[:, None]),
            *(older[index, None] for older in self.older),
            self.shared[step],
            self.character[site],
        ]
        return np.concatenate(parts, axis=1)
