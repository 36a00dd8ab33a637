"""Requests with an image in each row."""

import base64
from pathlib import Path

import pandas as pd

from roadstate.data.images.stills import Still, still_set
from roadstate.data.options import ReadOptions, Settled
from roadstate.data.readers.context import Context
from roadstate.data.types import About, StillSet
from roadstate.errors import RoadstateError
from roadstate.operations.requests.base import NAME, Requests
from roadstate.operations.requests.surface import stored_frame


class StillsRequests(Requests):
    """`frame` holds the image file's content."""

    def columns(self) -> dict[str, bool]:
        return {"frame": True, "site": False, "case": False}

    def read(self, request: pd.DataFrame, folder: Path) -> StillSet:
        names = request.reindex(columns=["site", "case"]).astype("string").fillna("")
        stills = []
        for row, (cell, site, case) in enumerate(zip(request["frame"], names["site"], names["case"], strict=True)):
            if (path := stored_frame(cell, row, folder)) is None:
                raise RoadstateError(f"`frame` in row {row} is empty. Give the image file's content in base64.")
            stills.append(Still(case=case or str(row), path=path, site=site))
        fitted = Settled.parse(self.model.training.about.options)
        context = Context(About(name=NAME), ReadOptions(), fitted)
        return still_set(stills, "request", context)

    def example(self, data: StillSet) -> pd.DataFrame:
        first = Path(data.frame_paths[int((data.faults == 0).argmax())])
        return pd.DataFrame({"frame": [base64.b64encode(first.read_bytes()).decode()]})
