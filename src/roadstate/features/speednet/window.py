"""The inputs of `speednet` for some steps of one day: each site's last hours beside its usual day.

Speeds are divided by a scale, the site's 85th percentile, so that one model serves freeways and streets.
Arrays have their features first, then the n steps, then the S sites.
"""

from dataclasses import dataclass

import numpy as np

from roadstate.features.speednet import survey as surveys
from roadstate.features.speednet import usual_day
from roadstate.features.speednet.record import DAY_S, Record, is_rest, split_gaps
from roadstate.features.speednet.survey import Survey
from roadstate.features.speednet.usual_day import MEAN, RECENT, SPREAD, WEEKDAY, WEIGHT, KeptDay, usual_at

NEAR = 12
"""The units that are read one by one."""
DENSE = 36
"""The units in which the last reading is sought."""
FAR_S = np.array([3.5, 4, 4.5, 5, 6, 7, 8, 10, 12, 14, 17, 20]) * 3600
BLOCKS = ((0, 1), (0, 3), (3, 6), (6, 12), (12, 18), (18, 24), (24, 36), (36, 41), (41, 48))
"""Ranges of lags that are averaged."""
PATH_S = np.array([0, 10, 20, 30, 45, 60, 90]) * 60
TAPS = np.array([-2, -1, 0, 1, 2])
TAP_WEIGHTS = np.array([1, 2, 3, 2, 1], np.float32) / 9
TAP_S = 270
SLOWEST_SCALE_MPH = 10
UNKNOWN_MPH = 55
GAIN = 5
"""Differences of speed are multiplied by this over the scale, which brings them near 1."""

CELL_FEATURES = 77
TARGET_FEATURES = 15


