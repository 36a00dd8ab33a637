"""From the window of readings to an outlook, through the same functions as `predict --latest`."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from roadstate.data.holding import held
from roadstate.data.routes import Route
from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError, one_line
from roadstate.evaluation.predictions import Predictions, predict_data
from roadstate.evaluation.travel import travel_times
from roadstate.models.model import Model
from roadstate.reporting.coordinates import described_sites
from roadstate.serving.history.steps import running_times
from roadstate.serving.history.window import Window
from roadstate.serving.issues import CODE, HIGH, LOW, REASON, RISK, VALUE, WARNED, Issue
from roadstate.serving.outlook import Outlook
from roadstate.serving.past import DAY_S, Past, States
from roadstate.serving.settings import ServeSettings
from roadstate.serving.usual import usual_at
from roadstate.serving.wording import Wording
from roadstate.tasks.timed import TimeTask
from roadstate.training.calibration import onset_risk


def look_back_s(model: Model) -> int:
    """How old a reading can be and still bear on a forecast."""
    return round(model.look_back * DAY_S / model.task.steps_per_day)


def _baselines(past: Past, table: TimeTable, horizons_min: tuple[int, ...]) -> dict[str, States]:
    """[S, H] each. They are fixed now, with what is known now, as the model's forecast is."""
    times = running_times(table)[-past.task.fresh_steps :].tolist()
    last = past.held(past.states(past.table(times)))
    now_s = int(table.times[-1].astype(np.int64))
    usual = usual_at(past, [now_s + 60 * minutes for minutes in horizons_min], times[-1])
    repeats = (len(horizons_min), 1)
    return {
        "persistence": States(np.tile(last.codes[-1], repeats).T, np.tile(last.values[-1], repeats).T),
        "usual": States(usual.codes.T, usual.values.T),
    }


def _reasons(predictions: Predictions, warned: np.ndarray) -> np.ndarray:
    """[S]: the task's words for each site that is warned of or expected to get worse, else None."""
    now = predictions.measured()[0][:, None]
    sites = np.flatnonzero((warned | ((now >= 0) & (predictions.labels > now))).any(axis=1))
    reasons = np.full(len(warned), None)
    if len(sites):
        reasons[sites] = predictions.model.task.reasons(predictions.data, predictions.index[sites])
    return reasons


def _issue(predictions: Predictions, name: str, past: Past, false_alarm_rate: float) -> Issue:
    answered = predictions.model.answers
    horizons_min = tuple(np.array(past.task.horizons_min)[answered].tolist())
    quantiles = predictions.quantiles
    if quantiles is None:
        quantiles = np.full((*predictions.labels.shape, 3), np.nan, np.float32)
    warned = predictions.warned(false_alarm_rate)
    risk = onset_risk(predictions.probabilities)
    own = {
        CODE: predictions.labels.astype(np.int8),
        LOW: quantiles[..., 0],
        VALUE: quantiles[..., 1],
        HIGH: quantiles[..., 2],
        RISK: np.full_like(risk, np.nan) if predictions.model.predictor.rule else risk,
        WARNED: warned,
    }
    own = {column: values[:, answered] for column, values in own.items()}
    for baseline, states in _baselines(past, predictions.data, horizons_min).items():
        own[f"_{baseline}{CODE}"] = states.codes.astype(np.int8)
        own[f"_{baseline}{VALUE}"] = states.values.astype(np.float32)
    columns = [pl.Series(column, values.ravel()) for column, values in own.items()]
    columns.append(pl.Series(REASON, _reasons(predictions, warned).repeat(len(horizons_min)).tolist(), pl.String))
    time = int(running_times(predictions.data)[-1])
    return Issue(time, name, horizons_min, predictions.table().with_columns(columns))


@dataclass(frozen=True)
class Forecaster:
    """A model in service. `name` is as the user gave it, or a registered model's version."""

    model: Model
    name: str
    settings: ServeSettings
    routes: tuple[Route, ...] = ()

    def outlook(self, window: Window, as_of: int) -> Outlook:
        """It holds on to nothing of the window. A fault in a route or the weather file stops no forecast."""
        table, faults = held(window.table(as_of)), []
        try:
            table = self.model.with_forecast(table, self.settings.forecast)
        except (RoadstateError, OSError) as error:
            faults.append(f"The coming weather is not used: {one_line(error)}")
        predictions = predict_data(self.model, table, latest=True)
        task = predictions.model.task
        assert isinstance(task, TimeTask)
        sites = described_sites(task.with_free_flow(predictions.data).sites, self.model)
        catalogue = replace(window.catalogue, sites=tuple(sites))
        past = Past(window.store, catalogue, task, self.model.training.seen.usual)
        routes = []
        for route in self.routes:
            try:
                route.columns(sites, task.sites)
            except RoadstateError as error:
                faults.append(str(error))
            else:
                routes.append(route)
        return Outlook(
            issue=_issue(predictions, self.name, past, self.settings.false_alarm_rate),
            past=past,
            wording=Wording.of(task, table),
            arrived=window.store.value("SELECT arrived FROM steps WHERE time = ?", as_of),
            last_readings=window.last_readings(as_of),
            routes=tuple(routes),
            travel_times=travel_times(predictions, routes) if routes else None,
            notes=tuple(predictions.notes()),
            faults=(*filter(None, [predictions.alert()]), *faults),
        )
