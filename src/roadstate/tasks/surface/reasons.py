"""Why a road may turn slippery, in a duty officer's words. N samples.

Every clause is a reading that the model was given. A reason says what stands out, not how the model weighed it.
"""

from collections.abc import Iterator

import numpy as np

from roadstate.data.forecasts.channels import has_forecast
from roadstate.features.weather.build_up import grip_lost
from roadstate.features.weather.coming import Outlook
from roadstate.features.weather.fading import bridged, shifted
from roadstate.features.weather.record import Record
from roadstate.features.weather.temperature import BRIDGED_MIN, temperature_now

MOST_CLAUSES = 4
TREND_C = 0.3
"""A change in an hour that counts as falling or rising."""
LOST_GRIP = 0.05
RECENT_H = 6
COMING_MM_H, COMING_FALL_C = 0.05, 1.0
NOTHING = "no single reading stands out"

Clauses = list[str]
"""One for each sample, empty where it has nothing to say."""


def _degrees(celsius: float) -> str:
    return f"{round(float(celsius), 1) + 0:.1f} °C".replace("-", "−")


def _recent(record: Record, values: np.ndarray) -> np.ndarray:
    return bridged(values, record.schema.steps(BRIDGED_MIN))


def _temperature(record: Record, cells: np.ndarray) -> Clauses:
    """The road's, or else the air's."""
    clauses = [""] * len(cells)
    for role in ("air", "road"):
        now = temperature_now(record, role)
        change = (now - shifted(now, record.schema.steps(60))).take(cells)
        for row, celsius in enumerate(now.take(cells)):
            trend = " and falling" if change[row] <= -TREND_C else " and rising" if change[row] >= TREND_C else ""
            if not np.isnan(celsius):
                clauses[row] = f"{role} at {_degrees(celsius)}{trend}"
    return clauses


def _at_neighbours(record: Record, cells: np.ndarray, marks: np.ndarray, word: str) -> Clauses:
    """`marks` [T, S] are 1, 0 or NaN. The nearest ring speaks first, then the sites upwind, then those around."""
    clauses = [""] * len(cells)
    marks = _recent(record, marks)
    for ring, noun in (("around", "stations around"), ("upwind", "stations upwind"), ("nearest", "neighbours")):
        if ring not in record.rings:
            continue
        marked = record.rings[ring].count(marks > 0).take(cells)
        reporting = record.rings[ring].count(~np.isnan(marks)).take(cells)
        for row in np.flatnonzero(marked):
            clauses[row] = f"{word} at {marked[row]} of {reporting[row]} {noun}"
    return clauses


def _falling(record: Record, cells: np.ndarray) -> Clauses:
    amount = record.reading("precipitation")
    wet = np.where(np.isnan(amount), np.nan, amount > 0)
    snow_nearby = _at_neighbours(record, cells, record.snowing(), "snow")
    wet_nearby = _at_neighbours(record, cells, wet, "precipitation")
    snows = _recent(record, record.snowing()).take(cells) > 0
    falls = _recent(record, wet).take(cells) > 0
    clauses = []
    for row in range(len(cells)):
        here = "snowing" if snows[row] else "precipitation here" if falls[row] else ""
        nearby = snow_nearby[row] or ("" if here else wet_nearby[row])
        clauses.append(", ".join(filter(None, (here, nearby))))
    return clauses


def _coming(record: Record, cells: np.ndarray, hours: int) -> Clauses:
    clauses = [""] * len(cells)
    if not has_forecast(record.data, cells).any():
        return clauses
    outlook = Outlook(record, cells)
    change = outlook.change("air", hours)
    for row in np.flatnonzero(change <= -COMING_FALL_C):
        clauses[row] = f"air forecast to fall by {_degrees(-change[row])} in {hours} h"
    for row in np.flatnonzero(outlook.mean_rate(hours) >= COMING_MM_H):
        clauses[row] = f"precipitation forecast within {hours} h"
    return clauses


def _grip(record: Record, cells: np.ndarray) -> Clauses:
    lost = _recent(record, grip_lost(record)).take(cells)
    return [f"grip down {share:.0%}" if share >= LOST_GRIP else "" for share in lost]


def _last_slippery(record: Record, cells: np.ndarray) -> Clauses:
    since = record.schema.fading.hours_since(record.state() > 0, RECENT_H).take(cells)
    spelled = (f"{60 * hours:.0f} min" if hours < 1.5 else f"{hours:.0f} h" for hours in since)
    return [f"slippery {ago} ago" if 0 < hours < RECENT_H else "" for hours, ago in zip(since, spelled, strict=True)]


def _frost(record: Record, cells: np.ndarray) -> Clauses:
    road = temperature_now(record, "road").take(cells)
    dew = temperature_now(record, "dew").take(cells)
    return ["road below the dew point" if forms else "" for forms in (road < 0.5) & (road < dew)]


def _clauses(record: Record, cells: np.ndarray, hours: int) -> Iterator[Clauses]:
    """The most telling first."""
    yield _temperature(record, cells)
    yield _coming(record, cells, hours)
    yield _falling(record, cells)
    yield _grip(record, cells)
    yield _last_slippery(record, cells)
    yield _at_neighbours(record, cells, record.slippery(), "slippery")
    yield _frost(record, cells)


def reasons(record: Record, cells: np.ndarray, hours: int) -> list[str]:
    """As in `road at −0.4 °C and falling, snow at 4 of 6 neighbours`. A weather forecast is read `hours` ahead."""
    by_sample = zip(*_clauses(record, cells, hours), strict=True)
    return [", ".join([clause for clause in clauses if clause][:MOST_CLAUSES]) or NOTHING for clauses in by_sample]
