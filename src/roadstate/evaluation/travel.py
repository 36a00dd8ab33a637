"""The travel times of routes, as a table. n sites of a route, D times, H horizons."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np
import polars as pl

from roadstate.data.grid_columns import later_times
from roadstate.data.routes import KM_PER_MILE, Route, positions
from roadstate.data.types import About, Site, TimeTable
from roadstate.errors import RoadstateError, some
from roadstate.evaluation.driving import bridged, forecast_trips
from roadstate.models.model import Model
from roadstate.tasks.congestion.task import CongestionTask
from roadstate.tasks.status import OK, SHORT_HISTORY, STALE, STATUSES, SUSPECT

if TYPE_CHECKING:
    from roadstate.evaluation.predictions import Predictions

BRIDGED = "bridged"
"""The status of a route on which a few sites have no forecast, and take a neighbour's."""


def check_routes(model: Model) -> None:
    """Refuse a model that forecasts no speeds. To tell, it is asked for one from a single made-up reading."""
    task = model.task
    if not isinstance(task, CongestionTask):
        raise RoadstateError(f"Routes need speeds, and the model is for {task.name}. Leave --routes out.")
    reading = TimeTable.of_speeds(
        np.full((1, 1), 60.0),
        about=About(name="a reading"),
        times=np.array(["2024-01-01"], "datetime64[s]"),
        step_s=task.step_s,
        sites=(Site(id="", free_flow_mph=60),),
    )
    if model.forecast(reading, reading.grid.at_step(0)).quantiles is None:
        raise RoadstateError(
            f"Routes need speeds, and {model.name} forecasts only classes. Use `pretrained`, or fit speednet."
        )


def route_columns(model: Model, data: TimeTable, routes: Sequence[Route]) -> list[np.ndarray]:
    """[n] for each route. A site of the model that the data lacks is -1: silent, and not unknown."""
    return positions(routes, data.sites, model.task.sites)


def _named(route: Route, is_missing: np.ndarray) -> pl.Series:
    """[D]: the sites that are marked in [D, n], each pattern being spelled once."""
    patterns, pattern = np.unique(is_missing, axis=0, return_inverse=True)
    texts = ["; ".join(dict.fromkeys(route.sites[site] for site in np.flatnonzero(row))) or None for row in patterns]
    return pl.Series(texts, dtype=pl.String).gather(pattern.ravel())


def _statuses(of_sites: np.ndarray, is_missing: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """[D] from [D, n]."""
    conditions = {
        STATUSES[SUSPECT]: ~is_known & ((of_sites == SUSPECT) == is_missing).all(axis=1),
        STATUSES[STALE]: ~is_known,
        BRIDGED: is_missing.any(axis=1),
        STATUSES[SHORT_HISTORY]: (of_sites == SHORT_HISTORY).any(axis=1),
    }
    return np.select(list(conditions.values()), list(conditions), STATUSES[OK])


def _route_rows(predictions: "Predictions", route: Route, columns: np.ndarray) -> pl.DataFrame:
    data, index = predictions.data, predictions.index
    task = cast(CongestionTask, predictions.model.task)
    assert predictions.quantiles is not None
    steps = np.arange(data.grid.steps)[-1:] if predictions.is_latest else np.flatnonzero(data.present.any(axis=1))
    cells = data.grid.cells(steps[:, None], np.maximum(columns, 0))
    samples = np.minimum(np.searchsorted(index, cells), len(index) - 1)
    is_answered = (index[samples] == cells) & (columns >= 0)
    quantiles = np.where(is_answered[..., None, None], predictions.quantiles[samples], np.nan)
    is_missing = np.isnan(quantiles.sum(axis=(2, 3)))
    now_mph = task.last_value(data, cells.ravel()).reshape(cells.shape)
    trips = forecast_trips(route.lengths_km, task.horizons_min, now_mph, quantiles)
    of_sites = np.where(is_answered, predictions.status[samples], STALE)
    free_flow_mph = np.where(columns >= 0, task.free_flow(data, cells.ravel()).reshape(cells.shape), np.nan)
    free_flow_min = (60 / KM_PER_MILE * route.lengths_km / bridged(route.lengths_km, free_flow_mph)).sum(axis=1)

    minutes = (0, *task.horizons_min)
    time, departure = np.divmod(np.arange(len(steps) * len(minutes)), len(minutes))
    first_cells = data.grid.cells(steps, 0)[time]
    low, median, high = trips.reshape(-1, 3).round(2).T
    length_km = float(route.lengths_km.sum())
    length = {"length_km": length_km} if route.metric else {"length_miles": length_km / KM_PER_MILE}
    rows = pl.DataFrame(
        {
            "route": pl.repeat(route.name, len(time), eager=True),
            "time": later_times(data, first_cells, minutes, 0 * departure),
            "horizon_min": np.array(minutes, np.int32)[departure],
            "departure": later_times(data, first_cells, minutes, departure),
            "travel_min": median,
            "travel_lo_min": low,
            "travel_hi_min": high,
            "free_flow_min": free_flow_min.round(2)[time],
            **{name: np.full(len(time), round(value, 3)) for name, value in length.items()},
            "status": _statuses(of_sites, is_missing, ~np.isnan(trips[:, 0, 1]))[time],
            "missing_sites": _named(route, is_missing).gather(time),
        }
    )
    return rows.fill_nan(None)


def travel_times(predictions: "Predictions", routes: Sequence[Route]) -> pl.DataFrame:
    """For each route and each time of the predictions, a row for leaving then and one for each horizon."""
    if not routes:
        raise RoadstateError("There are no routes. Give predict a file of them, as `routes`.")
    if predictions.quantiles is None:
        check_routes(predictions.model)
    columns = route_columns(predictions.model, predictions.data, routes)
    return pl.concat(_route_rows(predictions, *pair) for pair in zip(routes, columns, strict=True))


def travel_notes(times: pl.DataFrame) -> list[str]:
    """What the user must know of the routes that lack a site's forecast."""
    notes = []
    gapped = times.filter(pl.col("missing_sites").is_not_null())
    sentences = {
        "Routes with no travel time{}, for want of forecasts at the `missing_sites`: {}.": pl.col("status") != BRIDGED,
        "Routes whose `missing_sites` take a slower neighbour's speed{}: {}.": pl.col("status") == BRIDGED,
    }
    for sentence, applies in sentences.items():
        if len(names := gapped.filter(applies)["route"].unique(maintain_order=True)):
            notes.append(sentence.format(" at times" * (times["time"].n_unique() > 1), some(names, 5)))
    return notes
