"""Inputs, and the named blocks that they are made of. B samples, F features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from pydantic import Field

from roadstate.settings import Settings

Arrays = dict[str, np.ndarray]
Inputs = Callable[[np.ndarray], Arrays]
"""Gathers the named inputs, each [B, ...], of the samples with the given indices."""
Source = TypeVar("Source")


class InputSettings(Settings):
    """What one model is shown of a sample."""

    window: int = Field(default=12, ge=1, le=2016)
    """Steps of a time table, up to and including t."""
    context: bool = True
    """Also older readings, other sites, the calendar and the site; for series, interval statistics."""
    clock: bool = True
    """The image and the text of a speed table know the time of day. Otherwise they count from the window's start."""
    stores: bool = True
    """For road weather, the context holds the lying snow, the recent slipperiness and the lost grip."""
    soft_label: float = Field(default=0.1, ge=0, lt=1)
    """What stands for 0 in the encoding of a discrete input. 0 is one-hot."""


@dataclass(frozen=True)
class Block(Generic[Source]):
    """Features that belong together. A block is declared before any data is read."""

    names: tuple[str, ...]
    look_back: int
    """No reading more than so many steps before t can change these features."""
    gather: Callable[[Source, np.ndarray], np.ndarray]
    """[B, len(names)], from the prepared data and the samples' cells."""


def feature_names(blocks: Sequence[Block]) -> tuple[str, ...]:
    """The name of each column of `side_by_side`."""
    return tuple(name for block in blocks for name in block.names)


def longest_look_back(blocks: Sequence[Block]) -> int:
    """The steps before t that these blocks need."""
    return max((block.look_back for block in blocks), default=0)


def side_by_side(blocks: Sequence[Block[Source]], source: Source, cells: np.ndarray) -> np.ndarray:
    """[B, F] float32. A block that gives another count of columns than it has names is an error."""
    features = np.empty((len(cells), sum(len(block.names) for block in blocks)), np.float32)
    start = 0
    for block in blocks:
        width = len(block.names)
        features[:, start : start + width] = block.gather(source, cells).reshape(len(cells), width)
        start += width
    return features
