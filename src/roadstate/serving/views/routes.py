"""Each route at every position of the slider: its travel time, and the speeds along it."""

from typing import Any

import numpy as np
import polars as pl

from roadstate.data.routes import KM_PER_MILE, Route, positions
from roadstate.evaluation.driving import measured_trips
from roadstate.serving.outlook import SHOWN_STEPS, Outlook
from roadstate.serving.views.moments import slider_minutes, states_at
from roadstate.serving.wording import plain


def _route(outlook: Outlook, route: Route, columns: np.ndarray, is_stale: bool) -> dict[str, Any]:
    """A trip that began earlier takes what its sites measured on the way. From now on it is a forecast."""
    assert outlook.travel_times is not None
    forecast = outlook.travel_times.filter(pl.col("route") == route.name)
    speeds = np.where(columns >= 0, outlook.held.values[-SHOWN_STEPS - 1 :, columns], np.nan)
    trips = plain(measured_trips(route.lengths_km, outlook.step_s, speeds)[:-1], 1)
    trips += [None] * len(forecast) if is_stale else forecast["travel_min"].to_list()
    moments = []
    for minutes, travel_min in zip(slider_minutes(outlook), trips, strict=True):
        states = states_at(outlook, minutes, is_stale)
        codes = np.where(columns >= 0, states.codes[columns], -1).tolist()
        values = outlook.wording.quantity.shown(np.where(columns >= 0, states.values[columns], np.nan))
        moment = {"minutes": minutes, "clock": outlook.clock(minutes), "travel_min": travel_min}
        moments.append(moment | {"codes": codes, "values": values})
    return {
        "name": route.name,
        "sites": columns.tolist(),
        "unit": "km" if route.metric else "miles",
        "ends": (route.lengths_km.cumsum() / (1 if route.metric else KM_PER_MILE)).tolist(),
        "free_min": forecast["free_flow_min"][0],
        "moments": moments,
    }


def routes(outlook: Outlook, is_stale: bool) -> list[dict[str, Any]]:
    """As JSON values, in the units of the data and of the routes' file."""
    found = positions(outlook.routes, outlook.sites, elsewhere=outlook.past.task.sites)
    return [
        {"number": number} | _route(outlook, route, columns, is_stale)
        for number, (route, columns) in enumerate(zip(outlook.routes, found, strict=True))
    ]
