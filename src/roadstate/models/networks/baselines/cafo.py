"""CAFO (Kim et al., KDD 2024): channel attention over recurrence plots, kept apart by a QR loss.

A plot is P × P.
"""

from itertools import pairwise
from typing import Any, ClassVar

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.models.network import Batch, ModelSettings, Network, Shape, cross_entropy
from roadstate.models.networks.baselines.budget import CONGESTION, SERIES
from roadstate.models.networks.layers.head import FlatHead


class CAFOSettings(ModelSettings):
    """The plots, the attention and the ResNet."""

    plot_size: PositiveInt = 32
    """The largest P. A longer series is averaged down to this many steps."""
    keep_level: bool = False
    """Put the values on a plot's diagonal, which is otherwise 0: differences alone lose the level."""
    filters: PositiveInt = 3
    """The attention's depthwise filters for each channel."""
    widths: tuple[PositiveInt, ...] = Field((16, 32, 64), min_length=2)
    """The features of the stem and of each residual block. Each halves the plot."""
    qr_weight: NonNegativeFloat = 0.5


def recurrence_plots(values: Tensor, size: int, keep_level: bool) -> Tensor:
    """[B, C, L] to [B, C, P, P]: the distance between every two steps of a channel."""
    if values.shape[2] > size:
        values = F.adaptive_avg_pool1d(values, size)
    plots = (values[..., None] - values[..., None, :]).abs()
    return plots + values.diag_embed() if keep_level else plots


def qr_loss(attention: Tensor, labels: Tensor) -> Tensor:
    """How far the channels' class-mean attentions are from orthogonal, for [B, C] and labels [B].

    It is the mean size of R above its diagonal, where QR is the matrix of means [classes, C]. Q is held
    fixed, since its derivative does not exist when two channels agree. One channel has a loss of 0.
    """
    present = labels[labels >= 0].unique()
    if attention.shape[1] == 1 or not len(present):
        return attention.new_zeros(())
    members = (labels == present[:, None]).to(attention.dtype)
    means = members @ attention / members.sum(1, keepdim=True)
    r = torch.linalg.qr(means.detach()).Q.T @ means
    return r.triu(1).abs().sum() / torch.ones_like(r).triu(1).sum()


class DepthwiseAttention(nn.Module):
    """Plots [B, C, P, P] to a weight for each channel [B, C], from that channel's own plot alone."""

    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        self.filters = filters
        self.convolve = nn.Conv2d(channels, channels * filters, 5, padding=2, groups=channels)

    def forward(self, plots: Tensor) -> Tensor:
        maps = self.convolve(plots).flatten(2)
        return (maps.mean(2) + maps.amax(2)).unflatten(1, (-1, self.filters)).mean(2).sigmoid()


def convolution(inputs: int, outputs: int, size: int, stride: int) -> nn.Sequential:
    """A padded convolution with BatchNorm."""
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


class ResidualBlock(nn.Module):
    """ResNet's basic block, with a stride of 2."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(convolution(inputs, outputs, 3, 2), nn.ReLU(), convolution(outputs, outputs, 3, 1))
        self.skip = convolution(inputs, outputs, 1, 2)

    def forward(self, maps: Tensor) -> Tensor:
        return F.relu(self.body(maps) + self.skip(maps))


class CAFO(Network):
    """Each channel's recurrence plot is weighted by its attention, and a small ResNet reads them all."""

    Settings = CAFOSettings
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "series": SERIES,
        "congestion": CONGESTION | {"keep_level": True, "widths": (8, 16, 32)},
    }

    def __init__(self, shape: Shape, settings: CAFOSettings) -> None:
        super().__init__(shape, settings)
        channels, widths = shape.inputs["values"][0], settings.widths
        self.attention = DepthwiseAttention(channels, settings.filters)
        self.resnet = nn.Sequential(
            convolution(channels, widths[0], 3, 2),
            nn.ReLU(),
            *(ResidualBlock(*pair) for pair in pairwise(widths)),
        )
        self.head = FlatHead(widths[-1], shape)

    def attend_and_classify(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """[B, C, L] to the attention [B, C] and the logits [B, H, K]."""
        plots = recurrence_plots(values, self.settings.plot_size, self.settings.keep_level)
        attention = self.attention(plots)
        return attention, self.head(self.resnet(plots * attention[..., None, None]).mean((2, 3)))

    def forward(self, batch: Batch) -> Tensor:
        return self.attend_and_classify(batch["values"])[1]

    def loss(self, batch: Batch, labels: Tensor) -> Tensor:
        attention, logits = self.attend_and_classify(batch["values"])
        return cross_entropy(logits, labels) + self.settings.qr_weight * qr_loss(attention, labels[:, 0])
