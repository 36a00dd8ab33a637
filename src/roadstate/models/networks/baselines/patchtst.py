"""PatchTST (Nie et al., ICLR 2023), with the encoder of the transformers library."""

from typing import Any, ClassVar

from pydantic import PositiveInt
from torch import Tensor

from roadstate.errors import RoadstateError
from roadstate.models.network import Batch, Network, Shape
from roadstate.models.networks.baselines.budget import CONGESTION, SERIES
from roadstate.models.networks.layers.encoder import EncoderSettings
from roadstate.models.networks.layers.head import FlatHead


class PatchTSTSettings(EncoderSettings):
    """The encoder, and how a channel is cut into patches."""

    patch: PositiveInt = 16
    """The steps in a patch, but at most a third of the series. Patches overlap by half."""
    instance_norm: bool = True
    """Standardise each channel of each sample by itself."""


class PatchTST(Network):
    """Each channel's patches pass through one shared BatchNorm encoder. Channels meet only in the head."""

    Settings = PatchTSTSettings
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "series": SERIES | {"batch_size": 12, "feed_forward": 64, "dropout": 0.2, "lr": 2e-3},
        "congestion": CONGESTION
        | {"instance_norm": False, "width": 16, "heads": 2, "feed_forward": 32, "dropout": 0.0},
    }

    def __init__(self, shape: Shape, settings: PatchTSTSettings) -> None:
        from transformers import PatchTSTConfig, PatchTSTModel

        super().__init__(shape, settings)
        channels, steps = shape.inputs["values"]
        if steps < 2:
            raise RoadstateError("patchtst cannot cut one step into patches. Give it two steps or more.")
        patch = max(1, min(settings.patch, steps // 3))
        config = PatchTSTConfig(
            num_input_channels=channels,
            context_length=steps,
            patch_length=patch,
            patch_stride=max(1, patch // 2),
            scaling="std" if settings.instance_norm else None,
            d_model=settings.width,
            num_attention_heads=settings.heads,
            num_hidden_layers=settings.layers,
            ffn_dim=settings.feed_forward,
            path_dropout=settings.dropout,
            positional_encoding_type="random",
            pre_norm=False,
            # The library's 0.02 suits wide models: it would let the positions drown the patches here.
            init_std=settings.width**-0.5,
        )
        # The library's classifier averages over the patches, which blurs where they lay. The paper flattens.
        self.encoder = PatchTSTModel(config)
        self.head = FlatHead(channels * self.encoder.patchifier.num_patches * settings.width, shape, settings.dropout)

    def forward(self, batch: Batch) -> Tensor:
        return self.head(self.encoder(batch["values"].transpose(1, 2)).last_hidden_state)
