"""Scoring kept forecasts as their truth arrives. Each is reduced to sums, which add up over any span of time."""

import json
from collections import defaultdict

import numpy as np

from roadstate.serving.issues import CODE, HIGH, LOW, VALUE, Issue, load_issue
from roadstate.serving.past import DAY_S, Past, States
from roadstate.tasks.scores import confusion

SCORED = ("model", "persistence", "usual", "model_beside_usual")
"""The rows of an array of sums. A young store knows the usual day only in part, so the model is also scored there."""
VALUES, ABSOLUTE, SQUARED, INTERVALS, COVERED = range(5)
CONFUSION = slice(5, None)
"""Its columns: counts and sums for the values, then the confusion matrix of the classes."""
LONGEST_HORIZON_S = 8 * DAY_S


def _sums(forecast: States, truth: States, classes: int, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    errors = forecast.values - truth.values
    known = ~np.isnan(errors)
    bounded = known & ~np.isnan(low)
    covered = bounded & (low <= truth.values) & (truth.values <= high)
    counts = confusion(np.where(forecast.codes >= 0, truth.codes, -1), forecast.codes, classes)
    sums = [known.sum(), np.abs(errors[known]).sum(), np.square(errors[known]).sum(), bounded.sum(), covered.sum()]
    return np.concatenate([sums, counts.ravel()]).astype(np.float64)


def _where_answered(truth: States, forecast: States) -> States:
    values = np.where(np.isnan(forecast.values), np.nan, truth.values)
    return States(np.where(forecast.codes >= 0, truth.codes, -1), values)


def score(issue: Issue, horizon_min: int, truth: States, classes: int) -> np.ndarray:
    """[len(SCORED), sums] for one horizon, given the truth [S] at its time."""
    column = issue.horizons_min.index(horizon_min)

    def forecast(prefix: str) -> States:
        return States(issue.grid(prefix + CODE)[:, column], issue.grid(prefix + VALUE)[:, column])

    model, persistence, usual = forecast(""), forecast("_persistence"), forecast("_usual")
    sites = len(model.codes)
    truth = States(truth.codes[:sites], truth.values[:sites])
    truth = _where_answered(_where_answered(truth, model), persistence)
    interval = (issue.grid(LOW)[:, column], issue.grid(HIGH)[:, column])
    none = (np.full(sites, np.nan),) * 2
    return np.stack(
        [
            _sums(model, truth, classes, *interval),
            _sums(persistence, truth, classes, *none),
            _sums(usual, truth, classes, *none),
            _sums(model, _where_answered(truth, usual), classes, *interval),
        ]
    )


def score_arrivals(past: Past, changed: set[int]) -> None:
    """Score, or score anew, every kept forecast for the steps that have changed."""
    if not changed:
        return
    store = past.store
    due = defaultdict(list)
    query = "SELECT time, horizons FROM forecasts WHERE time >= ? AND time < ?"
    for issued, horizons in store.rows(query, min(changed) - LONGEST_HORIZON_S, max(changed)):
        for minutes in json.loads(horizons):
            if minutes and issued + 60 * minutes in changed:
                due[issued + 60 * minutes].append(minutes)
    for time, horizons in due.items():
        table = past.table([time])
        states = past.states(table)
        truth = States(states.codes[0], states.values[0])
        day = str(table.times[0].astype("datetime64[D]"))
        for minutes in horizons:
            issue = load_issue(store, time - 60 * minutes)
            assert issue is not None
            sums = score(issue, minutes, truth, len(past.task.classes))
            store.write("REPLACE INTO scores VALUES (?, ?, ?, ?)", time, minutes, day, sums.tobytes())
