"""Speeds whose header gives no unit must be plausible for the model's own sites. A jam always is. S sites."""

import numpy as np

from roadstate.data.readers.headers import MPH_IN
from roadstate.data.types import About, TimeTable
from roadstate.errors import Question, RoadstateError
from roadstate.tasks.checks.fields import thinned

KMH = MPH_IN["kmh"]
FAST_PERCENTILE = 95
FASTEST_NEW_SITE_MPH = 80.0
TOO_FAST = 1.15
TOO_FAST_SHARE = 0.3
"""So many of the readings must be so many times their site's fast speed."""
FAR_TOO_FAST = 1.3
FEW_READINGS = 12
"""Of fewer readings than this, most must be FAR_TOO_FAST."""
MANY_SITES = 8
LONG_S = 16 * 3600
ALIKE = 0.15
"""In the wrong unit every site's top speed is the same share of its usual one, to within this. In a jam it is not."""


def fast_speeds(data: TimeTable) -> np.ndarray:
    """[S]: what each site seldom exceeds; NaN for one with no reading."""
    step = 1 + data.grid.steps // 2000
    ordered = np.sort(data.speed_mph[::step].T, axis=1)
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    return ordered[np.arange(len(ordered)), np.ceil(FAST_PERCENTILE / 100 * (counts - 1)).astype(np.int64)]


def _is_too_fast(data: TimeTable, fast_mph: np.ndarray) -> bool:
    shares = (data.speed_mph / np.nan_to_num(fast_mph, nan=FASTEST_NEW_SITE_MPH))[data.present]
    if len(shares) < FEW_READINGS:
        return bool(len(shares) and np.median(shares) > FAR_TOO_FAST)
    return bool((shares > TOO_FAST).mean() >= TOO_FAST_SHARE)


def _is_too_slow(data: TimeTable, fast_mph: np.ndarray) -> bool:
    """Over many sites or a whole day, nothing is faster than mph that were taken for km/h would be."""
    shares = KMH * fast_speeds(data) / fast_mph
    shares = shares[~np.isnan(shares)]
    read = data.times[data.present.any(axis=1)]
    if not len(shares) or (len(shares) < MANY_SITES and read[-1] - read[0] < np.timedelta64(LONG_S, "s")):
        return False
    return bool(np.quantile(shares, 0.9) < 1 + ALIKE and np.quantile(shares, 0.75) > 1 - ALIKE)


def check_speed_unit(data: TimeTable, fast_mph: np.ndarray, fitted_on: About) -> None:
    """`fast_mph` [S] is `fast_speeds` of the training data, at the sites of the new data."""
    origin = data.about.origins.get("speed_unit")
    is_guessed = origin in ("assumed", "model")
    is_metric = data.about.options.get("unit") == "kmh"
    was_guessed = fitted_on.options.get("unit_from") == "rule"
    if not (is_guessed or (origin and is_metric and was_guessed)):
        return
    # A feed that has just changed its unit shows it only in its last hour.
    spans = (thinned(data), data.during(slice(-max(3600 // data.step_s, 1), None)))
    if is_guessed and not is_metric and any(_is_too_fast(span, fast_mph) for span in spans):
        doubt = f"{data.about.name} gives no unit, and as mph its speeds are far above what these roads had."
        raise Question(doubt, "--unit kmh", "--unit mph")
    if is_metric and _is_too_slow(spans[0], fast_mph):
        if not is_guessed:
            raise RoadstateError(
                f"{data.about.name} is in km/h, and so it seems was the model's data, which gave no unit and was "
                "taken as mph. Fit the model again with --unit kmh."
            )
        doubt = f"{data.about.name} gives no unit, and as km/h no speed comes near what these roads had."
        raise Question(doubt, "--unit mph", "--unit kmh")
