"""The content of the page for a time table: a map, the lists, the routes and the sites."""

from collections import Counter
from typing import Any, cast

import numpy as np
import polars as pl

from roadstate.data.grid_columns import last_reading_text
from roadstate.evaluation.predictions import Predictions
from roadstate.evaluation.worsening import worsening
from roadstate.reporting.coordinates import described_sites, misplaced
from roadstate.reporting.looks import class_looks
from roadstate.reporting.site_map import site_map
from roadstate.reporting.site_states import SiteStates, State
from roadstate.reporting.views.timed import TimeViews
from roadstate.reporting.words import percent
from roadstate.tasks.status import UNANSWERED
from roadstate.tasks.timed import TimeTask

DRAWING_ORDER = ("unknown", "clear", "stale", "suspect", "middle", "severe")
"""The worst is drawn last, so that a site across the road does not hide it."""


def _horizon(minutes: int) -> str:
    return f"{minutes // 60} h" if minutes > 60 and minutes % 60 == 0 else f"{minutes} min"


def _reasons(now: Predictions, sites: list[int]) -> dict[int, str]:
    found = now.model.task.reasons(now.data, now.index[sites]) if sites else None
    return dict(zip(sites, found, strict=True)) if found else {}


def _bad_now(now: Predictions, task: TimeTask, present: list[State]) -> list[int]:
    """The worst class first, measurements before estimates, and then the lowest speed or temperature."""
    values = np.nan_to_num(task.last_value(now.data, now.index), nan=np.inf)
    sites = (site for site, state in enumerate(present) if state.code > 0)
    return sorted(sites, key=lambda site: (-present[site].code, present[site].is_guess, values[site]))


def _coming(now: Predictions, present: list[State], warned: np.ndarray, ahead: list[int]) -> list[dict[str, Any]]:
    """Each site at the first horizon at which it gets worse, the likeliest first."""
    task = now.model.task
    codes = np.array([state.code for state in present])
    found = worsening(codes, now.labels[:, ahead], now.probabilities[:, ahead], warned[:, ahead], np.array(True))
    looks = class_looks(task.classes)
    return [
        {
            "site": int(found.sites[row]),
            "look": looks[found.code[row]],
            "when": _horizon(task.horizons_min[ahead[found.column[row]]]),
            "risk": "" if now.model.predictor.rule else percent(found.chance[row]),
            "share": f"{found.chance[row]:.3f}",
        }
        for row in (np.argsort(-found.chance, kind="stable") if ahead else ())
    ]


def _view(title: str, clock: str, states: list[State], classes: tuple[str, ...]) -> dict[str, Any]:
    """One position of the switch. Now, estimates are counted apart from measurements."""
    order = sorted(range(len(states)), key=lambda site: (DRAWING_ORDER.index(states[site].mark), states[site].warned))
    counts = Counter({(mark, text, bool(clock)): 0 for mark, text in class_looks(classes)})
    counts.update((states[site].mark, states[site].text, states[site].is_guess) for site in order)
    warned = sum(state.warned for state in states)
    return {"title": title, "clock": clock, "states": states, "order": order, "counts": counts, "warned": warned}


def _routes(now: Predictions, horizons_min: list[int]) -> dict[str, list[dict[str, Any]]]:
    """For each route, its row at each position of the switch."""
    if not now.routes:
        return {}
    rows = now.travel_times().filter(pl.col("horizon_min").is_in([0, *horizons_min]))
    return {name: own.to_dicts() for (name,), own in rows.group_by("route", maintain_order=True)}


def roads_content(now: Predictions, shown: TimeViews, false_alarm_rate: float) -> dict[str, Any]:
    """From the latest answers."""
    data, task = now.data, cast(TimeTask, now.model.task)
    horizons = task.horizons_min
    sites = described_sites(data.sites, now.model)
    numbers = range(len(sites))
    ahead = [column for column in np.argsort(horizons).tolist() if horizons[column] and now.model.answers[column]]
    warned = now.warned(false_alarm_rate)
    states = SiteStates(now, task, shown, warned)
    present = [states.now(site) for site in numbers]
    views = [_view("Now", "", present, task.classes)]
    for column in ahead:
        clock = str(data.times[-1] + np.timedelta64(horizons[column], "m"))[11:16]
        later = [states.ahead(site, column) for site in numbers]
        views.append(_view(f"+{_horizon(horizons[column])}", clock, later, task.classes))
    bad = _bad_now(now, task, present)
    coming = _coming(now, present, warned, ahead)
    faults = misplaced(sites)
    return {
        "title": shown.title,
        "trouble": shown.trouble,
        "time": last_reading_text(data),
        "alert": now.alert(),
        "sites": sites,
        "views": views,
        "map": site_map(sites, without=faults),
        "misplaced": dict(sorted(faults.items())),
        "bad": bad,
        "coming": coming,
        "doubtful": np.flatnonzero(np.isin(now.status, UNANSWERED)).tolist(),
        "reasons": _reasons(now, sorted({*bad, *(entry["site"] for entry in coming)})),
        "routes": _routes(now, [horizons[column] for column in ahead]),
        "false_alarms": f"{100 * false_alarm_rate:g}%",
    }
