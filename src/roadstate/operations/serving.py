"""A served model's requests and answers. A request holds all its data, frames too, and names no file."""

import base64
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from roadstate.api.inputs import read_data
from roadstate.data.limits import SERIES_LENGTH, Limit
from roadstate.data.options import ReadOptions, Settled
from roadstate.data.readers.context import Context
from roadstate.data.readers.series import Cases, as_float32, join_cases
from roadstate.data.types import About, Data, TimeTable
from roadstate.errors import RoadstateError
from roadstate.evaluation.predictions import predict_data
from roadstate.features.frames.files import open_frame
from roadstate.models.model import Model
from roadstate.tasks.surface.task import SurfaceTask

NAME = "The request"
CELLS = Limit(2_000_000, "cells", "Send a shorter period, or use `roadstate predict`.")
SPEED_COLUMNS = ("site", "speed_mph", "speed_kmh", "free_flow_mph", "free_flow_kmh")


def request_columns(model: Model) -> dict[str, bool]:
    """Each column of a request, and whether it must be there.

    MLflow drops any other column. So the weather fields are required, or a misspelt one would pass for missing.
    """
    task = model.task
    if task.name == "series":
        return {"values": True, "case": False, "text": False}
    if isinstance(task, SurfaceTask):
        optional = dict.fromkeys(("surface", "frame", *task.sensor.names), False)
        return dict.fromkeys(("site", "time", *task.weather.names), True) | optional
    return {"time": True} | {name: False for name in (*SPEED_COLUMNS, *task.sites) if name != "time"}


def _case(cell: Any, row: int) -> np.ndarray:
    """[1, C, L]"""
    try:
        values = np.array(list(cell) if isinstance(cell, np.ndarray) else cell, np.float64)
    except (TypeError, ValueError, OverflowError):
        values = np.empty(0)
    if values.ndim not in (1, 2) or not values.size:
        raise RoadstateError(
            f"`values` in row {row} is no series. Give a list of numbers, or one of equal length for each channel, "
            "with null for a gap."
        )
    SERIES_LENGTH.check(values.shape[-1], NAME)
    return as_float32(np.atleast_2d(values))[None]


def _series(model: Model, request: pd.DataFrame) -> Data:
    cases = [_case(cell, row) for row, cell in enumerate(request["values"])]
    CELLS.check(len(cases) * max(case.size for case in cases), NAME)
    if len(channels := {case.shape[1] for case in cases}) > 1:
        raise RoadstateError(f"The request mixes series of {sorted(channels)} channels. Give all the same number.")
    context = Context(About(name=NAME), ReadOptions(), Settled.parse(model.training.about.options))
    data = join_cases([Cases(file=NAME, format="request", values=case) for case in cases], context)
    texts, ids = (tuple(request[key].astype("string").fillna("")) if key in request else () for key in ("text", "case"))
    return replace(data, texts=texts if any(texts) else None, ids=ids if any(ids) else None)


def _stored_frame(cell: Any, row: int, folder: Path) -> str | None:
    if pd.api.types.is_scalar(cell) and (pd.isna(cell) or cell == ""):
        return None
    path = folder / str(row)
    try:
        path.write_bytes(cell if isinstance(cell, bytes) else base64.b64decode(cell))
    except (TypeError, ValueError):
        path.touch()
    if open_frame(str(path), at_least=1) is None:
        raise RoadstateError(
            f"`frame` in row {row} is no picture. Give the image file's content in base64, not its path, or null."
        )
    return str(path)


def _readings(model: Model, request: pd.DataFrame, folder: Path) -> Data:
    if model.task.name == "congestion" and not set(request) & {"speed_mph", "speed_kmh", *model.task.sites}:
        raise RoadstateError(
            "The request has no speeds. Give `site` and `speed_mph` or `speed_kmh`, or a column for each of "
            f"the model's sites, such as {model.task.sites[0]!r}."
        )
    if model.task.name == "surface" and "frame" in request:
        request = request.assign(frame=[_stored_frame(cell, row, folder) for row, cell in enumerate(request["frame"])])
    data = read_data(request.reset_index(drop=True), {}, model)
    # The reader knows other names for a column of frames, and one of the model's fields could have such a name.
    if (isinstance(data, TimeTable) and data.task == "surface") and any(
        Path(path).parent != folder for path in data.frame_paths
    ):
        raise RoadstateError("The request names a file. Give each frame's content, in base64, in the column `frame`.")
    return data


def _plain(table: pl.DataFrame) -> pd.DataFrame:
    """Values that JSON can hold: times as text, and None where there is no answer."""
    table = table.with_columns(
        pl.col(pl.Datetime).dt.strftime("%Y-%m-%d %H:%M:%S"), pl.col(pl.Enum, pl.Categorical).cast(pl.String)
    )
    return pd.DataFrame(
        {one.name: pd.Series(one.to_list(), dtype=object) if one.has_nulls() else one.to_numpy() for one in table}
    )


def answer(model: Model, request: pd.DataFrame, *, latest: bool = False) -> pd.DataFrame:
    """The rows that `roadstate predict` writes for a file with the request's readings."""
    if request.empty:
        raise RoadstateError("The request has no rows. Send at least one.")
    CELLS.check(request.size, NAME)
    with tempfile.TemporaryDirectory() as folder:
        data = _series(model, request) if model.task.name == "series" else _readings(model, request, Path(folder))
        return _plain(predict_data(model, data, latest=latest).table())
