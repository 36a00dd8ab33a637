"""Drawing, clustering and matching the subsequences of series [B, C, L], for the shapelet models."""

import warnings
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

Shares = Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], Field(min_length=1)]
"""Lengths of subsequences, as shares of the length of the series."""


def lengths_of(shares: tuple[float, ...], steps: int, shortest: int = 2) -> list[int]:
    """The distinct lengths that those shares of `steps` come to, in rising order."""
    return sorted({min(steps, max(shortest, round(share * steps))) for share in shares})


def draw_subsequences(values: Tensor, length: int, count: int) -> tuple[Tensor, Tensor]:
    """Random subsequences [count, length], drawn with replacement, and the channel [count] of each."""
    windows = values.unfold(2, length, 1)
    case, channel, start = (torch.randint(size, (count,)).to(values.device) for size in windows.shape[:3])
    return windows[case, channel, start], channel


def sliding_distances(values: Tensor, shapes: Tensor) -> Tensor:
    """Mean squared distances [B, C, S, L - l + 1] of each channel's S shapes [C, S, l] to its windows.

    |x - s|² is expanded to |x|² - 2 x·s + |s|², so that no tensor has a window for every shape.
    """
    channels, count, length = shapes.shape
    kernels = shapes.reshape(channels * count, 1, length)
    partial = F.conv1d(values, kernels * (-2 / length), kernels.square().mean((1, 2)), groups=channels)
    return partial.unflatten(1, (channels, count)) + F.avg_pool1d(values.square(), length, 1)[:, :, None]


def k_means(points: Tensor, clusters: int) -> Tensor:
    """The centres [clusters, D] of points [N, D], seeded from torch's generator."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    search = KMeans(clusters, n_init=1, max_iter=30, random_state=int(torch.randint(2**31, ())))
    with warnings.catch_warnings():
        # Flat series have fewer distinct subsequences than clusters. Centres then repeat, which is harmless.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return torch.from_numpy(search.fit(points.numpy(force=True)).cluster_centers_).to(points)
