"""Requests with road weather and frames."""

import base64
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from roadstate.data.grid_columns import named
from roadstate.data.images.files import open_frame
from roadstate.data.types import SURFACE_CLASSES, TimeTable
from roadstate.errors import RoadstateError
from roadstate.operations.requests.timed import TimeRequests


def stored_frame(cell: Any, row: int, folder: Path) -> str | None:
    """The path of a new file in `folder` that holds the cell's image. None for an empty cell."""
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


class SurfaceRequests(TimeRequests):
    """A frame comes as its file's content."""

    def columns(self) -> dict[str, bool]:
        """The weather fields are required, or a misspelt one would pass for missing."""
        task: Any = self.model.task
        optional = dict.fromkeys(("surface", "frame", *task.sensor.names), False)
        return dict.fromkeys(("site", "time", *task.weather.names), True) | optional

    def read(self, request: pd.DataFrame, folder: Path) -> Any:
        if "frame" in request:
            frames = [stored_frame(cell, row, folder) for row, cell in enumerate(request["frame"])]
            request = request.assign(frame=frames)
        task: Any = self.model.task
        # The surface sensor's fields are optional, and one that is left out is empty.
        request = request.assign(**{name: None for name in task.sensor.names if name not in request})
        data = super().read(request, folder)
        # The reader knows other names for a column of frames, and one of the model's fields could have such a name.
        if any(Path(path).parent != folder for path in data.frame_paths):
            raise RoadstateError(
                "The request names a file. Give each frame's content, in base64, in the column `frame`."
            )
        return data

    def example_columns(self, data: TimeTable, index: np.ndarray) -> dict[str, Any]:
        """Only the last row gets its frame, to keep the example small."""
        columns = super().example_columns(data, index)
        columns["surface"] = named(SURFACE_CLASSES, data.state.ravel()[index])
        last = -1 if data.frames is None else data.frames.ravel()[index[-1]]
        if last >= 0 and open_frame(data.frame_paths[last]):
            content = base64.b64encode(Path(data.frame_paths[last]).read_bytes()).decode()
            columns["frame"] = [None] * (len(index) - 1) + [content]
        return columns
