"""What matters on a winter road, worked out from whichever fields can be recognised by name. T steps, S sites."""

import re
from collections.abc import Iterable
from functools import partial

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.weather.fields import Column, FieldGroup, readings

Roles = dict[str, str]
"""The field that plays each role, for the roles that have one."""

ROLES = {
    "road": r"(road|pave|surf).*temp|temp.*(road|pave|surf)",
    "air": r"air.*temp|temp.*air|^temp(erature)?(_2m)?(_c)?$",
    "dew": r"dew",
    "freezing": r"freez",
    "precipitation": r"pre?cp|precip|snowfall|rainfall",
}
NOT_HERE_AND_NOW = r"forecast|sub_?surface|under"
GRIP = r"grip|friction"
_DENIAL = r"(^|[\W_])(no|not|non|none|without|zero)([\W_]+([a-z]+[\W_]+){0,2})?(snow|sleet)"
_OVER = r"(snow|sleet)[a-z]*[\W_]*(free|less|none|no|false|absent|ended|stopped)($|[\W_])"
SNOWING = rf"^(?!.*({_DENIAL}|{_OVER})).*(snow|sleet)"
"""A value that says snow or sleet, and does not deny it as `no snow` and `snow-free` do."""
MARGINS = (("road", "dew"), ("road", "freezing"), ("air", "dew"), ("air", "road"))


def find_roles(names: Iterable[str]) -> Roles:
    """The measured field that plays each role, where there is one. Temperatures are taken to be in °C."""
    measured = sorted((name for name in names if not re.search(NOT_HERE_AND_NOW, name.lower())), key=len)
    found = {role: [n for n in measured if re.search(pattern, n.lower())] for role, pattern in ROLES.items()}
    return {role: matches[0] for role, matches in found.items() if matches}


def field_roles(weather: FieldGroup, sensor: FieldGroup) -> Roles:
    """`find_roles` of the weather, a field that names the `kind` of precipitation, and the sensor's `grip`."""
    roles = find_roles(number.name for number in weather.numbers)
    for choice in weather.choices:
        names_snow = any(re.search(SNOWING, value.lower()) for value in choice.values)
        if names_snow and not re.search(NOT_HERE_AND_NOW, choice.name.lower()):
            roles.setdefault("kind", choice.name)
    for number in sensor.numbers:
        if re.search(GRIP, number.name.lower()):
            roles.setdefault("grip", number.name)
    return roles


def log_precipitation(amount: np.ndarray) -> np.ndarray:
    """An amount in about mm an hour, on a scale that tells a trace from none."""
    return np.log1p(5 * np.maximum(amount, 0))


def ground_temperature(data: TimeTable, roles: Roles) -> np.ndarray:
    """[T, S]: the road's, or else the air's."""
    road = readings(data, roles.get("road"))
    return np.where(np.isnan(road), readings(data, roles.get("air")), road)


def snowing(data: TimeTable, roles: Roles, pattern: str) -> np.ndarray:
    """[T, S]: 1 where the kind of precipitation matches the pattern, 0 where it does not, NaN where it is unknown."""
    kind = data.categories.get(roles.get("kind", ""))
    if kind is None:
        return readings(data, None)
    frozen = [bool(re.search(pattern, name.lower())) for name in kind.names]
    return np.array([*frozen, np.nan], np.float32)[kind.codes]


def _margin(upper: str, lower: str, data: TimeTable) -> np.ndarray:
    return 2 * np.tanh((readings(data, upper) - readings(data, lower)) / 3)


def derived_columns(roles: Roles) -> list[Column]:
    """Distances to 0 °C and to the dew and freezing points, and precipitation split by the cold."""
    columns = [
        Column(name=f"{upper} above {lower}", read=partial(_margin, roles[upper], roles[lower]))
        for upper, lower in MARGINS
        if upper in roles and lower in roles
    ]
    if not roles.keys() & {"road", "air"}:
        return columns

    def frost(data: TimeTable) -> np.ndarray:
        return np.tanh(-ground_temperature(data, roles))

    def amount(data: TimeTable) -> np.ndarray:
        return log_precipitation(readings(data, roles["precipitation"]))

    columns.append(Column(name="ground frost", read=frost))
    if "air" in roles:
        columns.append(Column(name="air frost", read=lambda data: np.tanh(0.5 - readings(data, roles["air"]))))
    if "precipitation" in roles:
        columns.append(Column(name="precipitation in frost", read=lambda data: amount(data) * (1 + frost(data))))
        columns.append(Column(name="precipitation in thaw", read=lambda data: amount(data) * (1 - frost(data))))
    return columns
