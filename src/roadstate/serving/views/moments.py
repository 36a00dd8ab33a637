"""Every site at one position of the slider: a step of the last hours, now, or a horizon. S sites."""

from typing import Any

import numpy as np

from roadstate.evaluation.worsening import worsening
from roadstate.reporting.looks import DOUBTS
from roadstate.reporting.words import duration
from roadstate.serving.history.window import NEVER
from roadstate.serving.issues import CODE, REASON, RISK, VALUE, WARNED, Issue, load_issue
from roadstate.serving.outlook import SHOWN_STEPS, Outlook
from roadstate.serving.past import States, last_marked
from roadstate.serving.wording import plain

Columns = dict[str, np.ndarray]
STATUS_NOTES = DOUBTS | {"short_history": "short history"}


def slider_minutes(outlook: Outlook) -> list[float]:
    """Each position, in minutes after the forecast's own time."""
    past = [step * outlook.step_s / 60 for step in range(-SHOWN_STEPS, 1)]
    return [*past, *(minutes for minutes in outlook.issue.horizons_min if minutes > 0)]


def states_at(outlook: Outlook, minutes: float, is_stale: bool) -> States:
    """[S]: as measured, or as forecast for a horizon."""
    if is_stale and minutes >= 0:
        return States(np.full(len(outlook.sites), -1), np.full(len(outlook.sites), np.nan))
    if minutes > 0:
        column = outlook.issue.horizons_min.index(int(minutes))
        return States(outlook.issue.grid(CODE)[:, column], outlook.issue.grid(VALUE)[:, column])
    row = round(60 * minutes / outlook.step_s) - 1
    return States(outlook.held.codes[row], outlook.held.values[row])


def timeline(outlook: Outlook, is_stale: bool) -> list[dict[str, Any]]:
    """For each position, the count of sites in each class."""
    moments = []
    for minutes in slider_minutes(outlook):
        codes = states_at(outlook, minutes, is_stale).codes
        counts = np.bincount(codes[codes >= 0], minlength=len(outlook.past.task.classes))
        moments.append({"minutes": minutes, "clock": outlook.clock(minutes), "counts": counts.tolist()})
    return moments


def _nothing(sites: int) -> Columns:
    return {
        "code": np.full(sites, -1),
        "guess": np.zeros(sites, bool),
        "value": np.full(sites, np.nan),
        "value_guess": np.zeros(sites, bool),
        "risk": np.full(sites, np.nan),
        "status": np.full(sites, "ok", object),
        "note": np.full(sites, None),
        "age_min": np.full(sites, None),
        "coming_code": np.full(sites, None),
        "coming_min": np.full(sites, None),
        "coming_risk": np.full(sites, np.nan),
        "reason": np.full(sites, None),
    }


def _add_measurements(columns: Columns, outlook: Outlook, back: int, issue: Issue | None) -> None:
    """The sites as they were `back` steps ago. Where no class was measured, the model's estimate stands in."""
    rows = slice(len(outlook.recent.times) - back)
    states = states_at(outlook, -back * outlook.step_s / 60, is_stale=False)
    columns["code"][:] = states.codes
    columns["value"][:] = states.values
    time = outlook.issue.time - back * outlook.step_s
    last = last_marked(outlook.recent.present[rows])[-1]
    ages_s = np.where(last >= 0, (rows.stop - 1 - last) * outlook.step_s, time - outlook.last_readings)
    is_known = (last >= 0) | ((ages_s > 0) & (outlook.last_readings != NEVER))
    is_stale = (last < 0) | (ages_s > outlook.past.task.fresh_s)
    if issue:
        own = slice(len(issue.grid(CODE)))
        columns["status"][own] = issue.grid("status")[:, 0]
        if 0 in issue.horizons_min:
            estimates = issue.grid(CODE)[:, issue.horizons_min.index(0)]
            columns["guess"][own] = (states.codes[own] < 0) & (estimates >= 0)
            columns["code"][own] = np.where(columns["guess"][own], estimates, states.codes[own])
    columns["status"][is_stale] = "stale"
    for status, note in STATUS_NOTES.items():
        columns["note"][columns["status"] == status] = note
    for site in np.flatnonzero(is_stale):
        columns["age_min"][site] = int(ages_s[site]) / 60 if is_known[site] else None
        columns["note"][site] = f"silent for {duration(int(ages_s[site]))}" if is_known[site] else "no recent reading"
    last_classed = last_marked(outlook.measured.codes[rows] >= 0)[-1]
    for site in np.flatnonzero(columns["guess"]):
        columns["note"][site] = "estimated"
        if (row := last_classed[site]) >= 0:
            state = outlook.wording.classes[outlook.measured.codes[row, site]]["text"].lower()
            age = duration(int(rows.stop - 1 - row) * outlook.step_s)
            columns["note"][site] = f"estimated; measured {state} {age} earlier"


def _add_coming(columns: Columns, issue: Issue, until_min: float) -> None:
    """The sites that are warned of, or labelled worse than they are, at a horizon up to `until_min`."""
    labels, horizons = issue.grid(CODE), np.array(issue.horizons_min)
    shares = np.stack([issue.grid(name) for name in issue.rows.columns if name.startswith("p_")], axis=-1)
    ahead = (horizons > 0) & (horizons <= until_min)
    worse = worsening(columns["code"][: len(labels)], labels, shares, issue.grid(WARNED), ahead)
    columns["coming_code"][worse.sites] = worse.code.tolist()
    columns["coming_min"][worse.sites] = horizons[worse.column].tolist()
    columns["coming_risk"][worse.sites] = issue.grid(RISK)[worse.sites, worse.column]
    columns["reason"][worse.sites] = issue.grid(REASON)[worse.sites, worse.column]


def _add_forecast(columns: Columns, issue: Issue, horizon_min: int) -> None:
    column = issue.horizons_min.index(horizon_min)
    for name, source in (("code", CODE), ("value", VALUE), ("risk", RISK)):
        columns[name][:] = issue.grid(source)[:, column]
    columns["note"][columns["guess"]] = None
    columns["guess"][:] = columns["code"] >= 0
    columns["value_guess"][:] = True


def moment_columns(outlook: Outlook, minutes: float, is_stale: bool) -> Columns:
    """[S] each. A step of the past has the warnings that were in force then."""
    columns = _nothing(len(outlook.sites))
    if is_stale and minutes >= 0:
        columns["status"][:] = "stale"
        columns["note"][:] = "the whole feed is stale"
        return columns
    back = max(round(-60 * minutes / outlook.step_s), 0)
    issue = load_issue(outlook.past.store, outlook.issue.time - back * outlook.step_s) if back else outlook.issue
    if issue and len(issue.grid(CODE)) > len(outlook.sites):
        issue = None
    _add_measurements(columns, outlook, back, issue)
    if issue:
        _add_coming(columns, issue, minutes if minutes > 0 else np.inf)
        if minutes > 0:
            _add_forecast(columns, issue, int(minutes))
    return columns


def moment(outlook: Outlook, minutes: float, is_stale: bool) -> dict[str, Any]:
    """`moment_columns` as JSON values, in the unit of the data."""
    columns = moment_columns(outlook, minutes, is_stale)
    shown: dict[str, Any] = {name: values.tolist() for name, values in columns.items()}
    shown["value"] = outlook.wording.quantity.shown(columns["value"])
    shown |= {name: plain(columns[name], 3) for name in ("risk", "coming_risk")}
    return {"minutes": minutes, "clock": outlook.clock(minutes), "columns": shown}
