"""The settings of MMTransformer: ours as defaults, and the paper's by name."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from roadstate.features.frames.encoder import VIT_BASE
from roadstate.features.frames.modality import FrameSettings
from roadstate.models.network import ModelSettings


class MMTransformerSettings(ModelSettings, FrameSettings):
    """The architecture. `InputSettings.window` is the paper's T."""

    inputs: Literal["both", "frames", "fields"] = "both"
    """`both` is the fields alone on data without frames."""
    sensor: bool = True
    """Forecasts see the surface state up to t, and the other fields of its sensor."""
    fusion: Literal["cross-attention", "concatenation"] = "cross-attention"
    width: PositiveInt = 64
    """d_vis and d_aux."""
    hidden: PositiveInt = 64
    """The width inside each MLP."""
    layers: int = Field(default=2, ge=2)
    """Of each MLP."""
    heads: PositiveInt = 4
    positions: bool = True
    """Tell the steps apart: each has a learned embedding, and a learned weight in the mean."""
    persist: bool = True
    """Forecasts start from the present state, and each step's MLP sees the whole window of the surface sensor."""
    share_visual: bool = True
    """Forecasts take the visual features that horizon 0 learns. Their own would learn episodes by heart."""
    frames_share: float = Field(default=1.0, ge=0, le=1)
    """At a site with a surface sensor, the rest of a forecast comes from classifiers that see no frames."""
    patch_mean: bool = True
    """Use the mean of the encoder's patch tokens beside its class token."""
    members: PositiveInt = 4
    """Copies that start from different weights, and whose logits are averaged."""
    dropout: float = Field(default=0.2, ge=0, lt=1)
    """Of the frames' embeddings, the weather and its context."""
    forecast_dropout: float = Field(default=0.4, ge=0, lt=1)
    """Forecasts lose this share of the weather on top, or they learn the training winter's storms by heart."""
    hidden_dropout: float = Field(default=0.3, ge=0, lt=1)
    """After the first layer of each step's MLP."""
    outage: float = Field(default=0.03, ge=0, lt=1)
    """How often a training sample loses its camera, its surface sensor or its site, each by itself."""
    encoder_lr: PositiveFloat = 3e-5
    """The learning rate of an encoder that is fine-tuned."""
    linear_share: float = Field(default=0.5, ge=0, le=1)
    """For stills: the share of the logits that comes from a logistic regression on the embedding."""

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self

    @property
    def reads_fields(self) -> bool:
        return self.inputs != "frames"

    def modalities(self) -> tuple[str, ...]:
        """Frames, unless they are switched off."""
        return () if self.inputs == "fields" else ("frames",)


DEFAULTS: dict[str, dict[str, Any]] = {
    "surface": {
        "window": 3,
        "epochs": 6,
        "epoch_samples": 100_000,
        "min_steps": 100,
        "batch_size": 512,
        "lr": 5e-3,
        "weight_decay": 0.1,
        "per_class": 100_000,
        "frames_share": 0.25,
        "supplements": True,
    },
    "stills": {
        "inputs": "frames",
        "window": 1,
        "positions": False,
        "patch_mean": False,
        "epochs": 5,
        "min_steps": 100,
        "batch_size": 64,
        "lr": 1e-3,
        "weight_decay": 0.1,
        "dropout": 0.5,
    },
}

PAPER: dict[str, dict[str, Any]] = {
    "surface": {
        "window": 5,
        "context": False,
        "width": 16,
        "hidden": 64,
        "heads": 4,
        "positions": False,
        "persist": False,
        "share_visual": False,
        "patch_mean": False,
        "members": 1,
        "layers": 3,
        "dropout": 0.0,
        "forecast_dropout": 0.0,
        "hidden_dropout": 0.0,
        "outage": 0.0,
        "epochs": 10,
        "batch_size": 8,
        "lr": 1e-3,
        "encoder_lr": 1e-3,
        "weight_decay": 0.0,
        "warmup": 0.0,
        "schedule": "constant",
        "per_class": 6000,
    }
}
CONCATENATION: dict[str, dict[str, Any]] = {"surface": {**PAPER["surface"], "fusion": "concatenation"}}

PAPER_ENCODER: dict[str, Any] = {
    "encoder": VIT_BASE,
    "frame_size": (224, 224),
    "fine_tune": True,
    "predict_batch": 32,
}
"""The changes that give the paper's fine-tuned ViT-B/16, which needs a GPU."""