def look_back(step_s: int) -> int:
    """The steps before t that a forecast can depend on: 30 days, on a grid of up to an hour."""
    window_s = max(2 * DAY_S, (DENSE + 2) * step_s)
    return -(-(usual_day.DAYS * max(DAY_S, step_s) + window_s) // step_s)


@dataclass(frozen=True)
class Window:
    """Everything that the network reads for n steps, S sites and H horizons."""

    cells: np.ndarray
    """[CELL_FEATURES, n, S]"""
    targets: np.ndarray
    """[TARGET_FEATURES, H, n, S]. The first is the way from the last reading to the usual speed at the horizon."""
    last: np.ndarray
    """[n, S]: the last reading in mph, or the usual speed where there is none."""
    scale: np.ndarray
    """[n, S]: the mph in one unit of the network's output."""


def _squash(values: np.ndarray) -> np.ndarray:
    """Spread out small differences, which would otherwise be lost beside those of a jam."""
    return values / np.sqrt(np.abs(values) + 0.1)


def _block_means(values: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each of BLOCKS, 0 for an empty one; and the share of it that was read."""
    averaging = np.zeros((len(BLOCKS), len(values)), np.float32)
    for row, (start, stop) in zip(averaging, BLOCKS, strict=True):
        row[start:stop] = 1 / (stop - start)
    shares = np.tensordot(averaging, seen, 1)
    return np.tensordot(averaging, values, 1) / np.maximum(shares, 1e-6), shares


def _last_reading(speeds: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The newest reading of [lags, n, S], NaN if there is none; and its lag."""
    last = speeds[0].copy()
    age = np.zeros_like(last)
    steps, sites = np.nonzero(seen[0] == 0)
    found = seen[:, steps, sites]
    lag = found.argmax(axis=0)
    last[steps, sites] = np.where(found.any(axis=0), speeds[lag, steps, sites], np.nan)
    age[steps, sites] = np.where(found.any(axis=0), lag, len(speeds))
    return last, age


def _dial(seconds: np.ndarray, turns: int) -> list[np.ndarray]:
    angle = (2 * np.pi * turns / DAY_S * (seconds % DAY_S))[..., None]
    return [np.sin(angle), np.cos(angle)]


def _stack(features: list[np.ndarray | float], shape: tuple[int, ...]) -> np.ndarray:
    stacked = np.empty((len(features), *shape), np.float32)
    for row, feature in zip(stacked, features, strict=True):
        row[...] = feature
    return stacked


class _Rows:
    """The readings and the usual day at the rows that some steps need, and at no others."""

    def __init__(self, record: Record, now: np.ndarray, lags: np.ndarray, later: np.ndarray, kept: KeptDay | None):
        self.rows = np.union1d(now - lags[:, None], later)
        self.usual = usual_at(record, self.rows, int(now[0]))
        if kept:
            kept.fill(self.usual, record, self.rows, int(now[0]))
        self.known = (self.usual[WEIGHT] > 0).astype(np.float32)
        self.lagged = np.searchsorted(self.rows, now - lags[:, None])
        past = slice(self.lagged.max() + 1)
        self.speeds, self.seen = split_gaps(record.units(self.rows[past]))
        self.compared = self.seen * self.known[past]
        self.departures = (self.speeds - self.usual[MEAN, past]) * self.compared

    def usual_around(self, taps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The usual day [5, ..., S] smoothed over rows [TAPS, ...], and 1 where it is known."""
        places = np.searchsorted(self.rows, taps)
        # Most steps share their rows with others, so each set of rows is smoothed once.
        distinct, inverse = np.unique(places[0] * len(self.rows) + places[-1], return_index=True, return_inverse=True)[
            1:
        ]
        places = places.reshape(len(TAPS), -1)[:, distinct]
        usual = sum(weight * self.usual[:, tap] for weight, tap in zip(TAP_WEIGHTS, places, strict=True))
        known = np.tensordot(TAP_WEIGHTS, self.known[places], 1)
        usual[:WEIGHT] /= np.maximum(known, 1e-6)
        inverse = inverse.reshape(taps.shape[1:])
        return usual[:, inverse], (known > 0).astype(np.float32)[inverse]


def _taps(record: Record, now: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """[TAPS, *ahead.shape]: rows around each horizon. Past a day ahead, the usual day would read the future."""
    reach = record.rows_in(TAP_S) if record.step_s < 2 * TAP_S else 0
    centre = np.minimum(ahead, max(record.rows_in(DAY_S), 1) - TAPS[-1] * reach)
    return now + centre + TAPS[:, None, None] * reach


def _fine_grain(record: Record, now: np.ndarray, last: np.ndarray) -> tuple[np.ndarray | float, np.ndarray | float]:
    """On a grid of under five minutes: the very last reading less the unit's mean, and the jitter, in mph."""
    if record.stride == 1:
        return 0.0, 0.0
    readings = record.readings(now - np.arange(NEAR)[:, None])
    changes, both = split_gaps(np.abs(np.diff(readings, axis=0)))
    return np.nan_to_num(readings[0] - last), changes.sum(axis=0) / np.maximum(both.sum(axis=0), 1)


def window(
    record: Record,
    now: np.ndarray,
    ahead: np.ndarray,
    survey: Survey,
    kept: KeptDay | None = None,
    visible: np.ndarray | None = None,
) -> Window:
    """For rows `now` [n] of one day, and horizons `ahead` [H, n] in rows.

    `visible` [n] hides all but each step's last so many rows, which is how training imitates a short record.
    """
    lags = np.concatenate([np.arange(DENSE) * record.stride, record.rows_in(FAR_S)])
    path_taps = _taps(record, now, record.rows_in(PATH_S)[:, None])
    target_taps = _taps(record, now, ahead)
    rows = _Rows(record, now, lags, np.union1d(path_taps, target_taps), kept)
    speeds = rows.speeds[rows.lagged]
    seen = rows.seen[rows.lagged]
    if visible is not None:
        seen *= (lags[:, None] < visible)[..., None]
        speeds *= seen
    path, path_known = rows.usual_around(path_taps)
    target, target_known = rows.usual_around(target_taps)

    last, age = _last_reading(speeds[:DENSE], seen[:DENSE])
    is_read = ~np.isnan(last)
    typical = np.where(survey.days > 0, survey.percentiles[1], np.float32(UNKNOWN_MPH))
    last = np.where(is_read, last, np.where(path_known[0], path[MEAN, 0], typical))
    fastest = np.maximum(speeds.max(axis=0), last)
    scale = np.maximum(np.maximum(survey.percentiles[0], 0.85 * fastest), SLOWEST_SCALE_MPH)
    gain = GAIN / scale

    near = (speeds[:NEAR] - last) * seen[:NEAR] * gain
    pairs = seen[1:NEAR] * seen[: NEAR - 1]
    changes = np.abs(np.diff(near, axis=0)) * pairs
    means, shares = _block_means(speeds, seen)
    departed = rows.departures[rows.lagged]
    departures = _block_means(departed, rows.compared[rows.lagged])[0] * gain
    has_past = (survey.days > 0).astype(np.float32)
    peers = has_past / max(has_past.sum(), 1)
    latest, jitter = _fine_grain(record, now, last)
    times = record.clock(now, int(now[0]))
    weekday = record.weekday(times)[:, None]

    cells: list[np.ndarray | float] = [
        last * gain - 4,
        last / 20 - 2.5,
        2 * np.log(scale / 60),
        fastest * gain - GAIN,
        is_read,
        np.log1p(age),
        *_squash(near[1:]),
        near.min(axis=0),
        near.max(axis=0),
        *(1 - shares[[0, 1, 2, 3, 4, 6, 8]]),
        np.log(changes[:3].sum(axis=0) / np.maximum(pairs[:3].sum(axis=0), 1) + 0.02) / 2 + 1,
        np.log(changes.sum(axis=0) / np.maximum(pairs.sum(axis=0), 1) + 0.02) / 2 + 1,
        *((means[1:7] - last) * (shares[1:7] > 0) * gain),
        *_squash(departures),
        np.abs(departed[:DENSE]).mean(axis=0) * gain,
        *_squash((path[MEAN] - last) * path_known * gain),
        *(2 * path[SPREAD, [0, 3, 5]] * path_known[[0, 3, 5]] * gain),
        *(2 * path[WEEKDAY, [0, 4]] * gain),
        *(2 * path[RECENT, [0, 4]] * gain),
        path_known[0],
        np.log1p(path[WEIGHT, 0]) / 2,
        *((survey.percentiles[:, None] * gain - GAIN) * has_past / 2),
        survey.roughness * gain * 2,
        np.log1p(np.minimum(survey.days, surveys.DAYS)) / 2,
        *(3 * (departures[[1, 3]] @ peers)[..., None] * has_past),
        ((1 - seen[0]) @ peers)[:, None] * has_past,
        latest * gain,
        jitter * gain,
        *_dial(times, 1),
        *_dial(times, 2),
        is_rest(weekday),
        np.log(record.step_s / 300) / 2,
    ]

    ahead_s = ahead * record.step_s
    hours = ahead_s[..., None] / 3600
    targets: list[np.ndarray | float] = [
        (target[MEAN] - last) * target_known * gain,
        (target[MEAN] - path[MEAN, 0]) * target_known * path_known[0] * gain,
        (target[MEAN] * gain - 4) * target_known,
        2 * target[SPREAD] * target_known * gain,
        2 * target[WEEKDAY] * gain,
        2 * target[RECENT] * gain,
        target_known,
        np.log1p(target[WEIGHT]) / 2,
        np.log(hours) / 2,
        *(2 * np.exp(-hours / fading) for fading in (0.25, 1, 4)),
        *_dial(times + ahead_s, 1),
        is_rest(record.weekday(times + ahead_s))[..., None],
    ]
    return Window(_stack(cells, last.shape), _stack(targets, target_known.shape), last, scale / GAIN)
