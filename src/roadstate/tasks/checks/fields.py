"""The fields that a model was fitted with must be in new data, and hold the same things. S sites."""

import shlex
from collections.abc import Iterable, Sequence

import numpy as np

from roadstate.data.readers.headers import field_name
from roadstate.data.types import About, TimeTable
from roadstate.errors import Question, RoadstateError, some
from roadstate.features.weather.fields import COMMON, MAX_CATEGORIES, Choice, Number
from roadstate.tasks.checks.habits import Habits, at_sites, is_read

MANY_SITES = 5
"""So many sites do not lose a sensor, or see a freak value, all at once."""
OUTAGE = np.timedelta64(2, "h")
"""A field may be empty everywhere for less than this."""
FEWEST_READINGS = 30
MOST_READINGS = 20_000
FACTOR = 2.5
"""A field has another unit if its usual value is so many times beyond nearly all of training's."""


def thinned(data: TimeTable) -> TimeTable:
    """Evenly spread steps that end with the last, so that a check costs little however long the table is."""
    stride = 1 + data.grid.steps // max(MOST_READINGS // data.grid.sites, 50)
    return data.during(slice((data.grid.steps - 1) % stride, None, stride))


def _ignoring(about: About, names: Iterable[str]) -> str:
    headers = {field_name(header)[0]: header for header in about.columns}
    return " ".join(f"--ignore-columns {shlex.quote(headers.get(name, name))}" for name in names)


def _coverage(field: Number | Choice) -> float:
    return field.coverage if isinstance(field, Number) else sum(field.shares)


def _owners(field: Number | Choice, habits: Habits, numbers: np.ndarray) -> int:
    """How many of the data's sites should have the field. A new site should if most of the model's did."""
    is_common = _coverage(field) >= COMMON
    if field.name not in habits.fields:
        return len(numbers) * is_common
    return int(at_sites(habits.fields[field.name], numbers, is_common).sum())


def check_present(
    data: TimeTable, fields: Sequence[Number | Choice], habits: Habits, numbers: np.ndarray, fitted_on: About
) -> None:
    """Refuse data that lacks a column, or whose column is empty at many sites that used to fill it.

    One step of a few sites may leave out what it has no value for, unless it has a column by another name.
    """
    held = {*data.numbers, *data.categories}
    lacking = [field for field in fields if field.name not in held]
    if not lacking or not data.about.columns:
        return
    headers = {field_name(header)[0] for header in data.about.columns}
    known = {*fitted_on.options.get("continuous_fields", ()), *fitted_on.options.get("discrete_fields", ())}
    known |= {field_name(header)[0] for header in fitted_on.columns}
    strangers = sorted((held & headers) - known - {field.name for field in fields})
    is_sliver = data.grid.steps == 1 and data.grid.sites < MANY_SITES
    absent = [
        field.name
        for field in lacking
        if field.name not in headers and (strangers or (_owners(field, habits, numbers) and not is_sliver))
    ]
    if absent:
        instead = f" It has {some(strangers)}, which the model does not know." if strangers else ""
        raise RoadstateError(
            f"{data.about.name} lacks fields that the model was fitted with: {some(absent, 30)}.{instead} Name its "
            "columns as the model's were, or add an empty column for a field that these sites do not measure."
        )
    ignored = {field_name(header)[0] for header in data.about.options.get("ignore_columns", ())}
    reporting = numbers[(numbers > 0) & data.present.any(axis=0)]
    emptied = [
        field.name for field in lacking if field.name not in ignored and _owners(field, habits, reporting) >= MANY_SITES
    ]
    if emptied and data.times[-1] - data.times[0] >= OUTAGE:
        doubt = f"{data.about.name} has no value of {some(emptied, 30)}, which these sites used to report."
        raise Question(f"{doubt} Mend the export, or forecast without.", _ignoring(data.about, emptied))


def fitted_quantile(number: Number, share: float) -> float:
    """Of the field's training values."""
    from scipy.special import ndtri

    return float(np.interp(ndtri(share), number.scores, number.knots))


def _is_broad(read: np.ndarray, data: TimeTable) -> bool:
    """The readings are too many and too far apart for one storm to explain them."""
    is_long = data.times[-1] - data.times[0] >= np.timedelta64(3, "D")
    return read.sum() >= FEWEST_READINGS and (is_long or read.any(axis=0).sum() >= MANY_SITES)


def _odd_scale(number: Number, data: TimeTable) -> str | None:
    read = is_read(data, number.name)
    low, usual, high = (fitted_quantile(number, share) for share in (0.002, 0.25, 0.998))
    # What is mostly 0, such as snow, has no scale to go by, and a temperature has a check of its own.
    if number.name not in data.numbers or number.name.endswith("_c") or usual <= 0 or not _is_broad(read, data):
        return None
    lower, median, upper = np.quantile(data.numbers[number.name][read], [0.25, 0.5, 1])
    if lower > FACTOR * high or 0 < upper < low / FACTOR:
        return f"{number.name!r} is about {median:.3g}, and was {low:.3g} to {high:.3g}"
    return None


def _odd_values(choice: Choice, data: TimeTable) -> str | None:
    category = data.categories.get(choice.name)
    if category is None or len(choice.values) >= MAX_CATEGORIES or not _is_broad(category.codes >= 0, data):
        return None
    if len(category.names) < 2 or not set(category.names).isdisjoint(choice.values):
        return None
    return f"{choice.name!r} holds {some(category.names, 3)}, and held {some(choice.values, 3)}"


def check_ranges(data: TimeTable, numbers: Sequence[Number], choices: Sequence[Choice]) -> None:
    """Refuse a field in another unit, or in other codes, than it had in training."""
    data = thinned(data)
    doubts = {number.name: _odd_scale(number, data) for number in numbers}
    doubts |= {choice.name: _odd_values(choice, data) for choice in choices}
    if odd := {name: doubt for name, doubt in doubts.items() if doubt}:
        raise Question(
            f"In {data.about.name}, {'; '.join(odd.values())} when the model was fitted. "
            "Give it in the model's unit or codes, or forecast without.",
            _ignoring(data.about, odd),
        )
