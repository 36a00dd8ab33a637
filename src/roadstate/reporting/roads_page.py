"""The content of the page for a time table: a map, the onsets and the sites."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roadstate.data.grid_columns import time_text
from roadstate.data.types import Site, TimeTable
from roadstate.evaluation.predictions import Predictions
from roadstate.reporting.site_map import site_map
from roadstate.reporting.views.timed import TimeViews
from roadstate.reporting.words import duration, percent
from roadstate.tasks.status import SHORT_HISTORY, STALE
from roadstate.training.calibration import onset_risk

LOOKS = {
    "low": ("clear", "Low congestion"),
    "moderate": ("middle", "Moderate congestion"),
    "high": ("severe", "High congestion"),
    "dry_wet": ("clear", "Dry or wet"),
    "slush": ("middle", "Slush"),
    "snow_ice": ("severe", "Snow or ice"),
}
"""Each class's mark and its words."""
DRAWING_ORDER = ("unknown", "stale", "clear", "middle", "severe")
"""The worst is drawn last, so that a site across the road does not hide it."""


@dataclass(frozen=True)
class State:
    """One site at one horizon."""

    mark: str
    text: str
    detail: str = ""
    warned: bool = False


def _horizon(minutes: int) -> str:
    return f"{minutes // 60} h" if minutes > 60 and minutes % 60 == 0 else f"{minutes} min"


def _described(site: Site, fitted: Site | None) -> Site:
    """The new data's name and coordinates, or else those that the model was fitted with."""
    if fitted is None:
        return site
    place = fitted if None in (site.latitude, site.longitude) else site
    return replace(site, name=site.name or fitted.name, latitude=place.latitude, longitude=place.longitude)


def _stale(data: TimeTable, read: np.ndarray) -> State:
    if not read.any():
        return State("stale", "Stale", "no recent reading")
    return State("stale", "Stale", f"last reading {duration(int(read[::-1].argmax()) * data.step_s)} earlier")


def _measurement(data: TimeTable, shown: TimeViews, fitted_class: str, cell: int) -> State:
    age = (data.grid.steps - 1 - int(data.grid.step_of(np.array(cell)))) * data.step_s
    detail = f"measured {duration(age)} earlier" if age else "measured"
    name, reading = shown.measurement(data, cell, fitted_class)
    return State(*LOOKS[name], f"{detail}: {reading}" if reading else detail)


def _answer(now: Predictions, site: int, column: int | None, warned: np.ndarray) -> State:
    if column is None or (code := now.labels[site, column]) < 0:
        return State("unknown", "No answer")
    task = now.model.task
    kind = "forecast" if task.horizons_min[column] else "estimated"
    detail = f"{kind}, {percent(now.probabilities[site, column, code])} likely"
    detail += "; short history" * bool(now.status[site] == SHORT_HISTORY)
    return State(*LOOKS[task.classes[code]], detail, bool(warned[site, column]))


def _states(now: Predictions, shown: TimeViews, ahead: list[int], warned: np.ndarray) -> list[list[State]]:
    """For each site: now, then at each of the columns `ahead`."""
    data = now.data
    classes = now.model.task.classes
    horizons = now.model.task.horizons_min
    detection = horizons.index(0) if 0 in horizons else None
    read, rows = data.present, []
    for site, (code, sample) in enumerate(zip(*now.measured(), strict=True)):
        if now.status[site] == STALE:
            rows.append([_stale(data, read[:, site])] * (1 + len(ahead)))
            continue
        present = (
            _measurement(data, shown, classes[code], int(sample))
            if code >= 0
            else _answer(now, site, detection, warned)
        )
        rows.append([present, *(_answer(now, site, column, warned) for column in ahead)])
    return rows


def _onsets(now: Predictions, warned: np.ndarray) -> list[dict[str, Any]]:
    """An entry for each warned site, by the risk at its likeliest horizon."""
    horizons, risk = np.array(now.model.task.horizons_min), np.where(warned, onset_risk(now.probabilities), -1)
    order = np.argsort(-risk.max(axis=1), kind="stable")[: warned.any(axis=1).sum()]
    return [
        {
            "site": site,
            "risk": percent(risk[site].max()),
            "share": f"{risk[site].max():.3f}",
            "when": _horizon(horizons[risk[site].argmax()]),
            "first": _horizon(horizons[warned[site]].min()),
        }
        for site in order.tolist()
    ]


def roads_content(now: Predictions, shown: TimeViews, false_alarm_rate: float) -> dict[str, Any]:
    """From the latest answers."""
    data = now.data
    model, horizons = now.model, now.model.task.horizons_min
    fitted = {site.id: site for site in model.training.seen.sites}
    sites = [_described(site, fitted.get(site.id)) for site in data.sites]
    ahead = [column for column in np.argsort(horizons).tolist() if horizons[column] and model.answers[column]]
    warned = now.warned(false_alarm_rate)
    states = _states(now, shown, ahead, warned)
    views = []
    for view, title in enumerate(["Now", *(f"+{_horizon(horizons[column])}" for column in ahead)]):
        column = [row[view] for row in states]
        order = sorted(
            range(len(sites)), key=lambda site: (DRAWING_ORDER.index(column[site].mark), column[site].warned)
        )
        counts = dict.fromkeys((LOOKS[name] for name in model.task.classes), 0)
        for state in (column[site] for site in order):
            counts[state.mark, state.text] = counts.get((state.mark, state.text), 0) + 1
        views.append({"title": title, "order": order, "counts": counts, "warned": sum(s.warned for s in column)})
    return {
        "title": shown.title,
        "trouble": shown.trouble,
        "time": time_text(data, -1),
        "sites": sites,
        "states": states,
        "views": views,
        "map": site_map(sites),
        "onsets": _onsets(now, warned),
        "false_alarms": f"{100 * false_alarm_rate:g}%",
    }
