"""Answer for new data."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from roadstate.api.inputs import load, read_data
from roadstate.data.routes import read_routes
from roadstate.data.types import TimeTable
from roadstate.evaluation.predictions import Predictions, predict_data
from roadstate.evaluation.travel import check_routes, route_columns

if TYPE_CHECKING:
    from roadstate.api.inputs import DataSource, ModelSource


def predict(
    model: "ModelSource",
    data: "DataSource",
    *,
    latest: bool = False,
    forecast: str | Path | None = None,
    routes: str | Path | None = None,
    **options: Any,
) -> Predictions:
    """Answer for every case, or for every site and time with a reading. No labels are needed.

    With `latest`, answer once for each site, as of the time that the bulk of the sites have reached, or `as_of`.
    `forecast` is a file of the coming weather, and `routes` one of the routes whose `travel_times()` are wanted.

    >>> predict("m", "today.csv", latest=True).to_pandas()
    """
    loaded = load(model)
    if routes is not None:
        check_routes(loaded)
    listed = () if routes is None else read_routes(routes)
    table = read_data(data, options, loaded, latest=latest)
    table = loaded.with_forecast(table, forecast, "latest" if latest else "every step")
    if listed:
        route_columns(loaded, cast(TimeTable, table), listed)
    return replace(predict_data(loaded, table, latest=latest), routes=listed)
