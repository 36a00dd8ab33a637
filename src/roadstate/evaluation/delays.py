"""The delay at each site, and the sites' order along their roads. T steps, S sites, n sites of one road."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roadstate.data.routes import KM_PER_MILE, Route, positions
from roadstate.data.types import TimeTable
from roadstate.evaluation.driving import CRAWL_MPH
from roadstate.tasks.congestion.task import CongestionTask

FEWEST_SITES = 3
"""So many make a road that is worth a diagram."""


@dataclass(frozen=True, kw_only=True)
class Stretch:
    """Sites in a row: a route, or one direction of a road."""

    name: str
    columns: np.ndarray
    """[n] in the table."""
    edges_km: np.ndarray
    """[n + 1], rising: where each site's length of road begins and ends."""
    is_route: bool
    """The traffic drives towards the higher edges. On a road, they are its posts, and it may drive either way."""


def _roads(data: TimeTable) -> list[Stretch]:
    """Each site stands for the road halfway to its neighbours. Of sites at one post, the first is taken."""
    posts: dict[str, dict[float, int]] = defaultdict(dict)
    for column, site in enumerate(data.sites):
        if site.position_km is not None:
            posts[" ".join(filter(None, (site.road, site.direction))) or "The road"].setdefault(
                site.position_km, column
            )
    roads = []
    for name, columns in posts.items():
        if len(columns) >= FEWEST_SITES:
            km = np.array(sorted(columns))
            middles = (km[1:] + km[:-1]) / 2
            edges = np.concatenate([[2 * km[0] - middles[0]], middles, [2 * km[-1] - middles[-1]]])
            roads.append(
                Stretch(name=name, columns=np.array([columns[at] for at in km]), edges_km=edges, is_route=False)
            )
    return roads


def stretches(data: TimeTable, routes: Sequence[Route]) -> list[Stretch]:
    """The routes or, with none, the roads whose sites have positions."""
    return [
        Stretch(name=route.name, columns=columns, edges_km=np.append(0, route.lengths_km.cumsum()), is_route=True)
        for route, columns in zip(routes, positions(routes, data.sites), strict=True)
    ] or _roads(data)


def site_lengths(data: TimeTable, rows: Sequence[Stretch]) -> np.ndarray:
    """[S] in km: each site's own, else its length on a stretch, else NaN."""
    lengths = np.full(data.grid.sites, np.nan)
    for stretch in rows:
        lengths[stretch.columns] = np.diff(stretch.edges_km)
    return np.array([site.length_km or length for site, length in zip(data.sites, lengths, strict=True)])


def lost_hours(task: CongestionTask, data: TimeTable, codes: np.ndarray) -> np.ndarray:
    """[T, S] float32: the hours that a vehicle loses in a km against free flow, where the site is congested.

    It is 0 at `low`, and NaN with no class.
    """
    free_flow_mph = task.free_flow(data, data.grid.at_step(-1)).astype(np.float32)
    lost = (1 / np.maximum(data.speed_mph, CRAWL_MPH, dtype=np.float32) - 1 / free_flow_mph) / np.float32(KM_PER_MILE)
    lost[codes == 0] = 0
    lost[codes < 0] = np.nan
    return np.maximum(lost, 0, out=lost)


def _by_hour(data: TimeTable, values: np.ndarray) -> np.ndarray:
    """[T, S] -> [24, S]: the mean in each hour of the day, NaN where there is no value."""
    hours = data.times.astype("datetime64[h]").astype(np.int64) % 24
    is_in = (hours == np.arange(24)[:, None]).astype(np.float32)
    with np.errstate(invalid="ignore"):
        return (is_in @ np.nan_to_num(values)) / (is_in @ np.isfinite(values).astype(np.float32))


@dataclass(frozen=True, kw_only=True)
class Delays:
    """Each is [S], for an average day of the record."""

    delay: np.ndarray
    """With flows, vehicle-hours a day; else the mean seconds that a vehicle loses. Without lengths, for each km."""
    has_flows: bool
    has_lengths: bool
    congested_hours: np.ndarray
    worst_hour: np.ndarray


def site_delays(data: TimeTable, lost: np.ndarray, lengths_km: np.ndarray) -> Delays:
    """From `lost_hours`. Flows and lengths count only if every site with readings has them, so that sites compare."""
    is_read = ~np.isnan(lost).all(axis=0)
    flow = data.numbers.get("flow")
    has_flows = flow is not None and not np.isnan(flow).all(axis=0)[is_read].any()
    has_lengths = not np.isnan(lengths_km[is_read]).any()
    if flow is not None and has_flows:
        hourly = _by_hour(data, lost * flow) * 3600 / data.step_s
        delay = np.nansum(hourly, axis=0)
    else:
        hourly = _by_hour(data, lost) * 3600
        delay = np.nansum(hourly, axis=0) / np.maximum(np.isfinite(hourly).sum(axis=0), 1)
    return Delays(
        delay=delay * np.nan_to_num(lengths_km) if has_lengths else delay,
        has_flows=has_flows,
        has_lengths=has_lengths,
        congested_hours=np.nansum(_by_hour(data, np.sign(lost)), axis=0),
        worst_hour=np.nan_to_num(hourly).argmax(axis=0),
    )
