"""The inputs of `speednet` for some steps of one day: each site's last hours beside its usual day.

Speeds are divided by a scale, the site's 85th percentile, so that one model serves freeways and streets.
Arrays have their features first, then the n steps, then the S sites. The shipped weights fix the features' order.
"""

from dataclasses import dataclass

import numpy as np

from roadstate.features.speednet import survey as surveys
from roadstate.features.speednet.record import DAY_S, is_rest, split_gaps
from roadstate.features.speednet.stretch import DENSE, FAR_S, Stretch
from roadstate.features.speednet.survey import Survey
from roadstate.features.speednet.usual_day import MEAN, RECENT, SPREAD, WEEKDAY, WEIGHT

NEAR = 12
"""The units that are read one by one."""
BLOCKS = ((0, 1), (0, 3), (3, 6), (6, 12), (12, 18), (18, 24), (24, 36), (36, 41), (41, 48))
"""Ranges of lags that are averaged."""
SLOWEST_SCALE_MPH = 10
UNKNOWN_MPH = 55
GAIN = 5
"""Differences of speed are multiplied by this over the scale, which brings them near 1."""

CELL_FEATURES = 77
TARGET_FEATURES = 15

Features = list[np.ndarray | float]
"""Each broadcasts to [n, S], or for a target to [H, n, S]."""

_LAGS = np.arange(DENSE + len(FAR_S))
_AVERAGING = np.array([((start <= _LAGS) & (stop > _LAGS)) / (stop - start) for start, stop in BLOCKS], np.float32)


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
    hour_top: np.ndarray
    """[n, S]: the highest speed of the last hour in mph, or infinity where over half of that hour is missing."""


def _squash(values: np.ndarray) -> np.ndarray:
    """Spread out small differences, which would otherwise be lost beside those of a jam."""
    return values / np.sqrt(np.abs(values) + 0.1)


