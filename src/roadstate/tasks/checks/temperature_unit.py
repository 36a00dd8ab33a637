"""Temperatures whose header gives no unit must be plausible in the unit that they were taken to have."""

from collections.abc import Sequence

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.errors import Question, RoadstateError
from roadstate.features.weather.fields import Number
from roadstate.tasks.checks.fields import MANY_SITES, fitted_quantile, thinned
from roadstate.tasks.checks.habits import Habits

YEAR_DAYS = 365
EXTREME = 0.05
"""The share of training's values that is left off at each end, since one faulty station can fill less."""
MARGIN_C = 9.0
DAILY_DRIFT_C = 0.15
WIDEST_DRIFT_C = 25.0
"""The margin beyond training's extremes grows with each day by which the data lies outside training's season."""
WARMEST_SLIPPERY_C = 10.0
SLIPPERY_SHARE = 0.1


def _days_out_of_season(data: TimeTable, habits: Habits) -> int:
    first, last = habits.days
    into_season = (data.times.astype("datetime64[D]").astype(np.int64) - first) % YEAR_DAYS
    return max(int(np.minimum(into_season - (last - first), YEAR_DAYS - into_season).max()), 0)


def _is_warm_ice(data: TimeTable, name: str, sites: int) -> bool:
    """A good share of the roads are slippery, at temperatures at which none can be."""
    slippery = (data.state > 0) & ~np.isnan(data.numbers[name])
    is_widespread = slippery.sum() > SLIPPERY_SHARE * (data.state >= 0).sum() and slippery.any(axis=0).sum() >= sites
    return bool(is_widespread and np.median(data.numbers[name][slippery]) > WARMEST_SLIPPERY_C)


def _beyond(data: TimeTable, numbers: Sequence[Number], margin: float) -> np.ndarray:
    """For each field: 1 if its median is far above all of training's, -1 if far below, else 0."""
    sides = []
    for number in numbers:
        median = np.nanmedian(data.numbers[number.name])
        is_above = median > fitted_quantile(number, 1 - EXTREME) + margin
        sides.append(1 if is_above else -int(median < fitted_quantile(number, EXTREME) - margin))
    return np.array(sides)


def check_temperature_unit(data: TimeTable, numbers: Sequence[Number], surface: str | None, habits: Habits) -> None:
    """`surface` is the field that is nearest to the road's own temperature."""
    origin = data.about.origins.get("temperature_unit")
    if origin in (None, "flag"):
        return
    data = thinned(data)
    read = [one for one in numbers if one.name in data.numbers and not np.isnan(data.numbers[one.name]).all()]
    temperatures = [number for number in read if number.name.endswith("_c")]
    is_stated = origin == "file"
    has_surface = any(number.name == surface for number in temperatures)
    is_warm_ice = has_surface and _is_warm_ice(data, str(surface), MANY_SITES if is_stated else 1)
    if is_stated and is_warm_ice:
        raise RoadstateError(
            f"{data.about.name} has slippery roads at over {WARMEST_SLIPPERY_C:g} °C. If its temperatures are °F, "
            "say so in their headers, as in air_temp_f."
        )
    if is_stated or not temperatures:
        return
    margin = MARGIN_C + min(DAILY_DRIFT_C * _days_out_of_season(data, habits), WIDEST_DRIFT_C)
    sides = _beyond(data, temperatures, margin)
    taken = data.about.options.get("temperature_unit", "c")
    # A cold snap is no doubt about °C: in °F the same numbers would be colder still.
    is_odd = (sides > 0).mean() > 0.5 or (taken != "c" and (sides < 0).mean() > 0.5)
    if is_odd or is_warm_ice:
        raise Question(
            f"{data.about.name} gives no unit for its temperatures, and in that of the model's data they do not fit "
            "these roads at this time of the year.",
            *(f"--temperature-unit {unit}" for unit in ("f" if taken == "c" else "c", taken)),
        )
