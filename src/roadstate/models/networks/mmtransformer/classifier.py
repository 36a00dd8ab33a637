"""Figure 3 of the paper, from embeddings and fields to classes. B samples, T steps, K classes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from roadstate.models.networks.mmtransformer.attention import Concatenation, CrossAttention
from roadstate.models.networks.mmtransformer.features import MLP, AuxiliaryFeatures, StepFeatures
from roadstate.models.networks.mmtransformer.settings import MMTransformerSettings

RECENCY = 2.5
"""Before training, each step weighs so many nats more in the mean over time than the one before it."""


class Evidence(NamedTuple):
    """All that one classifier is shown."""

    frames: Tensor
    """[B, T, E]."""
    fields: Tensor
    """[B, T, D]."""
    context: Tensor
    """[B, F]."""
    site: Tensor
    """[B]."""


class Widths(NamedTuple):
    """E, D and F of the evidence, and the count of sites. E is 0 without frames."""

    frames: int
    fields: int
    context: int
    sites: int


class Classifier(nn.Module):
    """Features of each step, their integration, the mean over time, and an MLP."""

    def __init__(self, widths: Widths, outputs: int, settings: MMTransformerSettings, *, borrows: bool = False) -> None:
        """One that `borrows` is given another's visual features, and has no MLP of its own for them."""
        super().__init__()
        self.visual = StepFeatures(widths.frames, settings) if widths.frames and not borrows else None
        self.auxiliary = None
        if settings.inputs != "frames":
            self.auxiliary = AuxiliaryFeatures(widths.fields, widths.context, widths.sites, settings)
        modalities = (widths.frames > 0) + (self.auxiliary is not None)
        attend = modalities == 2 and settings.fusion == "cross-attention"
        self.integrate = CrossAttention(settings.width, settings.heads) if attend else Concatenation()
        self.recency = nn.Parameter(RECENCY * torch.arange(float(settings.window))) if settings.positions else None
        self.head = MLP(modalities * settings.width, outputs, settings)

    def forward(self, evidence: Evidence, visual: Tensor | None = None) -> Tensor:
        """[B, outputs]. `visual` is X_vis [B, T, d], if it has been worked out already."""
        if visual is None and self.visual is not None:
            visual = self.visual(evidence.frames)
        features = [] if visual is None else [visual]
        if self.auxiliary is not None:
            features.append(self.auxiliary(evidence.fields, evidence.context, evidence.site))
        integrated = self.integrate(*features)
        if self.recency is None:
            return self.head(integrated.mean(dim=1))
        return self.head((self.recency.softmax(dim=0)[:, None] * integrated).sum(dim=1))
