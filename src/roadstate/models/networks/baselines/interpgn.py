"""InterpGN (Wen et al., ICLR 2025): a shapelet model that hands its doubtful cases to an FCN."""

from typing import Any, ClassVar

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.models.network import Batch, ModelSettings, Network, Shape, cross_entropy
from roadstate.models.networks.baselines.budget import CONGESTION, SERIES
from roadstate.models.networks.layers.head import FlatHead
from roadstate.models.networks.layers.subsequences import Shares, lengths_of, sliding_distances


class InterpGNSettings(ModelSettings):
    """The two experts, and the weights of the penalties."""

    shapelets: PositiveInt = 10
    """For each channel and length."""
    lengths: Shares = (0.05, 0.1, 0.2, 0.3, 0.5, 0.8)
    instance_norm: bool = True
    """Standardise each channel of each sample before it meets the shapelets."""
    width: PositiveInt = 32
    """The FCN's layers have 1, 2 and 1 times this many features."""
    l1_weight: NonNegativeFloat = 0.1
    diversity_weight: NonNegativeFloat = 0.1


def gini_gate(logits: Tensor) -> Tensor:
    """η = (K Σp² − 1) / (K − 1) [B, H, 1]: 0 for a uniform posterior, and 1 for a certain one."""
    classes = logits.shape[-1]
    return (classes * logits.softmax(-1).square().sum(-1, keepdim=True) - 1) / max(classes - 1, 1)


def redundancy(shapelets: Tensor) -> Tensor:
    """The mean of exp(−distance) between different shapelets [C, S, l] of a channel."""
    closeness = torch.cdist(shapelets, shapelets, compute_mode="donot_use_mm_for_euclid_dist").neg().exp()
    return 2 * closeness.triu(1).mean()


class InterpGN(Network):
    """Logits are η · shapelets + (1 − η) · FCN, where η is the shapelet model's confidence."""

    Settings = InterpGNSettings
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "series": SERIES | {"lr": 2e-2, "epochs": 60},
        "congestion": CONGESTION | {"instance_norm": False, "width": 16},
    }

    def __init__(self, shape: Shape, settings: InterpGNSettings) -> None:
        super().__init__(shape, settings)
        channels, steps = shape.inputs["values"]
        lengths, width = lengths_of(settings.lengths, steps, shortest=3), settings.width
        self.shapelets = nn.ParameterList(torch.randn(channels, settings.shapelets, size) for size in lengths)
        self.shapelet_head = FlatHead(len(lengths) * channels * settings.shapelets, shape, bias=False)
        self.fcn = nn.Sequential()
        for inputs, outputs, size in (channels, width, 8), (width, 2 * width, 5), (2 * width, width, 3):
            convolution = nn.Conv1d(inputs, outputs, size, padding=size // 2, bias=False)
            self.fcn.extend(nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.ReLU()))
        self.fcn_head = FlatHead(width, shape)

    def predicates(self, values: Tensor) -> Tensor:
        """[B, C, L] to [B, C, lengths × S]: exp(−d²) of each shapelet's best match, 1 if it is exact."""
        if self.settings.instance_norm:
            values = F.layer_norm(values, values.shape[2:])
        nearest = [sliding_distances(values, bank).min(3).values for bank in self.shapelets]
        return torch.cat(nearest, 2).neg().exp()

    def experts(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """The logits [B, H, K] of the shapelet model, and those of the mixture."""
        shapelet = self.shapelet_head(self.predicates(values))
        return shapelet, torch.lerp(self.fcn_head(self.fcn(values).mean(2)), shapelet, gini_gate(shapelet))

    def forward(self, batch: Batch) -> Tensor:
        return self.experts(batch["values"])[1]

    def loss(self, batch: Batch, labels: Tensor) -> Tensor:
        shapelet, mixture = self.experts(batch["values"])
        return (
            cross_entropy(mixture, labels)
            + cross_entropy(shapelet, labels)
            + self.settings.l1_weight * self.shapelet_head.linear.weight.abs().mean()
            + self.settings.diversity_weight * sum(redundancy(bank) for bank in self.shapelets)
        )
