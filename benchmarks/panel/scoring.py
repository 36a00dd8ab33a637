"""One row of the panel: a model, what it was given, and its scores beside persistence's on the same forecasts."""

import time
from dataclasses import dataclass

import numpy as np
from roads import Road

import roadstate
from roadstate.data.types import TimeTable
from roadstate.models.fitting import fit_model
from roadstate.models.model import Model
from roadstate.models.registry import model_settings
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.preparation import prepare
from roadstate.tasks.scores import confusion, measures

DAYS = {"3 days": 3, "4 weeks": 28, "all": None}
HOUR = "1 hour"
HOUR_STEPS = 400
"""A file of one hour is made for each forecast step, so fewer are scored."""
DAY_AHEAD = "a day ahead"
NO_COVARIATES = "no covariates"


@dataclass(frozen=True)
class Row:
    """`span` is what a fit is given. For `pretrained`, it is where the file starts, or its whole length for HOUR."""

    model: str
    span: str
    variant: str = ""

    def fits(self, road: Road) -> bool:
        if self.variant == NO_COVARIATES and len(road.data.numbers) == 1:
            return False
        return road.steps_in(24 * (DAYS.get(self.span) or 0)) <= road.test_cut


def _model(row: Row, data: TimeTable) -> Model:
    horizons = (1440,) if row.variant == DAY_AHEAD else None
    if row.model == "pretrained":
        return roadstate.load("pretrained", {"horizons_min": horizons}).for_data(data)
    settings = model_settings(row.model, "congestion", {"covariates": False} if row.variant == NO_COVARIATES else {})
    return fit_model(prepare(data, TaskSettings(horizons_min=horizons)), row.model, settings)


def _files(row: Row, road: Road) -> list[tuple[TimeTable, np.ndarray, int]]:
    """Each file with the steps of the road that are forecast from it, and the steps cut off before it."""
    if row.span != HOUR:
        data, start = road.file_from(DAYS[row.span])
        return [(data, road.scored_steps(), start)]
    length = road.steps_in(1)
    steps = road.scored_steps(HOUR_STEPS)
    return [(road.data.during(slice(t + 1 - length, t + 1)), np.array([t]), t + 1 - length) for t in steps]


def _macro_f1(truth: np.ndarray, guess: np.ndarray) -> float:
    return float(measures(confusion(truth, guess, 3))["macro_f1"])


def score_row(row: Row, road: Road) -> dict:
    """By horizon, on the cells with a reading at t and at t + h."""
    files = _files(row, road)
    started = time.process_time()
    model = _model(row, files[0][0])
    fitting_s = time.process_time() - started

    grid = road.data.grid
    cells, forecasts = [], []
    for data, steps, start in files:
        asked = grid.cells(steps[:, None], np.arange(grid.sites))[road.data.present[steps]]
        cells.append(asked)
        forecasts.append(model.forecast(data, grid.later(asked, -start)))
    index = np.concatenate(cells)
    labels = np.concatenate([model.calibration.decide(one.probabilities()) for one in forecasts])
    speeds = None if forecasts[0].quantiles is None else np.concatenate([one.quantiles for one in forecasts])

    truth = model.task.target_values(road.data, index)
    codes = model.task.codes(road.data)
    scores: dict[str, list[float]] = {}
    for column, ahead in enumerate(model.task.horizon_steps):
        read = ~np.isnan(truth[:, column])
        now, actual = index[read], truth[read, column]
        classes = np.where(codes.take(now) >= 0, codes.take(grid.later(now, ahead)), -1)
        found = {
            "n": len(now),
            "macro_f1": _macro_f1(classes, labels[read, column]),
            "persistence_macro_f1": _macro_f1(classes, codes.take(now)),
            "persistence_mae": np.abs(road.data.speed_mph.take(now) - actual).mean(),
        }
        if speeds is not None:
            low, median, high = speeds[read, column].T
            # Where a model has no speed, it is scored as the last reading.
            median = np.where(np.isnan(median), road.data.speed_mph.take(now), median)
            found |= {"mae": np.abs(median - actual).mean(), "coverage": ((low <= actual) & (actual <= high)).mean()}
        for name, value in found.items():
            scores.setdefault(name, []).append(float(value))
    return scores | {"fitting_s": fitting_s}
