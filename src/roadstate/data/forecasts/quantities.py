"""The air temperature, the dew point and the precipitation among a forecast's columns, in °C and mm. N rows."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from roadstate.data.readers import cells
from roadstate.data.readers.headers import field_name, key
from roadstate.data.readers.table import Table
from roadstate.errors import RoadstateError, some

_NAMES = {
    "air": r"air.*te?mp|te?mp.*air|^temp(erature)?(_2_?m)?_c$|^t2m",
    "dew": r"dew",
    "humidity": r"humidity",
    "precipitation": r"pre?cp|precip",
    "rain": r"^rain",
    "showers": r"^showers",
    "snowfall": r"^snow(fall)?(_cm|_mm|_in|_inch)?$",
}
_NO_AMOUNT = re.compile(r"prob|chance|type|kind|code|hours|_(min|max)(_|$)|depression|previous")
_MM_IN = {"mm": 1.0, "cm": 10.0, "in": 25.4, "inch": 25.4, "inches": 25.4}
_LENGTH = re.compile(rf"_({'|'.join(_MM_IN)})(_h|_hr|_per_hour)?$")
WATER_IN_SNOW = 1 / 7
"""Open-Meteo gives 7 cm of snow for 10 mm of water."""


@dataclass
class Quantities:
    """What a forecast says, by role, each [N] with NaN for a gap."""

    values: dict[str, np.ndarray] = field(default_factory=dict)
    per_hour: bool = False
    """The precipitation is a rate, and not the amount since the row before."""
    notes: list[str] = field(default_factory=list)


def to_celsius(values: np.ndarray, unit: str | None) -> np.ndarray:
    """From `f` or `k`. Any other unit is taken for °C."""
    if unit == "f":
        return (values - 32) / 1.8
    return values - 273.15 if unit == "k" else values


def _dew_point(air: np.ndarray, humidity: np.ndarray) -> np.ndarray:
    """Magnus's formula, for a relative humidity in percent."""
    vapour = np.log(humidity.clip(1, 100) / 100) + 17.62 * air / (243.12 + air)
    return 243.12 * vapour / (17.62 - vapour)


def _columns(table: Table) -> dict[str, int]:
    found: dict[str, int] = {}
    for column, heading in enumerate(table.header):
        name, _ = field_name(heading)
        for role, pattern in _NAMES.items():
            if re.search(pattern, name) and not _NO_AMOUNT.search(name):
                found.setdefault(role, column)
    return found


def _millimetres(values: np.ndarray, heading: str, role: str) -> np.ndarray:
    """Of water. An amount with no unit is in mm, and snow in cm."""
    stated = _LENGTH.search(key(heading))
    unit = stated[1] if stated else "cm" if role == "snowfall" else "mm"
    water = WATER_IN_SNOW if role == "snowfall" else 1
    return np.where(values >= 0, values * _MM_IN[unit] * water, np.nan)


def read_quantities(table: Table, rows: pl.DataFrame, temperature_unit: str | None) -> Quantities:
    """`temperature_unit` is for columns that name none."""
    columns = _columns(table)
    numbers = {role: cells.numbers(rows.to_series(column), table.decimal)[0] for role, column in columns.items()}
    found = Quantities()
    for role in sorted({"air", "dew"} & columns.keys()):
        unit = field_name(table.header[columns[role]])[1] or temperature_unit
        celsius = to_celsius(numbers[role], unit)
        found.values[role] = np.where(celsius > -90, celsius, np.nan)
        if unit in ("f", "k") and not found.notes:
            found.notes.append(f"The forecast's {'°F' if unit == 'f' else 'kelvin'} were converted to °C.")
    if "dew" not in columns and {"air", "humidity"} <= columns.keys():
        found.values["dew"] = _dew_point(found.values["air"], numbers["humidity"])
    parts = ["precipitation"] if "precipitation" in columns else sorted({"rain", "showers", "snowfall"} & set(columns))
    if parts:
        headings = [table.header[columns[role]] for role in parts]
        amounts = [_millimetres(numbers[role], heading, role) for role, heading in zip(parts, headings, strict=True)]
        found.values["precipitation"] = np.sum(amounts, axis=0)
        found.per_hour = bool(re.search(r"_(h|hr|hour)$|rate|intensity", key(headings[0])))
    found.values = {role: values for role, values in found.values.items() if not np.isnan(values).all()}
    if not found.values:
        raise RoadstateError(
            f"{table.name} has no air temperature, dew point or precipitation among {some(table.header)}. "
            "Name its columns air_temp_c, dew_point_c and precipitation_mm."
        )
    return found
