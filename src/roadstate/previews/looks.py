"""The style images: how each camera's view looks in each class, in the dark and by day. Frames are h × w."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from roadstate.records import Array

MOST_FRAMES = 41
TWILIGHT = 0.15
"""A frame whose light is this near to dusk counts both as dark and as day."""


def brightness(frames: Tensor) -> Tensor:
    """[B, 1, 1, 1], and never near 0. Differences are judged against it, so that night counts like day."""
    return frames.mean(dim=(1, 2, 3), keepdim=True) + 0.05


def light(frames: Tensor) -> Tensor:
    """uint8 [B, 3, h, w] -> [B, 3]: the log colour of the top fifth, which is seldom road."""
    return (frames[:, :, : frames.shape[2] // 5].mean(dim=(2, 3), dtype=torch.float32) / 255 + 0.05).log()


@dataclass(frozen=True)
class Looks:
    """Pixel-wise medians of labelled frames, which leave out vehicles, snowflakes and noise."""

    pictures: Array
    """[cameras, classes, 2, 3, h, w] uint8; 0 where a camera has not seen a class in that light."""
    dusk: Array
    """[cameras]: the light that parts dark from day."""

    @classmethod
    def of(cls, frames: Tensor, cameras: Tensor, labels: Tensor, classes: int) -> Self:
        """From `frames` [N, 3, h, w] uint8, with `cameras` [N] numbered from 0, and `labels` [N]."""
        level, count = light(frames).mean(dim=1), int(cameras.max()) + 1
        pictures = torch.zeros(count, classes, 2, *frames.shape[1:], dtype=torch.uint8)
        dusk = torch.stack([level[cameras == one].quantile(torch.tensor([0.05, 0.95])).mean() for one in range(count)])
        for camera, label in torch.stack([cameras, labels], dim=1).unique(dim=0):
            alike = (cameras == camera) & (labels == label)
            for by_day in (0, 1):
                lit = ((level > dusk[camera]) == by_day) | ((level - dusk[camera]).abs() < TWILIGHT)
                if len(rows := torch.where(alike & lit)[0][:MOST_FRAMES]):
                    pictures[camera, label, by_day] = frames[rows].median(dim=0).values
        return cls(pictures.numpy(), dusk.numpy())

    def styles(self, frames: Tensor, cameras: Tensor, target: Tensor) -> Tensor:
        """[B, 3, h, w] from 0 to 1, for uint8 `frames`. It is 0 for the camera -1, which has no looks."""
        by_day = (light(frames).mean(dim=1).numpy() > self.dusk[cameras.numpy()]).astype(np.int64)
        styles = torch.from_numpy(self.pictures[cameras.numpy(), target.numpy(), by_day]) / 255
        return styles * (cameras >= 0)[:, None, None, None]
