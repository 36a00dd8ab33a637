"""The outline of the road in a camera's view, and the pixels that it covers."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from roadstate.errors import RoadstateError

Outline = Sequence[Sequence[float]]
"""Corners (x, y) from the top left: in pixels or, if none is over 1, as shares of the width and the height."""
EVERY_SITE = ""
OVERSHOOT = 1.05
"""A corner that was clicked just outside the picture is no mistake."""


def road_mask(outline: Outline, frame: tuple[int, int], size: tuple[int, int]) -> np.ndarray:
    """[height, width] bool at `size`, for a frame that was marked at `frame`. Both are (width, height)."""
    corners = np.array(outline, float)
    if corners.max() > OVERSHOOT:
        corners /= frame
    if corners.max() > OVERSHOOT:
        raise RoadstateError(
            f"A road is marked outside its frame of {frame[0]} × {frame[1]} pixels. Mark it on a frame of that "
            "size, or give its corners as shares from 0 to 1."
        )
    mask = Image.new("1", size)
    ImageDraw.Draw(mask).polygon((corners * size).ravel().tolist(), fill=1)
    return np.asarray(mask)
