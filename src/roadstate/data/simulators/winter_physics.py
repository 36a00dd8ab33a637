"""Simulated winter weather, and what it leaves on a road. Every array is [T steps, S sites]."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

STEPS_PER_HOUR = 3
STEPS_PER_DAY = 24 * STEPS_PER_HOUR


@dataclass(frozen=True, kw_only=True)
class Weather:
    """What acts on the road. Snowfall and rain are millimetres of water a step."""

    air_c: np.ndarray
    road_c: np.ndarray
    snowfall: np.ndarray
    rain: np.ndarray
    cloud: np.ndarray
    daylight: np.ndarray
    traffic: np.ndarray
    """1 is an ordinary daytime flow."""


@dataclass(frozen=True, kw_only=True)
class Road:
    """What lies on the road, in millimetres of water."""

    water: np.ndarray
    snow: np.ndarray
    ice: np.ndarray
    packed: np.ndarray
    """From 0 for fresh snow to 1 for snow that traffic has pressed flat."""
    salt: np.ndarray
    """1 just after a gritter has passed."""
    verge: np.ndarray
    """The snow beside the road, which outlasts that on it."""

    def surface(self) -> np.ndarray:
        """The paper's seven classes, by name."""
        covered = self.snow > 0.15
        sodden = covered & (self.water > 0.12 * self.snow + 0.03)
        rules = {
            "white sherbet": sodden & (self.snow > 0.8),
            "black sherbet": sodden,
            "compacted snow": covered & (self.packed > 0.6),
            "snow": covered,
            "ice": self.ice > 0.08,
            "wet": self.water > 0.04,
        }
        return np.select(list(rules.values()), list(rules), "dry")


def drift(random: np.random.Generator, shape: tuple[int, ...], hours: float) -> np.ndarray:
    """Noise of unit variance that forgets its past in about this many hours."""
    keep = np.exp(-1 / (hours * STEPS_PER_HOUR))
    shocks = random.standard_normal(shape)
    shocks[1:] *= np.sqrt(1 - keep**2)
    return lfilter([1], [1, -keep], shocks, axis=0)


def _lag(values: np.ndarray, keep: float) -> np.ndarray:
    return lfilter([1 - keep], [1, -keep], values, axis=0)


def simulate_weather(random: np.random.Generator, steps: int, sites: int) -> Weather:
    """Fronts that all sites share, and showers and cold spells of their own."""

    def field(hours: float) -> np.ndarray:
        return _lag(0.4 * drift(random, (steps, 1), hours) + 0.9 * drift(random, (steps, sites), hours), 0.6)

    hour = (np.arange(steps)[:, None] / STEPS_PER_HOUR) % 24 + np.zeros(sites)
    sun = np.cos((hour - 12) * np.pi / 12)
    storm = field(5)
    cloud = np.clip(0.55 + 0.45 * storm, 0, 1)
    falling = 0.8 * np.maximum(storm - 0.6, 0)
    air = -0.5 + 3.5 * field(14) + 1.5 * np.cos((hour - 14) * np.pi / 12)
    radiation = (1 - cloud) * (7 * np.maximum(sun, 0) - 2.5)
    frozen = np.clip((2.0 - air) / 1.5, 0, 1)
    return Weather(
        air_c=air,
        road_c=_lag(air + radiation + 1.0 + random.normal(0, 0.5, sites), 0.7),
        snowfall=falling * frozen,
        rain=falling * (1 - frozen),
        cloud=cloud,
        daylight=np.clip(2.5 * sun + 0.6, 0, 1),
        traffic=np.clip(0.65 + 0.45 * np.cos((hour - 13) * np.pi / 12) + 0.1 * field(1), 0.05, None),
    )


def simulate_road(random: np.random.Generator, weather: Weather) -> Road:
    """Snow falls, is packed, ploughed and melted; water freezes and drains. No field tells of the gritter."""
    water, snow, ice, packed, salt, verge = np.zeros((6, weather.air_c.shape[1]))
    history = []
    for step, traffic in enumerate(weather.traffic):
        road_c, snowfall = weather.road_c[step], weather.snowfall[step]
        gritter = (snow + ice > 0.1) & (salt < 0.3) & (random.random(len(salt)) < 0.05)
        salt = np.where(gritter, 1.0, salt * (0.975 - 0.06 * np.minimum(water, 1)))
        snow = np.where(gritter, 0.5 * snow, snow) + snowfall
        warmth = road_c + 7 * salt
        melted, thawed = (np.minimum(stock, 0.05 * np.maximum(warmth, 0)) for stock in (snow, ice))
        water = water + weather.rain[step] + melted + thawed
        frozen = np.minimum(water, 0.08 * np.maximum(-warmth, 0))
        water = np.maximum((water - frozen) * (0.9 - 0.05 * traffic) - 0.002, 0)
        snow = (snow - melted) * (1 - 0.035 * traffic)
        ice = (ice + frozen - thawed) * (1 - 0.04 * traffic)
        packed = np.where(snow > 0.05, (packed + 0.12 * traffic * (1 - packed)) * np.exp(-2 * snowfall), 0)
        verge = np.maximum(verge + snowfall - 0.02 * np.maximum(weather.air_c[step], 0), 0) * 0.995
        history.append((water, snow, ice, packed, salt, verge))
    water, snow, ice, packed, salt, verge = np.stack(history, axis=1)
    return Road(water=water, snow=snow, ice=ice, packed=packed, salt=salt, verge=verge)
