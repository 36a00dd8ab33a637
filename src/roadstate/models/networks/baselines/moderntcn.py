"""ModernTCN (Luo and Wang, ICLR 2024): convolutions that mix time, features and variables apart.

Its features are [B, C, D, N]: C variables, D features each, N patches.
"""

import math
from typing import Any, ClassVar

from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.models.network import Batch, ModelSettings, Network, Shape
from roadstate.models.networks.baselines.budget import CONGESTION, SERIES
from roadstate.models.networks.layers.head import FlatHead


class ModernTCNSettings(ModelSettings):
    """The stem and the blocks."""

    patches: PositiveInt = 24
    """The most patches. A series no longer than this has one a step; otherwise they overlap by half."""
    width: PositiveInt = 32
    blocks: PositiveInt = 2
    large_kernel: PositiveInt = 13
    small_kernel: PositiveInt = 5
    expansion: PositiveInt = 1
    """A feed-forward network's hidden units for each of its inputs."""
    variable_units: PositiveInt = 64
    """The most hidden units across variables, whose weights would otherwise grow with C²."""
    dropout: float = Field(default=0.1, ge=0, lt=1)


class GroupedFeedForward(nn.Module):
    """Two pointwise grouped convolutions: [B, G, F, N] to the same, mixing F within each of G groups."""

    def __init__(self, groups: int, features: int, hidden: int) -> None:
        super().__init__()
        self.widen = nn.Conv1d(groups * features, groups * hidden, 1, groups=groups)
        self.narrow = nn.Conv1d(groups * hidden, groups * features, 1, groups=groups)

    def forward(self, features: Tensor) -> Tensor:
        return self.narrow(F.gelu(self.widen(features.flatten(1, 2)))).view(features.shape)


class Block(nn.Module):
    """A large and a small depthwise kernel over time; feed-forward over features, then over variables."""

    def __init__(self, channels: int, settings: ModernTCNSettings) -> None:
        super().__init__()
        width, rows = settings.width, channels * settings.width
        self.over_time = nn.ModuleList(
            nn.Sequential(nn.Conv1d(rows, rows, size, padding="same", groups=rows, bias=False), nn.BatchNorm1d(rows))
            for size in (settings.large_kernel, settings.small_kernel)
        )
        self.norm = nn.BatchNorm1d(width)
        self.over_features = GroupedFeedForward(channels, width, width * settings.expansion)
        self.over_variables = GroupedFeedForward(
            width, channels, min(channels * settings.expansion, settings.variable_units)
        )
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, features: Tensor) -> Tensor:
        large, small = (branch(features.flatten(1, 2)) for branch in self.over_time)
        mixed = self.norm((large + small).view(-1, *features.shape[2:])).view(features.shape)
        mixed = self.over_variables(self.over_features(mixed).transpose(1, 2)).transpose(1, 2)
        return features + self.dropout(mixed)


class ModernTCN(Network):
    """A patch stem that all variables share, residual blocks, and a flattened head."""

    Settings = ModernTCNSettings
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "series": SERIES | {"batch_size": 16},
        "congestion": CONGESTION | {"width": 16, "dropout": 0.0},
    }

    def __init__(self, shape: Shape, settings: ModernTCNSettings) -> None:
        super().__init__(shape, settings)
        channels, steps = shape.inputs["values"]
        stride = math.ceil(steps / settings.patches)
        patch, count = 2 * stride if stride > 1 else 1, math.ceil(steps / stride)
        self.stem = nn.Sequential(
            nn.ReplicationPad1d((0, (count - 1) * stride + patch - steps)),
            nn.Conv1d(1, settings.width, patch, stride, bias=False),
            nn.BatchNorm1d(settings.width),
        )
        self.blocks = nn.Sequential(*(Block(channels, settings) for _ in range(settings.blocks)))
        self.head = FlatHead(channels * settings.width * count, shape, settings.dropout)

    def forward_features(self, values: Tensor) -> Tensor:
        """[B, C, L] to [B, C, D, N]."""
        patches = self.stem(values.flatten(0, 1)[:, None]).unflatten(0, values.shape[:2])
        return F.gelu(self.blocks(patches))

    def forward(self, batch: Batch) -> Tensor:
        return self.head(self.forward_features(batch["values"]))
