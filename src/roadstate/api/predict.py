"""Answer for new data."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from roadstate.api.inputs import load, read_data
from roadstate.evaluation.predictions import Predictions, predict_data

if TYPE_CHECKING:
    from roadstate.api.inputs import DataSource, ModelSource


def predict(
    model: "ModelSource",
    data: "DataSource",
    *,
    latest: bool = False,
    forecast: str | Path | None = None,
    **options: Any,
) -> Predictions:
    """Answer for every case, or for every site and time with a reading. No labels are needed.

    With `latest`, answer once for each site, as of the time that the bulk of the sites have reached, or `as_of`.
    `forecast` is a file of the coming weather.

    >>> predict("m", "today.csv", latest=True).to_pandas()
    """
    loaded = load(model)
    table = read_data(data, options, loaded, latest=latest)
    table = loaded.with_forecast(table, forecast, "latest" if latest else "every step")
    return predict_data(loaded, table, latest=latest)
