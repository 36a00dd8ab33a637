"""A forecast must be on the readings' clock, in their unit and for their places. T steps, S sites, N rows."""

import numpy as np

from roadstate.data.forecasts.files import ForecastFile, Times
from roadstate.data.forecasts.quantities import to_celsius
from roadstate.data.readers.clock import HOUR, zone_clock
from roadstate.data.types import KM_PER_DEGREE, TimeTable
from roadstate.errors import RoadstateError, some

FARTHEST_KM = 100
"""A location speaks for the sites that are nearest to it, up to this distance."""
OTHER_UNIT_C, OTHER_WEATHER_C = 8.0, 15.0
"""How far a forecast may be from the measured air: if another unit would explain it, and at all."""
OVERLAP_H = 12
"""It takes so many hours that were both measured and forecast to see that the clocks differ."""


def step_times(data: TimeTable) -> np.ndarray:
    """[T] seconds: in UTC where the readings have a zone, and else by their own clock."""
    local = data.times.astype("datetime64[s]").astype(np.int64)
    return local if data.utc_offsets_s is None else local - data.utc_offsets_s


def on_the_readings_clock(times: Times, forecast: ForecastFile, data: TimeTable) -> np.ndarray:
    """[N] seconds, comparable with `step_times`. Times with no zone are by the readings' own clock."""
    stated = ~np.isnan(times.offsets)
    if data.utc_offsets_s is not None:
        local = data.times.astype("datetime64[s]").astype(np.int64)
        nearest = np.searchsorted(np.maximum.accumulate(local), times.written).clip(max=len(local) - 1)
        offsets = data.utc_offsets_s[nearest]
        if zone := data.about.options.get("time_zone"):
            clock = zone_clock(zone, int(times.written.min()), int(times.written.max()))
            offsets = clock.offset_at(times.written - offsets)
        return times.written - np.where(stated, times.offsets, offsets)
    for hours in np.unique(times.offsets[stated]) / HOUR:
        longitudes = np.array([longitude for _, longitude in forecast.coordinates.values()])
        if hours == 0 or (np.abs(hours - longitudes / 15) > 2.5).any():
            raise RoadstateError(
                f"{forecast.name} is in UTC{hours:+g}, and the times of {data.about.name} have no zone. "
                "Give --time-zone for the readings, such as Europe/Helsinki or UTC."
            )
    return times.written


def _nearest_locations(forecast: ForecastFile, data: TimeTable, names: list[str]) -> np.ndarray:
    sites = np.array([(site.latitude, site.longitude) for site in data.sites], float)
    unplaced = np.isnan(sites).any(axis=1)
    if len(names) > 1 and unplaced.all():
        raise RoadstateError(
            f"{forecast.name} is for {len(names)} locations, and the sites have no coordinates to match them by. "
            "Give --sites with latitude and longitude, or a forecast for one location."
        )
    apart = sites[:, None] - np.array([forecast.coordinates[name] for name in names])
    km = KM_PER_DEGREE * np.hypot(apart[..., 0], apart[..., 1] * np.cos(np.radians(sites[:, :1])))
    km[unplaced] = 0 if len(names) == 1 else np.inf
    if km.min() > FARTHEST_KM:
        raise RoadstateError(
            f"{forecast.name} is for a place {km.min():,.0f} km from the nearest site. Check its coordinates."
        )
    return np.where(km.min(axis=1) <= FARTHEST_KM, km.argmin(axis=1), -1)


def places_of_sites(forecast: ForecastFile, data: TimeTable) -> np.ndarray:
    """[S]: the number of each site's place in the forecast, or -1. Rows that name no place are for all the others."""
    if forecast.places is None:
        return np.zeros(len(data.sites), np.int64)
    names = forecast.places.names.to_list()
    if forecast.coordinates:
        return _nearest_locations(forecast, data, names)
    numbers = {name: number for number, name in enumerate(names)}
    others = len(names) if (forecast.places.codes < 0).any() else -1
    places = np.array([numbers.get(site.id, numbers.get(site.id.lstrip("0"), others)) for site in data.sites])
    if (places < 0).all():
        raise RoadstateError(
            f"{forecast.name} is for the sites {some(names, 3)}, and {data.about.name} has "
            f"{some((site.id for site in data.sites), 3)}. Use the same ids, or leave the column out."
        )
    return places


def check_unit(name: str, forecast_air: np.ndarray, measured_air: np.ndarray) -> None:
    """Refuse a forecast whose air is far from what the sites measure. Both are of the same cells."""
    both = ~np.isnan(forecast_air) & ~np.isnan(measured_air)
    if not both.any():
        return
    said = np.median(forecast_air[both])
    measured = np.median(measured_air[both])
    mismatch = f"{name} has the air at {said:.0f} °C where the sites measure {measured:.0f} °C"
    for unit, word in (("k", "kelvin"), ("f", "°F")):
        if abs(said - measured) > OTHER_UNIT_C and abs(to_celsius(said, unit) - measured) < abs(said - measured) / 2:
            raise RoadstateError(f"{mismatch}, so it seems to be in {word}. Name its column air_temp_{unit}.")
    if abs(said - measured) > OTHER_WEATHER_C:
        raise RoadstateError(f"{mismatch}. Check its unit, its place and its dates.")


def check_clock(name: str, valid: np.ndarray, air: np.ndarray, data: TimeTable, measured_air: np.ndarray) -> None:
    """Refuse a forecast whose past hours follow the measured air far better when moved by two hours or more."""
    read = ~np.isnan(measured_air).all(axis=1)
    known = ~np.isnan(air)
    if not read.any() or not known.any():
        return
    times = step_times(data)[read]
    measured = np.nanmean(measured_air[read], axis=1)
    moments, which = np.unique(valid[known], return_inverse=True)
    said = np.bincount(which, air[known]) / np.bincount(which)
    misfits = {}
    for hours in range(-11, 12):
        error = np.interp(times + hours * HOUR, moments, said, left=np.nan, right=np.nan) - measured
        if np.count_nonzero(~np.isnan(error)) * data.step_s >= OVERLAP_H * HOUR:
            misfits[hours] = np.nanstd(error)
    if 0 not in misfits:
        return
    best = min(misfits, key=misfits.__getitem__)
    if abs(best) >= 2 and misfits[0] > max(3 * misfits[best], 0.7):
        raise RoadstateError(
            f"{name} runs {abs(best)} h {'ahead of' if best > 0 else 'behind'} the measured air temperature, so it "
            "seems to be in another time zone. Write its times with their offset, and give --time-zone."
        )
