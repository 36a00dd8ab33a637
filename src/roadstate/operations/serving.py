"""The answers of a model that MLflow serves."""

import tempfile
from pathlib import Path

import pandas as pd
import polars as pl

from roadstate.errors import RoadstateError
from roadstate.evaluation.predictions import predict_data
from roadstate.models.model import Model
from roadstate.operations.requests.base import CELLS, NAME, requests_of


def _plain(table: pl.DataFrame) -> pd.DataFrame:
    """Values that JSON can hold: times as text, and None where there is no answer."""
    table = table.with_columns(
        pl.col(pl.Datetime).dt.strftime("%Y-%m-%d %H:%M:%S"), pl.col(pl.Enum, pl.Categorical).cast(pl.String)
    )
    return pd.DataFrame(
        {one.name: pd.Series(one.to_list(), dtype=object) if one.has_nulls() else one.to_numpy() for one in table}
    )


def answer_table(model: Model, request: pd.DataFrame, *, latest: bool = False) -> pl.DataFrame:
    """The rows that `roadstate predict` writes for a file with the request's readings."""
    if request.empty:
        raise RoadstateError("The request has no rows. Send at least one.")
    CELLS.check(request.size, NAME)
    with tempfile.TemporaryDirectory() as folder:
        data = requests_of(model).read(request, Path(folder))
        return predict_data(model, data, latest=latest).table()


def answer(model: Model, request: pd.DataFrame, *, latest: bool = False) -> pd.DataFrame:
    """`answer_table`, as MLflow sends it."""
    return _plain(answer_table(model, request, latest=latest))
