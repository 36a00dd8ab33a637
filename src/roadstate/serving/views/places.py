"""Where each site is drawn."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from roadstate.data.types import Site
from roadstate.reporting import coordinates
from roadstate.reporting.coordinates import Point

SAME_SPOT_KM = 0.12
"""Sites that are nearer than this, as on the two sides of a road, would hide each other at a city's scale."""
ROW_DEGREES = 0.004


def _fans(points: dict[int, Point]) -> dict[int, Point]:
    """For sites that share a spot, the way to shift each on the screen, in sizes of a mark."""
    numbers, km = list(points), coordinates.kilometres(np.array(list(points.values())))
    pairs = KDTree(km).query_pairs(SAME_SPOT_KM, output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), shape=(len(km), len(km)))
    spots = defaultdict(list)
    for place, spot in enumerate(connected_components(links, directed=False)[1]):
        spots[spot].append(place)
    fans = {}
    for members in (members for members in spots.values() if 1 < len(members) <= 8):
        north, east = (km[members] - km[members].mean(axis=0)).T
        bearings = np.arctan2(-north, east)
        radius = 1 / math.sin(math.pi / len(members))
        for turn, member in enumerate(np.argsort(bearings, kind="stable")):
            angle = bearings.min() + 2 * math.pi * turn / len(members)
            fans[numbers[members[member]]] = (round(radius * math.cos(angle), 2), round(radius * math.sin(angle), 2))
    return fans


def _in_rows(sites: Sequence[Site]) -> dict[int, Point]:
    """By road and position along it, where those are known. The rows wind, so that neighbours stay together."""

    def place_on_road(number: int) -> tuple[str, str, float]:
        site = sites[number]
        return site.road or "", site.direction or "", site.position_km or 0

    width = math.ceil(math.sqrt(1.6 * len(sites)))
    points = {}
    for place, number in enumerate(sorted(range(len(sites)), key=place_on_road)):
        row, column = divmod(place, width)
        points[number] = (-ROW_DEGREES * row, ROW_DEGREES * (width - 1 - column if row % 2 else column))
    return points


def places(sites: Sequence[Site]) -> dict[str, Any]:
    """A site with a bad coordinate is named and left off the map. If none has any, they stand in rows."""
    starts, ends = coordinates.starts(sites), coordinates.ends(sites)
    faults = {number: "it has no coordinates" for number in range(len(sites)) if starts and number not in starts}
    faults |= coordinates.misplaced(sites)
    starts = {number: point for number, point in starts.items() if number not in faults}
    is_schematic = not starts
    if is_schematic:
        starts = _in_rows(sites)
    ends = {n: end for n, end in ends.items() if not is_schematic and starts.get(n, end) != end}
    lone = {number: point for number, point in starts.items() if number not in ends}
    fans = _fans(lone) if lone else {}
    described = [
        {"id": site.id, "name": site.name, "at": starts.get(number), "end": ends.get(number)}
        | {"road": " ".join(filter(None, (site.road, site.direction)))}
        | {"fan": fans.get(number, (0, 0)), "misplaced": faults.get(number)}
        for number, site in enumerate(sites)
    ]
    return {"sites": described, "is_schematic": is_schematic}
