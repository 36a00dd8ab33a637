"""Which frames a sample has, and whose they are: a time table's window, or a still's one image."""

from collections.abc import Callable
from functools import singledispatch
from typing import Any

import numpy as np

from roadstate.data.images.outlines import EVERY_SITE
from roadstate.data.types import StillSet
from roadstate.features.frames.encoding import Shot


@singledispatch
def window_frames(data: Any, index: np.ndarray, window: int) -> np.ndarray:
    """[B, W] into `data.frame_paths`; -1 where a step has no frame."""
    cells = data.grid.window(index, window)
    if data.frames is None:
        return np.full(cells.shape, -1)
    return np.where(cells >= 0, data.frames[data.grid.locate(np.maximum(cells, 0))], -1)


@window_frames.register
def _(data: StillSet, index: np.ndarray, window: int) -> np.ndarray:
    return index[:, None].repeat(window, axis=1)


@singledispatch
def _cameras(data: Any) -> list[str]:
    """The site of each of `data.frame_paths`."""
    owners = np.zeros(len(data.frame_paths), np.int64)
    if data.frames is not None:
        steps, sites = np.nonzero(data.frames >= 0)
        owners[data.frames[steps, sites]] = sites
    return [data.sites[owner].id for owner in owners]


@_cameras.register
def _(data: StillSet) -> list[str]:
    return list(data.cameras)


def shots_of(data: Any) -> Callable[[np.ndarray], list[Shot]]:
    """From numbers into `data.frame_paths` to those frames."""
    cameras = _cameras(data)
    marks = data.about.options.get("road_marks", {})

    def shot(number: int) -> Shot:
        camera = cameras[number]
        return Shot.of(data.frame_paths[number], camera, marks.get(camera, marks.get(EVERY_SITE)))

    return lambda numbers: [shot(number) for number in numbers.tolist()]
