"""The readings and the usual day at the rows that some steps of one day need, and at no others."""

from dataclasses import dataclass

import numpy as np

from roadstate.features.speednet import usual_day
from roadstate.features.speednet.record import DAY_S, Record, split_gaps
from roadstate.features.speednet.usual_day import MEAN, WEIGHT, KeptDay, usual_at

DENSE = 36
"""The last so many units are all read."""
FAR_S = np.array([3.5, 4, 4.5, 5, 6, 7, 8, 10, 12, 14, 17, 20]) * 3600
"""And one unit at each of these lags."""
PATH_S = np.array([0, 10, 20, 30, 45, 60, 90]) * 60
"""Whatever the horizons, the usual day is read so far ahead."""
TAPS = np.array([-2, -1, 0, 1, 2])
TAP_WEIGHTS = np.array([1, 2, 3, 2, 1], np.float32) / 9
TAP_S = 270


def look_back(step_s: int) -> int:
    """The steps before t that a forecast can depend on: 30 days, on a grid of up to an hour."""
    window_s = max(2 * DAY_S, (DENSE + 2) * step_s)
    return -(-(usual_day.DAYS * max(DAY_S, step_s) + window_s) // step_s)


@dataclass(frozen=True)
class Smoothed:
    """The usual day around some rows ahead of each step."""

    usual: np.ndarray
    """[5, R, S]"""
    known: np.ndarray
    """[R, S]: 1 where there is a usual speed."""
    places: np.ndarray
    """[rows ahead, n] into R. Most steps share their rows with others."""

    def at(self, steps: slice) -> tuple[np.ndarray, np.ndarray]:
        """[5, rows ahead, steps, S], and `known` likewise."""
        places = self.places[:, steps]
        return self.usual.take(places, axis=1), self.known[places]


def _taps(record: Record, now: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """[TAPS, len(ahead), n]: rows around each horizon. Past a day ahead, the usual day would read the future."""
    reach = record.rows_in(TAP_S) if record.step_s < 2 * TAP_S else 0
    centre = np.minimum(ahead, record.day_rows - TAPS[-1] * reach)
    return now + centre + TAPS[:, None, None] * reach


def _smooth(usual: np.ndarray, known: np.ndarray, taps: np.ndarray) -> Smoothed:
    """`taps` [TAPS, rows ahead, n] are positions in `usual`."""
    _, distinct, places = np.unique(taps[0], return_index=True, return_inverse=True)
    around = taps.reshape(len(TAPS), -1)[:, distinct]
    smoothed = np.zeros((len(usual), len(distinct), usual.shape[-1]), np.float32)
    for weight, tap in zip(TAP_WEIGHTS, around, strict=True):
        smoothed += weight * usual.take(tap, axis=1)
    share = np.tensordot(TAP_WEIGHTS, known[around], 1)
    smoothed[:WEIGHT] /= np.maximum(share, 1e-6)
    return Smoothed(smoothed, (share > 0).astype(np.float32), places)


class Stretch:
    """For rows `now` [n] of one day, and horizons `ahead` in rows: [H, n], or [H, 1] for the same at every step."""

    def __init__(self, record: Record, now: np.ndarray, ahead: np.ndarray, kept: KeptDay | None = None) -> None:
        self.record = record
        self.now = now
        self.ahead = np.broadcast_to(ahead, (len(ahead), len(now)))
        self.lags = np.concatenate([np.arange(DENSE) * record.stride, record.rows_in(FAR_S)])
        path_taps = _taps(record, now, record.rows_in(PATH_S)[:, None])
        target_taps = _taps(record, now, ahead)
        rows = np.union1d(now - self.lags[:, None], np.union1d(path_taps, target_taps))

        usual = usual_at(record, rows, int(now[0]))
        if kept:
            kept.fill(usual, record, rows, int(now[0]))
        known = (usual[WEIGHT] > 0).astype(np.float32)
        self.path = _smooth(usual, known, np.searchsorted(rows, path_taps))
        self.target = _smooth(usual, known, np.searchsorted(rows, target_taps))

        # [lags, n] into the four tables below, each of which is 0 where there is no value.
        self.lagged = np.searchsorted(rows, now - self.lags[:, None])
        past = slice(self.lagged.max() + 1)
        self.speeds, self.seen = split_gaps(record.units(rows[past]))
        self.compared = self.seen * known[past]
        self.departures = (self.speeds - usual[MEAN, past]) * self.compared
