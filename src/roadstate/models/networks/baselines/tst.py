"""TST (Zerveas et al., KDD 2021): a transformer with a token for each time step."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from roadstate.models.network import Batch, Network, Shape
from roadstate.models.networks.baselines.budget import CONGESTION, SERIES
from roadstate.models.networks.layers.encoder import BatchNormEncoder, EncoderSettings
from roadstate.models.networks.layers.head import FlatHead


class TST(Network):
    """All channels of a step make a token. Learned positions, a BatchNorm encoder, a flattened head."""

    Settings = EncoderSettings
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "series": SERIES | {"heads": 2},
        "congestion": CONGESTION | {"width": 16, "heads": 2, "feed_forward": 32, "dropout": 0.0},
    }

    def __init__(self, shape: Shape, settings: EncoderSettings) -> None:
        super().__init__(shape, settings)
        channels, steps = shape.inputs["values"]
        self.embed = nn.Linear(channels, settings.width)
        self.positions = nn.Parameter(torch.randn(steps, settings.width) / 2)
        self.encoder = BatchNormEncoder(settings)
        self.head = FlatHead(steps * settings.width, shape, settings.dropout)

    def forward_features(self, values: Tensor) -> Tensor:
        """[B, C, L] to tokens [B, L, D]."""
        return self.encoder(self.embed(values.transpose(1, 2)) + self.positions)

    def forward(self, batch: Batch) -> Tensor:
        return self.head(self.forward_features(batch["values"]))
