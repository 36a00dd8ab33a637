"""The minutes that a route takes, at the speeds that a driver meets on the way.

n sites, D forecasts, H horizons, K times at which the speeds are known, M departures.
"""

from collections.abc import Sequence

import numpy as np

from roadstate.data.routes import KM_PER_MILE

PIECE_KM = 1.0
"""A longer site is driven in pieces, since its speed changes meanwhile."""
CRAWL_MPH = 2.0
"""A standstill counts as this speed, or the trip would never end."""
MOST_BRIDGED = 0.2
"""A route has no time once so much of its length has no speed."""
FIRST_SPREAD = 0.8
"""How wide a speed's interval is for the very next minutes, as a share of that at the first horizon."""
SHARED_ERROR = 0.1
REACH_KM = 2.5
"""The errors of two sites have the correlation SHARED_ERROR when far apart, and more within this reach."""
MEAN_SHIFT = 0.311
"""A two-piece normal's mean lies above its median by this share of the difference of its 80% interval's halves."""


def _missing_share(lengths_km: np.ndarray, is_missing: np.ndarray) -> np.ndarray:
    """[D] from [D, n]."""
    return (is_missing @ lengths_km / lengths_km.sum()).round(9)


def _stand_ins(lengths_km: np.ndarray, speeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[D, n]: each site itself, or for one with no speed the slower of the nearest before and after it that have one.

    And [D]: whether few enough are missing.
    """
    is_missing = np.isnan(speeds)
    places = np.arange(len(lengths_km))
    before = np.maximum.accumulate(np.where(is_missing, 0, places), axis=1)
    after = np.minimum.accumulate(np.where(is_missing, places[-1], places)[:, ::-1], axis=1)[:, ::-1]
    behind, ahead = (np.nan_to_num(np.take_along_axis(speeds, side, axis=1), nan=np.inf) for side in (before, after))
    return np.where(behind <= ahead, before, after), _missing_share(lengths_km, is_missing) < MOST_BRIDGED


def bridged(lengths_km: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """[D, n] with a neighbour's speed in each gap, or all NaN where too many are missing."""
    stand_ins, is_known = _stand_ins(lengths_km, speeds)
    return np.where(is_known[:, None], np.take_along_axis(speeds, stand_ins, axis=1), np.nan)


def _between(minutes: np.ndarray, speeds: np.ndarray, clock: np.ndarray) -> np.ndarray:
    """[..., D, K] at `minutes` [K] -> [..., D, M] at `clock` [D, M], on straight lines. The last speed is held."""
    place = np.interp(np.nan_to_num(clock), minutes, np.arange(len(minutes)))
    first = place.astype(np.int64)
    rows = np.arange(len(clock))[:, None]
    earlier, later = speeds[..., rows, first], speeds[..., rows, np.ceil(place).astype(np.int64)]
    return np.maximum(earlier + (later - earlier) * (place - first), CRAWL_MPH)


def _drive(lengths_km: np.ndarray, minutes: np.ndarray, speeds: np.ndarray, departures: np.ndarray) -> np.ndarray:
    """[n, Q, D, K] -> [n, Q, D, M]: the minutes at each site. The clock runs by the first of the Q sets of speeds."""
    clock = np.tile(departures.astype(float), (speeds.shape[2], 1))
    spent = np.zeros((*speeds.shape[:3], len(departures)))
    for site, km in enumerate(lengths_km):
        pieces = int(np.ceil(km / PIECE_KM))
        at_one_mph = 60 * km / KM_PER_MILE / pieces
        for _ in range(pieces):
            halfway = clock + at_one_mph / _between(minutes, speeds[site, 0], clock) / 2
            taken = at_one_mph / _between(minutes, speeds[site], halfway)
            spent[site] += taken
            clock += taken[0]
    return spent


def _together(lengths_km: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """[n, ...] -> [...]: the spread of a sum, whose parts err the more alike the nearer they are."""
    nearness = np.exp(-(lengths_km[1:] + lengths_km[:-1]) / 2 / REACH_KM)
    squares = spreads[0] ** 2
    behind = np.zeros_like(squares)
    for site, near in enumerate(nearness, start=1):
        behind = near * (behind + spreads[site - 1])
        squares = squares + spreads[site] * (spreads[site] + 2 * behind)
    return np.sqrt(SHARED_ERROR * spreads.sum(axis=0) ** 2 + (1 - SHARED_ERROR) * squares)


def forecast_trips(
    lengths_km: np.ndarray, horizons_min: Sequence[int], now_mph: np.ndarray, quantiles: np.ndarray
) -> np.ndarray:
    """[D, 1 + H, 3]: the low end, the median and the high end of the minutes, for leaving now and at each horizon.

    From the last readings [D, n] and the forecast speeds [D, n, H, 3], at rising horizons. NaN if too many are missing.
    """
    medians = np.concatenate(
        [np.where(np.isnan(now_mph), quantiles[:, :, 0, 1], now_mph)[..., None], quantiles[..., 1]], axis=2
    )
    offsets = quantiles - quantiles[..., 1:2]
    speeds = medians[..., None] + np.concatenate([FIRST_SPREAD * offsets[:, :, :1], offsets], axis=2)
    stand_ins, is_known = _stand_ins(lengths_km, quantiles[..., 1].mean(axis=2))
    speeds = np.take_along_axis(speeds, stand_ins[..., None, None], axis=1)[..., [1, 0, 2]]
    minutes = np.array([0, *horizons_min])
    median, slow, fast = _drive(lengths_km, minutes, speeds.transpose(1, 3, 0, 2), minutes).swapaxes(0, 1)
    longer, shorter = _together(lengths_km, slow - median), _together(lengths_km, median - fast)
    # Delays are lopsided, so the sum of the medians falls short. The sum of the means is right.
    lean = (slow + fast - 2 * median).sum(axis=0) - (longer - shorter)
    middle = median.sum(axis=0) + MEAN_SHIFT * lean
    trips = np.stack([middle - shorter, middle, middle + longer], axis=-1)
    return np.where(is_known[:, None, None], trips, np.nan)


def measured_trips(lengths_km: np.ndarray, step_s: int, speeds: np.ndarray) -> np.ndarray:
    """[T]: the minutes for leaving at each step, from the readings [T, n]. After the last, its speeds are held."""
    minutes = np.arange(len(speeds)) * step_s / 60
    return _drive(lengths_km, minutes, bridged(lengths_km, speeds).T[:, None, None], minutes).sum(axis=0)[0, 0]
