"""MTP's settings: ours and the paper's."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from roadstate.features.text.modality import TextSettings
from roadstate.models.network import ModelSettings


class MTPSettings(TextSettings, ModelSettings):
    """The defaults here are the paper's, where it gives one."""

    numeric: bool = True
    """Use the series branch, and with it the context."""
    visual: bool = True
    """Use the image branch."""
    width: PositiveInt = 128
    """Of each branch's feature and of the fused one."""
    token_width: PositiveInt | None = None
    """Of ψ and of the image and text tokens; `width` by default."""
    frequency_layers: PositiveInt = 1
    context_width: PositiveInt = 256
    context_layers: PositiveInt = 1
    context_dropout: float = Field(default=0.0, ge=0, lt=1)
    kernel_weight: NonNegativeFloat = 0.0
    """Of the closed-form head on the context, whose scores are added to the logits."""
    kernel_cases: PositiveInt = 3000
    transitions: bool = False
    """With context, add the training data's log-chance of each class, given the class at t, to the logits."""
    site_width: PositiveInt = 16
    max_channels: PositiveInt = 8
    """More channels than this are first mixed down to this many."""
    generator_widths: tuple[PositiveInt, PositiveInt] = (48, 24)
    patch: Literal[4, 8, 16, 32, 64] = 16
    image_encoder: str = "patch"
    """The light patch encoder, or the name of a timm model."""
    fir: bool = True
    fir_bands: PositiveInt = 4
    fir_taps: int = Field(default=9, ge=3)
    fusion: Literal["jensen-shannon", "average"] = "jensen-shannon"
    dropout: float = Field(default=0.0, ge=0, lt=1)
    noise: NonNegativeFloat = 0.0
    """The spread of the noise that training adds to the standardised values and context."""
    label_smoothing: float = Field(default=0.0, ge=0, lt=1)
    alpha: NonNegativeFloat = 0.1
    beta: NonNegativeFloat = 0.2
    gamma: PositiveFloat = 1.0
    tau: PositiveFloat = 0.07
    contrast_samples: PositiveInt = 64
    """The contrastive losses, whose cost is quadratic, take so many samples of a batch."""

    @model_validator(mode="after")
    def _has_a_branch(self) -> Self:
        if not (self.numeric or self.visual or self.textual):
            raise ValueError("one of numeric, visual and textual must stay true")
        return self


OURS: dict[str, dict[str, Any]] = {
    "series": {
        "token_width": 16, "generator_widths": (16, 8), "lr": 2e-3, "epochs": 30, "min_steps": 150,
        "context_dropout": 0.2, "dropout": 0.1, "label_smoothing": 0.1, "beta": 0.02, "kernel_weight": 20.0,
    },
    "congestion": {
        "width": 64, "token_width": 8, "generator_widths": (8, 4), "patch": 32, "context_layers": 2,
        "lr": 3e-3, "batch_size": 512, "epochs": 8, "epoch_samples": 400_000, "epoch_share": 0.2,
        "alpha": 0.01, "beta": 0.002,
        "predict_batch": 2048, "keep": "best", "min_steps": 64, "transitions": True,
        "weight_decay": 0.1, "site_width": 32,
    },
}  # fmt: skip

_PAPER = {"context": False, "lr": 1e-4, "schedule": "constant", "epochs": 50, "batch_size": 64}
PAPER: dict[str, dict[str, Any]] = {
    "series": _PAPER,
    "congestion": {**_PAPER, "clock": False, "epoch_samples": 6000, "keep": "best", "predict_batch": 256},
}
