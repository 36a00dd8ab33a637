"""Choose cameras, and pair each with the sensors and the forecast that are near enough to speak for it."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

from roadstate.data.digitraffic import replies
from roadstate.data.digitraffic.client import Client
from roadstate.data.digitraffic.columns import OPTICAL_SENSOR, STATE_COLUMNS, weather_columns
from roadstate.data.digitraffic.options import Selection
from roadstate.data.digitraffic.replies import Camera, Feature, Features
from roadstate.data.types import KM_PER_DEGREE
from roadstate.errors import RoadstateError


class Partner(BaseModel):
    """A station or a stretch of road near a camera."""

    id: str
    distance_km: float


class Site(BaseModel):
    """One view of one camera."""

    camera: str
    view: str
    name: str
    longitude: float
    latitude: float
    weather: Partner | None = None
    forecast: Partner | None = None
    traffic: Partner | None = None

    @property
    def id(self) -> str:
        """The view's id where it has the usual form, else one that is safe in a path and a spreadsheet."""
        if re.fullmatch(r"C[0-9]{5,12}", self.view):
            return self.view
        return "view-" + hashlib.sha256(self.view.encode()).hexdigest()[:12]


@dataclass(frozen=True)
class _Shapes:
    """Points and lines as N segments, each [N, 2] in degrees. A point is a segment of no length."""

    ids: list[str]
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, features: list[Feature[Any]]) -> "_Shapes":
        ids, starts, ends = [], [], []
        for feature in features:
            for line in _lines(feature.geometry.coordinates if feature.geometry else []):
                ids += [feature.id] * len(line)
                starts += [point[:2] for point in line]
                ends += [point[:2] for point in line[1:] + line[-1:]]
        return cls(ids, np.reshape(starts, (-1, 2)), np.reshape(ends, (-1, 2)))

    def nearest(self, longitude: float, latitude: float, within_km: float) -> Partner | None:
        """On the plane that touches the globe at the camera, which is exact enough at these distances."""
        if not self.ids:
            return None
        scale = KM_PER_DEGREE * np.array([np.cos(np.radians(latitude)), 1])
        start, along = (self.starts - (longitude, latitude)) * scale, (self.ends - self.starts) * scale
        share = (-(start * along).sum(1) / np.maximum((along**2).sum(1), 1e-12)).clip(0, 1)
        km = np.linalg.norm(start + share[:, None] * along, axis=1)
        best = int(km.argmin())
        return Partner(id=self.ids[best], distance_km=round(km[best], 3)) if km[best] <= within_km else None


def _lines(coordinates: list[Any]) -> list[list[Any]]:
    if not coordinates or not isinstance(coordinates[0], list):
        return [[coordinates]] if coordinates else []
    return coordinates if not coordinates[0] or isinstance(coordinates[0][0], list) else [coordinates]


def choose_sites(client: Client, selection: Selection) -> list[Site]:
    """The selected views. Each has the nearest station that reports the surface, or else the nearest."""
    sites = _views(client.get_once(Features[Camera], replies.CAMERAS).features, selection)
    stations = client.get_once(Features[Any], replies.WEATHER_STATIONS).features
    latest = client.get_once(replies.AllReadings, f"{replies.WEATHER_STATIONS}/data")
    columns = weather_columns(latest.sensor_id(OPTICAL_SENSOR))
    labelling = {
        station.id
        for station in latest.stations
        if any(columns.get(reading.id) in STATE_COLUMNS for reading in station.sensor_values)
    }
    with_state, weather = _Shapes.of([one for one in stations if one.id in labelling]), _Shapes.of(stations)
    sections = _Shapes.of(client.get_once(Features[Any], f"{replies.SECTIONS}?simplified=true").features)
    counters = _Shapes.of(client.get_once(Features[Any], replies.COUNTERS).features)
    for site in sites:
        near = site.longitude, site.latitude, selection.max_distance_km
        site.weather = with_state.nearest(*near) or weather.nearest(*near)
        site.forecast, site.traffic = sections.nearest(*near), counters.nearest(*near)
    return sites


def _views(cameras: list[Feature[Camera]], selection: Selection) -> list[Site]:
    by_name: dict[str, Site] = {}
    in_area = []
    for camera in cameras:
        views = sorted(view.id for view in camera.properties.presets if view.in_collection)
        if not (views and camera.geometry and camera.geometry.coordinates):
            continue
        x, y = camera.geometry.coordinates[:2]
        name = (camera.properties.name or "").lstrip("=+-@ \t\r\n")  # No formula in a spreadsheet.
        for view in views:
            by_name[view.upper()] = Site(camera=camera.id, view=view, name=name, longitude=x, latitude=y)
        by_name[camera.id.upper()] = first = by_name[views[0].upper()]
        if selection.area and camera.properties.collection_status in (None, "GATHERING"):
            west, south, east, north = selection.area
            in_area += [first] if west <= x <= east and south <= y <= north else []
    if missing := [name for name in selection.stations if name.upper() not in by_name]:
        raise RoadstateError(
            f"Digitraffic has no working camera or view {missing[0]!r}. "
            "Give ids such as C03558 or C0355802, or choose by --area."
        )
    if selection.area and not in_area:
        raise RoadstateError(
            f"No camera lies in the area {selection.area}. "
            "Give west,south,east,north in Finland, such as 24.5,60.1,25.3,60.4."
        )
    chosen = [by_name[name.upper()] for name in selection.stations] + in_area
    return list({site.id: site for site in chosen}.values())
