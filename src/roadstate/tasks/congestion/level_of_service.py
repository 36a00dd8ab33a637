"""Level of service: a class for each speed, by its share of the site's free-flow speed."""

from dataclasses import dataclass

import numpy as np

from roadstate.data.types import TimeTable

CLASSES = ("low", "moderate", "high")
FREEWAY_MPH = 65.0
HIGH_BELOW_MPH, LOW_ABOVE_MPH = 40.0, 60.0
"""The bounds at a free-flow speed of FREEWAY_MPH."""
FREEWAY_RANGE_MPH = (55.0, 75.0)
PERCENTILE = 85
TRAINING_SHARE, SEEN_SHARE = 0.7, 0.8


@dataclass(frozen=True)
class FreeFlow:
    """The free-flow speed of each site, and the rule that gave it."""

    mph: np.ndarray
    freeway: bool
    notes: tuple[str, ...]


def level_of_service(speed_mph: np.ndarray, free_flow_mph: np.ndarray) -> np.ndarray:
    """Codes into CLASSES, -1 for a missing reading."""
    codes = (speed_mph <= LOW_ABOVE_MPH * free_flow_mph / FREEWAY_MPH).astype(np.int8)
    codes += speed_mph < HIGH_BELOW_MPH * free_flow_mph / FREEWAY_MPH
    codes[np.isnan(speed_mph)] = -1
    return codes


def _percentile(speeds: np.ndarray) -> float:
    moving = speeds[speeds > 0]
    return float(np.percentile(moving, PERCENTILE)) if len(moving) else np.nan


def free_flow(data: TimeTable, training_steps: int) -> FreeFlow:
    """Take each site's free-flow speed from the data if it is there, else from its first steps."""
    given = np.array([site.free_flow_mph or np.nan for site in data.sites])
    lacking = np.isnan(given)
    notes = [] if lacking.all() else [f"Free-flow speeds were given for {(~lacking).sum()} of {len(given)} sites."]
    own = np.array([_percentile(column) for column in data.speed_mph[: max(training_steps, 1)].T])
    # A site with no reading that early has only its later ones to go by.
    late = np.isnan(own)
    known = own[~late]
    own[late] = [_percentile(column) for column in data.speed_mph[:, late].T]
    known = known if len(known) else own[~np.isnan(own)]
    median = float(np.median(known)) if len(known) else FREEWAY_MPH
    freeway = FREEWAY_RANGE_MPH[0] <= median <= FREEWAY_RANGE_MPH[1]
    if lacking.any():
        rule = f"a freeway, with {FREEWAY_MPH:g} mph as" if freeway else "no freeway, and that percentile is"
        notes.append(
            f"The sites' {PERCENTILE}th percentile speeds have a median of {median:.1f} mph, so this is {rule} "
            f"each {'site' if lacking.all() else 'other site'}'s free-flow speed."
        )
    inferred = FREEWAY_MPH if freeway else np.nan_to_num(own, nan=median)
    return FreeFlow(np.where(lacking, inferred, given), freeway, tuple(notes))
