"""LightTS (Zhang et al. 2022, arXiv 2207.01186): small MLPs over two samplings of a series.

A series is cut into N subsequences of P steps.
"""

import math
from typing import Any, ClassVar

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.models.network import Batch, ModelSettings, Network, Shape
from roadstate.models.networks.baselines.budget import CONGESTION, SERIES
from roadstate.models.networks.layers.head import FlatHead


class LightTSSettings(ModelSettings):
    """The sampling, and the width of the blocks."""

    chunk: PositiveInt = 24
    """P, but at most half of the series, or the two samplings would be the same."""
    width: int = Field(default=128, ge=16)


def continuous_sampling(values: Tensor, chunk: int) -> Tensor:
    """[..., N * P] to [..., N, P]: runs of neighbouring steps."""
    return values.unflatten(-1, (-1, chunk))


def interval_sampling(values: Tensor, chunk: int) -> Tensor:
    """[..., N * P] to [..., N, P]: every N-th step, from each of the first N."""
    return values.unflatten(-1, (chunk, -1)).transpose(-1, -2)


class ExchangeBlock(nn.Module):
    """The information exchange block: [..., rows, inputs] to [..., rows, outputs].

    Each row is projected to a bottleneck, where the rows are mixed, and then projected out.
    """

    def __init__(self, rows: int, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Linear(inputs, hidden), nn.LeakyReLU(), nn.Linear(hidden, hidden // 4))
        self.mix = nn.Linear(rows, rows)
        self.widen = nn.Linear(hidden // 4, outputs)
        nn.init.eye_(self.mix.weight)

    def forward(self, rows: Tensor) -> Tensor:
        rows = self.narrow(rows)
        return self.widen(rows + self.mix(rows.transpose(-1, -2)).transpose(-1, -2))


class LightTS(Network):
    """A block for each sampling of each channel, a third across the channels, and a linear skip."""

    Settings = LightTSSettings
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "series": SERIES | {"epochs": 100, "min_steps": 300},
        "congestion": CONGESTION | {"chunk": 4, "epochs": 12},
    }

    def __init__(self, shape: Shape, settings: LightTSSettings) -> None:
        super().__init__(shape, settings)
        channels, steps = shape.inputs["values"]
        self.chunk = max(1, min(settings.chunk, steps // 2))
        count, quarter = math.ceil(steps / self.chunk), settings.width // 4
        self.padding = count * self.chunk - steps
        self.blocks = nn.ModuleList(ExchangeBlock(count, self.chunk, quarter, quarter) for _ in range(2))
        self.pools = nn.ModuleList(nn.Linear(count, 1) for _ in range(2))
        self.across_channels = ExchangeBlock(channels, 2 * quarter, 2 * quarter, steps)
        self.skip = nn.Linear(steps, steps)
        self.head = FlatHead(channels * steps, shape)

    def forward_features(self, values: Tensor) -> Tensor:
        """[B, C, L] to the same."""
        padded = F.pad(values, (0, self.padding))
        samplings = continuous_sampling(padded, self.chunk), interval_sampling(padded, self.chunk)
        summaries = [
            pool(block(rows).transpose(-1, -2)).squeeze(-1)
            for rows, block, pool in zip(samplings, self.blocks, self.pools, strict=True)
        ]
        return self.across_channels(torch.cat(summaries, -1)) + self.skip(values)

    def forward(self, batch: Batch) -> Tensor:
        return self.head(self.forward_features(batch["values"]))
