"""One site's panel: its recent readings, its usual day, its forecasts and its latest frame."""

from typing import Any

import numpy as np
import polars as pl

from roadstate.serving.issues import CODE, HIGH, LOW, RISK, VALUE
from roadstate.serving.outlook import SHOWN_STEPS, Outlook
from roadstate.serving.usual import usual_at
from roadstate.serving.wording import plain

MOST_STEPS_AHEAD = 288
USUAL_STEPS = 3


def _usual(outlook: Outlook, site: int, minutes: list[float]) -> np.ndarray:
    """It is slow to find and smooth, so it is looked up at some times only. Those stay put as the steps go on."""
    every_s = USUAL_STEPS * outlook.step_s
    times = [outlook.local_s(minute) for minute in minutes]
    grid_start = min(times) - min(times) % every_s + times[0] % outlook.step_s
    looked_up = range(grid_start, max(times) + every_s, every_s)
    usual = outlook.cached("usual", lambda: usual_at(outlook.past, looked_up, outlook.issue.time))
    return np.interp(times, looked_up, usual.values[:, site])


def _steps(outlook: Outlook, site: int) -> list[dict[str, Any]]:
    """The usual day runs on a little past the furthest horizon."""
    quantity, step_min = outlook.wording.quantity, outlook.step_s / 60
    ahead = min(round(max(outlook.issue.horizons_min) / step_min) + 3, MOST_STEPS_AHEAD)
    minutes = [step * step_min for step in range(-SHOWN_STEPS, ahead + 1)]
    usual = _usual(outlook, site, minutes)
    shown = slice(-SHOWN_STEPS - 1, None)
    codes = outlook.measured.codes[shown, site].tolist() + [-1] * ahead
    values = quantity.shown(outlook.measured.values[shown, site]) + [None] * ahead
    return [
        {"minutes": minute, "clock": outlook.clock(minute), "code": code, "value": value, "usual": mean}
        for minute, code, value, mean in zip(minutes, codes, values, quantity.shown(usual), strict=True)
    ]


def _forecasts(outlook: Outlook, site: int) -> list[dict[str, Any]]:
    issue, quantity = outlook.issue, outlook.wording.quantity
    columns: dict[str, list[Any]] = {"code": issue.grid(CODE)[site].tolist(), "risk": plain(issue.grid(RISK)[site], 3)}
    for name, source in (("value", VALUE), ("low", LOW), ("high", HIGH)):
        columns[name] = quantity.shown(issue.grid(source)[site])
    return [
        {"minutes": minutes, "clock": outlook.clock(minutes)} | {name: cells[place] for name, cells in columns.items()}
        for place, minutes in enumerate(issue.horizons_min)
        if minutes > 0
    ]


def _events(outlook: Outlook, site: int) -> list[str]:
    """The table's columns such as `freezes_at`, as words: freezes at about 21:40."""
    issue = outlook.issue
    row = issue.table.select(pl.col("^.*_at$")).slice(site * len(issue.horizons_min), 1)
    times = {column.name: column.cast(pl.String)[0] for column in row}
    return [f"{name.replace('_', ' ')} about {time[11:16]}" for name, time in times.items() if time]


def _fields(outlook: Outlook, site: int) -> list[tuple[str, str]]:
    """The other channels of its last reading, under the readers' names for them."""
    table = outlook.recent
    rows = np.flatnonzero(table.present[:, site])
    if not len(rows) or len(table.numbers) + len(table.categories) < 2:
        return []
    numbers = {name: float(values[rows[-1], site]) for name, values in table.numbers.items()}
    fields = {name: f"{round(value, 2):g}" for name, value in numbers.items() if not np.isnan(value)}
    for name, category in table.categories.items():
        if (code := category.codes[rows[-1], site]) >= 0:
            fields[name] = category.names[code]
    return sorted(fields.items())


def latest_frame(outlook: Outlook, site: int) -> tuple[str, str] | None:
    """The path of its last frame among the recent steps, and that step's time on the wall."""
    table = outlook.recent
    if table.frames is None or not len(rows := np.flatnonzero(table.frames[:, site] >= 0)):
        return None
    return table.frame_paths[table.frames[rows[-1], site]], str(table.times[rows[-1]])


def site_detail(outlook: Outlook, site: int, is_stale: bool) -> dict[str, Any]:
    """As JSON values, in the unit of the data."""
    frame = latest_frame(outlook, site)
    return {
        "steps": _steps(outlook, site),
        "forecasts": [] if is_stale else _forecasts(outlook, site),
        "events": [] if is_stale else _events(outlook, site),
        "fields": _fields(outlook, site),
        "frame": frame and {"address": f"api/sites/{site}/frame?of={frame[1]}", "clock": frame[1][11:16]},
    }
