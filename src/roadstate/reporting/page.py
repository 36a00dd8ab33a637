"""The page of `predict --html`: one file, with no script and nothing to fetch."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from roadstate.data.grid_columns import time_text
from roadstate.data.readers.headers import MPH_IN, UNIT_NAMES
from roadstate.data.types import SURFACE_CLASSES, SeriesSet, Site, TimeTable
from roadstate.evaluation.predictions import SHORT_HISTORY, STALE, Predictions
from roadstate.evaluation.scoring import FALSE_ALARM_RATE
from roadstate.files import write_text
from roadstate.reporting.data_facts import duration
from roadstate.reporting.site_map import site_map
from roadstate.tasks.congestion.level_of_service import CLASSES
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
MOST_CASES = 5000


@dataclass(frozen=True)
class State:
    """One site at one horizon."""

    mark: str
    text: str
    detail: str = ""
    warned: bool = False


def _percent(share: float) -> str:
    """Never 0% or 100%, which no forecast can promise."""
    return "<1%" if share < 0.005 else ">99%" if share >= 0.995 else f"{share:.0%}"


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
        return State("stale", "Stale", "no reading in this data")
    return State("stale", "Stale", f"last reading {duration(int(read[::-1].argmax()) * data.step_s)} earlier")


def _measurement(data: TimeTable, code: int, sample: int) -> State:
    step, site = divmod(sample, len(data.sites))
    age = (len(data.times) - 1 - step) * data.step_s
    detail = f"measured {duration(age)} earlier" if age else "measured"
    if isinstance(data, TimeTable) and data.task == "surface":
        # Not by `code`: a model of two classes has no word for the third.
        return State(*LOOKS[SURFACE_CLASSES[data.state[step, site]]], detail)
    unit = data.about.options.get("unit", "mph")
    return State(*LOOKS[CLASSES[code]], f"{detail}: {data.speed_mph[step, site] * MPH_IN[unit]:.0f} {UNIT_NAMES[unit]}")


def _answer(now: Predictions, site: int, column: int | None, warned: np.ndarray) -> State:
    if column is None or (code := now.labels[site, column]) < 0:
        return State("unknown", "No answer")
    task = now.model.task
    kind = "forecast" if task.horizons_min[column] else "estimated"
    detail = f"{kind}, {_percent(now.probabilities[site, column, code])} likely"
    detail += "; short history" * bool(now.status[site] == SHORT_HISTORY)
    return State(*LOOKS[task.classes[code]], detail, bool(warned[site, column]))


def _states(now: Predictions, data: TimeTable, ahead: list[int], warned: np.ndarray) -> list[list[State]]:
    """For each site: now, then at each of the columns `ahead`."""
    horizons = now.model.task.horizons_min
    detection = horizons.index(0) if 0 in horizons else None
    read, rows = data.present, []
    for site, (code, sample) in enumerate(zip(*now.measured(), strict=True)):
        if now.status[site] == STALE:
            rows.append([_stale(data, read[:, site])] * (1 + len(ahead)))
            continue
        present = _measurement(data, code, int(sample)) if code >= 0 else _answer(now, site, detection, warned)
        rows.append([present, *(_answer(now, site, column, warned) for column in ahead)])
    return rows


def _onsets(now: Predictions, warned: np.ndarray) -> list[dict[str, Any]]:
    """An entry for each warned site, by the risk at its likeliest horizon."""
    horizons, risk = np.array(now.model.task.horizons_min), np.where(warned, onset_risk(now.probabilities), -1)
    order = np.argsort(-risk.max(axis=1), kind="stable")[: warned.any(axis=1).sum()]
    return [
        {
            "site": site,
            "risk": _percent(risk[site].max()),
            "share": f"{risk[site].max():.3f}",
            "when": _horizon(horizons[risk[site].argmax()]),
            "first": _horizon(horizons[warned[site]].min()),
        }
        for site in order.tolist()
    ]


def _roads(now: Predictions, data: TimeTable, false_alarm_rate: float) -> dict[str, Any]:
    model, horizons = now.model, now.model.task.horizons_min
    fitted = {site.id: site for site in model.training.seen.sites}
    sites = [_described(site, fitted.get(site.id)) for site in data.sites]
    ahead = [column for column in np.argsort(horizons).tolist() if horizons[column] and model.answers[column]]
    warned = now.warned(false_alarm_rate)
    states = _states(now, data, ahead, warned)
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
        "title": "Congestion" if data.task == "congestion" else "Road surface",
        "trouble": "congested" if data.task == "congestion" else "slippery",
        "time": time_text(data, -1),
        "sites": sites,
        "states": states,
        "views": views,
        "map": site_map(sites),
        "onsets": _onsets(now, warned),
        "false_alarms": f"{100 * false_alarm_rate:g}%",
    }


def _cases(predictions: Predictions) -> dict[str, Any]:
    rows = predictions.table().head(MOST_CASES).drop("status").rows()
    return {
        "title": "Classes",
        "classes": predictions.model.task.classes,
        "cases": [(case, label, [_percent(share) for share in shares]) for case, label, *shares in rows],
        "count": len(predictions.index),
    }


def write_page(predictions: Predictions, path: Path, false_alarm_rate: float = FALSE_ALARM_RATE) -> None:
    """Write the answers as of the data's last time: a map, the onsets and the sites; for series, a table."""
    data, model = predictions.data, predictions.model
    series = isinstance(data, SeriesSet)
    content = (
        _cases(predictions) if isinstance(data, SeriesSet) else _roads(predictions.latest(), data, false_alarm_rate)
    )
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("cases.html" if series else "roads.html")
    write_text(Path(path), page.render(content, about=data.about, model=model, notes=predictions.notes()))
