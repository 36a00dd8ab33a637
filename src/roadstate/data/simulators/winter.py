"""The data set `simulated-winter`. It shows that the code learns, and nothing about real roads.

The frames show what the fields do not (what lies on the road, salt, rain), and the reverse (the
temperature that tells ice from water, and everything at night or behind a covered lens).
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from roadstate.data.simulators.winter_camera import Camera
from roadstate.data.simulators.winter_physics import (
    STEPS_PER_DAY,
    STEPS_PER_HOUR,
    Road,
    Weather,
    drift,
    simulate_road,
    simulate_weather,
)
from roadstate.files import atomic_file
from roadstate.progress import progress

START = "2024-01-08"
FORECAST_AGES_H = (6, 12, 18, 24)


def _measurements(random: np.random.Generator, weather: Weather, road: Road) -> dict[str, np.ndarray]:
    shape = weather.air_c.shape
    slowing = 6 * np.minimum(road.snow + road.ice, 1) + 8 * weather.snowfall
    return {
        "air_temp_c": weather.air_c + random.normal(0, 0.2, shape),
        "road_temp_c": weather.road_c + random.normal(0, 0.2, shape),
        "snowfall_cm": weather.snowfall * random.lognormal(0, 0.3, shape),
        "traffic_volume": random.poisson(120 * weather.traffic * random.uniform(0.6, 1.4, shape[1])),
        "mean_vehicle_speed": 85 - slowing + 5 * drift(random, shape, 2),
    }


def _forecasts(random: np.random.Generator, weather: Weather) -> dict[str, np.ndarray]:
    """Forecasts for the coming three hours, which are worse the longer ago they were issued."""
    span = 3 * STEPS_PER_HOUR
    air, snowfall, rain, cloud = (
        uniform_filter1d(values, span, axis=0, origin=-(span // 2), mode="nearest")
        for values in (weather.air_c, weather.snowfall, weather.rain, weather.cloud)
    )
    fields = {}
    for age in FORECAST_AGES_H:
        cold, wet = (age / 12 * drift(random, air.shape, 4) for _ in range(2))
        snow = np.maximum(snowfall + 0.12 * wet, 0) * (air + cold < 2)
        skies = [snow > 0.1, rain + 0.05 * wet > 0.1, cloud + 0.2 * wet > 0.5]
        fields[f"forecast_{age}h_weather"] = np.select(skies, ["snow", "rain", "cloudy"], "clear")
        fields[f"forecast_{age}h_temp_c"] = air + 1.5 * cold
        fields[f"forecast_{age}h_snowfall_cm"] = snow
    return fields


def write(folder: Path, *, sites: int = 8, days: int = 12, seed: int = 0, size: tuple[int, int] = (128, 96)) -> None:
    """Write `surface.csv`, `sites.csv`, and frames of `size` (width, height) under `frames/`.

    The table has the 18 fields of the paper's Table 1, with `site` as the location, and its seven classes.
    """
    random = np.random.default_rng(seed)
    shape = (days * STEPS_PER_DAY, sites)
    weather = simulate_weather(random, *shape)
    road = simulate_road(random, weather)
    fields = _measurements(random, weather, road) | _forecasts(random, weather)
    covered = drift(random, shape, 5) + weather.snowfall > 1.4
    offline = drift(random, shape, 1) > 2.1
    ids = [f"sim-{number:02d}" for number in range(1, sites + 1)]
    times = pd.date_range(START, periods=shape[0], freq="20min")
    places = {
        "site": ids,
        "name": [f"Simulated camera {number}" for number in range(1, sites + 1)],
        "latitude": 43.0 + 0.04 * np.arange(sites) + random.normal(0, 0.02, sites),
        "longitude": 141.4 + 0.08 * np.arange(sites) + random.normal(0, 0.02, sites),
    }

    frames = np.full(shape, "", object)
    stamps = times.strftime("%Y%m%d-%H%M")
    for site in progress(range(sites), "simulating", unit="camera"):
        camera = Camera(np.random.default_rng([seed, site + 1]), size)
        (folder / "frames" / ids[site]).mkdir(parents=True, exist_ok=True)
        for step in np.flatnonzero(~offline[:, site]).tolist():
            frames[step, site] = f"frames/{ids[site]}/{stamps[step]}.jpg"
            picture = camera.frame(weather, road, (step, site), covered[step, site])
            picture.save(folder / frames[step, site], quality=80)

    columns = {"surface": road.surface(), **fields, "frame": frames}
    readings = {"site": ids * shape[0], "time": times.strftime("%Y-%m-%d %H:%M").repeat(sites)}
    readings |= {name: values.ravel() for name, values in columns.items()}
    for name, table, digits in (("sites.csv", places, 4), ("surface.csv", readings, 2)):
        with atomic_file(folder / name) as draft:
            pd.DataFrame(table).round(digits).to_csv(draft, index=False)
