"""The part of a series' image that is not learned: its frequency and periodicity planes, after Time-VLM."""

import math

import torch
from torch import Tensor

PLANES = ("value", "FFT magnitude", "sin 2πt/φ", "cos 2πt/φ")


def image_planes(values: Tensor, start: Tensor, steps_per_day: float) -> Tensor:
    """[B, C, L] -> [B, C, L, 4], the PLANES. `start` [B] is the first step's t, and φ is `steps_per_day`."""
    length = values.shape[-1]
    magnitude = torch.view_as_real(torch.fft.rfft(values, norm="ortho")).norm(dim=-1)
    magnitude = torch.nn.functional.pad(magnitude, (0, length - magnitude.shape[-1]))
    angle = (start[:, None, None] + torch.arange(length, device=values.device)) * (2 * math.pi / steps_per_day)
    return torch.stack([values, magnitude, angle.sin().expand_as(values), angle.cos().expand_as(values)], dim=-1)