def _block_means(values: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each of BLOCKS, 0 for an empty one; and the share of it that was read."""
    shares = np.tensordot(_AVERAGING, seen, 1)
    return np.tensordot(_AVERAGING, values, 1) / np.maximum(shares, 1e-6), shares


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


def _dial(seconds: np.ndarray, turns: int) -> Features:
    angle = (2 * np.pi * turns / DAY_S * (seconds % DAY_S)).astype(np.float32)[..., None]
    return [np.sin(angle), np.cos(angle)]


def _stack(features: Features, shape: tuple[int, ...]) -> np.ndarray:
    stacked = np.empty((len(features), *shape), np.float32)
    for row, feature in zip(stacked, features, strict=True):
        row[...] = feature
    return stacked


class _Steps:
    """What the groups of features share."""

    def __init__(self, stretch: Stretch, steps: slice, survey: Survey, visible: np.ndarray | None) -> None:
        self.record = stretch.record
        self.survey = survey
        self.now = stretch.now[steps]
        self.times = self.record.clock(self.now, int(self.now[0]))
        lagged = stretch.lagged[:, steps]
        self.speeds = stretch.speeds[lagged]
        self.seen = stretch.seen[lagged]
        if visible is not None:
            self.seen *= (stretch.lags[:, None] < visible)[..., None]
            self.speeds *= self.seen
        self.path, self.path_known = stretch.path.at(steps)

        last, self.age = _last_reading(self.speeds[:DENSE], self.seen[:DENSE])
        typical = np.where(survey.days > 0, survey.percentiles[1], np.float32(UNKNOWN_MPH))
        self.last = np.where(np.isnan(last), np.where(self.path_known[0], self.path[MEAN, 0], typical), last)
        self.fastest = np.maximum(self.speeds.max(axis=0), self.last)
        self.scale = np.maximum(np.maximum(survey.percentiles[0], 0.85 * self.fastest), SLOWEST_SCALE_MPH)
        self.gain = GAIN / self.scale
        departed = stretch.departures[lagged]
        self.departures = _block_means(departed, stretch.compared[lagged])[0] * self.gain
        self.unrest = np.abs(departed[:DENSE]).mean(axis=0) * self.gain

    def hour_top(self) -> np.ndarray:
        """See `Window.hour_top`."""
        units = max(3600 // (self.record.stride * self.record.step_s), 1)
        return np.where(2 * self.seen[:units].sum(axis=0) >= units, self.speeds[:units].max(axis=0), np.inf)

    def level(self) -> Features:
        """The last reading, and its age."""
        return [
            self.last * self.gain - 4,
            self.last / 20 - 2.5,
            2 * np.log(self.scale / 60),
            self.fastest * self.gain - GAIN,
            self.age < DENSE,
            np.log1p(self.age),
        ]

    def last_hours(self) -> Features:
        """Earlier readings less the last one, their gaps and their roughness."""
        near = (self.speeds[:NEAR] - self.last) * self.seen[:NEAR] * self.gain
        pairs = self.seen[1:NEAR] * self.seen[: NEAR - 1]
        changes = np.abs(np.diff(near, axis=0)) * pairs
        roughness = (changes[:lags].sum(axis=0) / np.maximum(pairs[:lags].sum(axis=0), 1) for lags in (3, NEAR))
        means, shares = _block_means(self.speeds, self.seen)
        return [
            *_squash(near[1:]),
            near.min(axis=0),
            near.max(axis=0),
            *(1 - shares[[0, 1, 2, 3, 4, 6, 8]]),
            *(np.log(mean + 0.02) / 2 + 1 for mean in roughness),
            *((means[1:7] - self.last) * (shares[1:7] > 0) * self.gain),
        ]

    def usual_day(self) -> Features:
        """How today has departed from the usual, and where the usual day goes next."""
        path, known, gain = self.path, self.path_known, self.gain
        return [
            *_squash(self.departures),
            self.unrest,
            *_squash((path[MEAN] - self.last) * known * gain),
            *(2 * path[SPREAD, [0, 3, 5]] * known[[0, 3, 5]] * gain),
            *(2 * path[WEEKDAY, [0, 4]] * gain),
            *(2 * path[RECENT, [0, 4]] * gain),
            known[0],
            np.log1p(path[WEIGHT, 0]) / 2,
        ]

    def site_and_group(self) -> Features:
        """The site's range of speeds; then the mean departure and the gaps of all sites that have a past."""
        has_past = (self.survey.days > 0).astype(np.float32)
        peers = has_past / max(has_past.sum(), 1)
        return [
            *((self.survey.percentiles[:, None] * self.gain - GAIN) * has_past / 2),
            self.survey.roughness * self.gain * 2,
            np.log1p(np.minimum(self.survey.days, surveys.DAYS)) / 2,
            *(3 * (self.departures[[1, 3]] @ peers)[..., None] * has_past),
            ((1 - self.seen[0]) @ peers)[:, None] * has_past,
        ]

    def fine_grain(self) -> Features:
        """On a grid of under five minutes: the very last reading less the unit's mean, and the jitter."""
        if self.record.stride == 1:
            return [0.0, 0.0]
        readings = self.record.readings(self.now - np.arange(NEAR)[:, None])
        changes, both = split_gaps(np.abs(np.diff(readings, axis=0)))
        jitter = changes.sum(axis=0) / np.maximum(both.sum(axis=0), 1)
        return [np.nan_to_num(readings[0] - self.last) * self.gain, jitter * self.gain]

    def calendar(self) -> Features:
        """The time of day, the kind of day and the step."""
        rests = is_rest(self.record.weekday(self.times))[:, None]
        return [*_dial(self.times, 1), *_dial(self.times, 2), rests, np.log(self.record.step_s / 300) / 2]

    def targets(self, ahead: np.ndarray, usual: np.ndarray, known: np.ndarray) -> Features:
        """The usual day at each horizon, the horizon itself, and its calendar."""
        gain = known * self.gain
        ahead_s = ahead * self.record.step_s
        hours = (ahead_s[..., None] / 3600).astype(np.float32)
        return [
            (usual[MEAN] - self.last) * gain,
            (usual[MEAN] - self.path[MEAN, 0]) * self.path_known[0] * gain,
            usual[MEAN] * gain - 4 * known,
            *(2 * usual[[SPREAD, WEEKDAY, RECENT]] * gain),
            known,
            np.log1p(usual[WEIGHT]) / 2,
            np.log(hours) / 2,
            *(2 * np.exp(-hours / fading) for fading in (0.25, 1, 4)),
            *_dial(self.times + ahead_s, 1),
            is_rest(self.record.weekday(self.times + ahead_s))[..., None],
        ]


def window(stretch: Stretch, survey: Survey, steps: slice = slice(None), visible: np.ndarray | None = None) -> Window:
    """For some of a stretch's steps. `visible` [n] hides all but each one's last rows, as a short file would."""
    at = _Steps(stretch, steps, survey, visible)
    cells = [*at.level(), *at.last_hours(), *at.usual_day(), *at.site_and_group(), *at.fine_grain(), *at.calendar()]
    usual, known = stretch.target.at(steps)
    targets = at.targets(stretch.ahead[:, steps], usual, known)
    return Window(_stack(cells, at.last.shape), _stack(targets, known.shape), at.last, at.scale / GAIN, at.hour_top())
