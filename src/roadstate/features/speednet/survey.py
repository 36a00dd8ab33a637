"""What the days before today tell of a group of sites: each one's range of speeds, and its neighbours."""

from dataclasses import dataclass

import numpy as np

from roadstate.features.speednet.record import DAY_S, Record, split_gaps
from roadstate.records import Array

DAYS = 14
SAMPLE_S = 900
NEIGHBOURS = 32
PERCENTILES = (85, 50, 15, 3)
TIES = 8
ENOUGH = 12
"""A site with fewer sampled readings than this has no neighbours, and is nobody's."""


@dataclass(frozen=True)
class Survey:
    """Of S sites, with K neighbours each."""

    percentiles: Array
    """[4, S] in mph, 0 for a site with no reading."""
    roughness: Array
    """[S]: the mean change in mph between two samples."""
    days: Array
    """[S]: how many days' worth of readings there were."""
    neighbours: Array
    """[S, K], as positions in the group."""
    ties: Array
    """[TIES, S, K]: correlations between a site and its neighbour. The last is 0 where the place is empty."""


def sample_days(record: Record, stop: int, days: int = DAYS) -> np.ndarray:
    """[days, samples a day, S]: a reading every 15 minutes, before row `stop`. Days before the record are left out."""
    days = int(np.clip(-((record.first - stop) * record.step_s // DAY_S), 1, days))
    per_day = max(DAY_S // max(SAMPLE_S, record.step_s), 1)
    seconds = np.arange(days * per_day)[::-1] * (DAY_S / per_day)
    return record.units(stop - 1 - record.rows_in(seconds)).reshape(days, per_day, -1)


def _unit(values: np.ndarray) -> np.ndarray:
    """Columns of length 1. One that hardly varies stays near 0, and so is like no other."""
    return values / np.sqrt(np.einsum("ts,ts->s", values, values) + 1)


def _ties(speeds: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """[TIES - 2, S, S] from [days, samples, S]. A departure is a speed less the mean for its time of day."""
    sites = speeds.shape[-1]
    mean = speeds.sum(axis=(0, 1)) / np.maximum(seen.sum(axis=(0, 1)), 1)
    level = (speeds - mean) * seen
    usual = level.sum(axis=0) / (seen.sum(axis=0) + 1)
    departure = (level - usual * seen).reshape(-1, sites)
    level = level.reshape(-1, sites)
    seen = seen.reshape(-1, sites)
    change = _unit(np.diff(level, axis=0) * seen[1:] * seen[:-1])
    level = _unit(level)
    departure = _unit(departure)

    together = departure.T @ departure
    later = departure[1:].T @ departure[:-1]
    # What the other site's departure tells of this one's next, beyond what its own does.
    foretold = 3 * (later - np.diag(later)[:, None] * together) / np.sqrt(np.maximum(1 - together**2, 0.02))
    follows = 2 * (change[1:].T @ change[:-1])
    return np.stack([level.T @ level, together, foretold, foretold.T, 2 * (change.T @ change), follows])


def survey(sample: np.ndarray) -> Survey:
    """From `sample_days` of one group."""
    sites = sample.shape[-1]
    speeds, seen = split_gaps(sample)
    count = seen.sum(axis=(0, 1))
    ranked = np.sort(sample.reshape(-1, sites).T.copy(), axis=1)
    places = np.outer(np.maximum(count - 1, 0), PERCENTILES) // 100
    percentiles = np.nan_to_num(np.take_along_axis(ranked, places.astype(np.int64), axis=1)).T
    changes, both = split_gaps(np.abs(np.diff(sample.reshape(-1, sites), axis=0)))

    ties = _ties(speeds, seen)
    enough = count >= ENOUGH
    allowed = np.outer(enough, enough) & ~np.eye(sites, dtype=bool)
    closeness = np.where(allowed, 0.5 * ties[0] + ties[1] + 2 * np.fmax(ties[2], 0) + ties[4] + ties[5], -np.inf)
    neighbours = np.argsort(-closeness, axis=1)[:, :NEIGHBOURS]
    own = np.arange(sites)[:, None]
    days = count / sample.shape[1]
    trust = np.log1p(np.minimum(np.minimum(days[own], days[neighbours]), DAYS)) / 2
    return Survey(
        percentiles=percentiles,
        roughness=changes.sum(axis=0) / np.maximum(both.sum(axis=0), 1),
        days=days,
        neighbours=neighbours,
        ties=np.concatenate([ties[:, own, neighbours], [trust, allowed[own, neighbours]]], dtype=np.float32),
    )
