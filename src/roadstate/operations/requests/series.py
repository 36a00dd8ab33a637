"""Requests with a series in each row."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from roadstate.data.limits import SERIES_LENGTH
from roadstate.data.options import ReadOptions, Settled
from roadstate.data.readers.context import Context
from roadstate.data.readers.series import Cases, as_float32, join_cases
from roadstate.data.types import About, Data, SeriesSet
from roadstate.errors import RoadstateError
from roadstate.operations.requests.base import CELLS, NAME, Requests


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


class SeriesRequests(Requests):
    """`values` holds a list of numbers, or one for each channel."""

    def columns(self) -> dict[str, bool]:
        return {"values": True, "case": False, "text": False}

    def read(self, request: pd.DataFrame, folder: Path) -> Data:
        cases = [_case(cell, row) for row, cell in enumerate(request["values"])]
        CELLS.check(len(cases) * max(case.size for case in cases), NAME)
        if len(channels := {case.shape[1] for case in cases}) > 1:
            raise RoadstateError(f"The request mixes series of {sorted(channels)} channels. Give all the same number.")
        context = Context(About(name=NAME), ReadOptions(), Settled.parse(self.model.training.about.options))
        data = join_cases([Cases(file=NAME, format="request", values=case) for case in cases], context)
        texts, ids = (
            tuple(request[key].astype("string").fillna("")) if key in request else () for key in ("text", "case")
        )
        return replace(data, texts=texts if any(texts) else None, ids=ids if any(ids) else None)

    def example(self, data: SeriesSet) -> pd.DataFrame:
        cases = data.values[:2].astype(object)
        cases[np.isnan(data.values[:2])] = None
        return pd.DataFrame({"values": (cases[:, 0] if cases.shape[1] == 1 else cases).tolist()})
