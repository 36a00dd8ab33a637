"""What matters on a winter road, worked out from whichever fields can be recognised by name."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.weather.fields import Column, Fields, readings

ROLES = {
    "road": r"(road|pave|surf).*temp|temp.*(road|pave|surf)",
    "air": r"air.*temp|temp.*air|^temp(erature)?(_c)?$",
    "dew": r"dew",
    "freezing": r"freez",
    "precipitation": r"pre?cp|precip|snowfall|rainfall",
}
NOT_HERE_AND_NOW = r"forecast|sub_?surface|under"
FROZEN, GRIP = r"snow|sleet", r"grip|friction"
MARGINS = (("road", "dew"), ("road", "freezing"), ("air", "dew"), ("air", "road"))


def find_roles(names: Iterable[str]) -> dict[str, str]:
    """The measured field that plays each role, where there is one. Temperatures are taken to be in °C."""
    measured = sorted((name for name in names if not re.search(NOT_HERE_AND_NOW, name.lower())), key=len)
    found = {role: [n for n in measured if re.search(pattern, n.lower())] for role, pattern in ROLES.items()}
    return {role: matches[0] for role, matches in found.items() if matches}


def field_roles(weather: Fields, sensor: Fields) -> dict[str, str]:
    """`find_roles` of the weather, a field that names the `kind` of precipitation, and the sensor's `grip`."""
    kinds = (
        choice.name
        for choice in weather.choices
        if re.search(FROZEN, " ".join(choice.values).lower()) and not re.search(NOT_HERE_AND_NOW, choice.name.lower())
    )
    grips = (number.name for number in sensor.numbers if re.search(GRIP, number.name.lower()))
    further = {"kind": next(kinds, None), "grip": next(grips, None)}
    return find_roles(number.name for number in weather.numbers) | {role: n for role, n in further.items() if n}


def ground_temperature(data: TimeTable, roles: dict[str, str]) -> np.ndarray:
    """[T, S]: the road's, or else the air's."""
    road = readings(data, roles.get("road"))
    return np.where(np.isnan(road), readings(data, roles.get("air")), road)


def derived_columns(data: TimeTable, roles: dict[str, str]) -> Iterator[Column]:
    """Distances to 0 °C and to the dew and freezing points, and precipitation split by the cold."""
    for upper, lower in MARGINS:
        if upper in roles and lower in roles:
            yield Column(values=2 * np.tanh((readings(data, roles[upper]) - readings(data, roles[lower])) / 3))
    if not roles.keys() & {"road", "air"}:
        return
    frost = np.tanh(-ground_temperature(data, roles))
    yield Column(values=frost)
    if "air" in roles:
        yield Column(values=np.tanh(0.5 - readings(data, roles["air"])))
    if "precipitation" in roles:
        amount = np.log1p(5 * np.maximum(readings(data, roles["precipitation"]), 0))
        yield Column(values=amount * (1 + frost))
        yield Column(values=amount * (1 - frost))


def weather_events(data: TimeTable, roles: dict[str, str]) -> list[np.ndarray]:
    """[T, S] each: it is thawing, it is freezing, something is falling."""
    ground = ground_temperature(data, roles)
    return [ground > 0.5, ground < -0.5, readings(data, roles.get("precipitation")) > 0]


def state_events(codes: np.ndarray, classes: int) -> list[np.ndarray]:
    """[T, S] each: the road is in each class, and it has just changed."""
    changed = np.zeros(codes.shape, bool)
    changed[1:] = (codes[1:] != codes[:-1]) & (codes[1:] >= 0) & (codes[:-1] >= 0)
    return [*(codes == code for code in range(classes)), changed]
