"""Where the queues on a road begin. T steps, n sites in a row.

A queue is a run of sites at `high`. Its head, the site furthest downstream, is the bottleneck that causes it
(after Chen, Skabardonis and Varaiya 2004).
"""

from dataclasses import dataclass

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.evaluation.delays import Stretch

HIGH = 2
FEWEST_GROWTHS = 10
MAJORITY = 1.5
"""Queues must grow so many times as often one way as the other to tell the direction of the traffic."""


@dataclass(frozen=True, kw_only=True)
class Queues:
    """Each is [n], for the queues whose head is at that site."""

    share: np.ndarray
    """Of the delay in all the road's queues."""
    hours: np.ndarray
    """A day."""
    length_km: np.ndarray
    """The mean."""


def _drives_upwards(is_queued: np.ndarray) -> bool | None:
    """A queue grows against the traffic. None if the record does not tell which way that is."""
    joins = is_queued[1:] & ~is_queued[:-1]
    downwards = np.count_nonzero(joins[:, :-1] & is_queued[:-1, 1:])
    upwards = np.count_nonzero(joins[:, 1:] & is_queued[:-1, :-1])
    if max(downwards, upwards) < max(FEWEST_GROWTHS, MAJORITY * min(downwards, upwards)):
        return None
    return bool(downwards > upwards)


def find_queues(data: TimeTable, stretch: Stretch, codes: np.ndarray, delay: np.ndarray) -> Queues | None:
    """From the classes and the delay in each km, [T, n] each. A site with no reading does not end a queue."""
    is_queued = codes == HIGH
    upwards = stretch.is_route or _drives_upwards(is_queued)
    if upwards is None or not is_queued.any():
        return None
    lengths_km = np.diff(stretch.edges_km)
    sites = len(lengths_km)
    delays, steps, km = np.zeros((3, sites))
    head = np.full(len(codes), -1)
    for site in range(sites)[:: -1 if upwards else 1]:
        queued = is_queued[:, site]
        head[(codes[:, site] >= 0) & ~queued] = -1
        head[queued & (head < 0)] = site
        steps[site] = np.count_nonzero(head == site)
        delays += np.bincount(head[queued], np.nan_to_num(delay[queued, site]) * lengths_km[site], sites)
        km += np.bincount(head[queued], minlength=sites) * lengths_km[site]
    days = len(np.unique(data.times[(codes >= 0).any(axis=1)].astype("datetime64[D]")))
    return Queues(
        share=delays / max(delays.sum(), 1e-12),
        hours=steps * data.step_s / 3600 / days,
        length_km=km / np.maximum(steps, 1),
    )
