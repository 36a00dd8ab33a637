"""MTP, put together: three branches, two of which gate each other in the spectrum, then fusion and an MLP."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.features.images import image_planes
from roadstate.models.network import Batch, Draw, Network, Shape, cross_entropy
from roadstate.models.networks.mtp.context import ContextEncoder
from roadstate.models.networks.mtp.contrastive import cross_modal_contrastive, supervised_contrastive
from roadstate.models.networks.mtp.frequency_mlp import FrequencyMLP
from roadstate.models.networks.mtp.fusion import Fusion
from roadstate.models.networks.mtp.image import SIZE, ImageGenerator, PatchEncoder, TimmEncoder
from roadstate.models.networks.mtp.kernel_head import KernelHead
from roadstate.models.networks.mtp.settings import OURS, MTPSettings
from roadstate.models.networks.mtp.spectrum import SpectrumBlock
from roadstate.models.networks.mtp.text import TextTokens
from roadstate.models.networks.mtp.transitions import Transitions

TRANSITION_SAMPLES = 50_000


class MTP(Network):
    """L = α L(SUP) + β L(UNS) + γ L(CE) + L(branches). Any branch can be left out.

    L(branches) is the mean cross-entropy of the branches' own heads, which the Jensen-Shannon fusion needs.
    """

    Settings = MTPSettings
    defaults = OURS

    def __init__(self, shape: Shape, settings: MTPSettings) -> None:
        super().__init__(shape, settings)
        width, size = settings.width, settings.token_width or settings.width
        given, steps = shape.inputs["values"]
        channels = min(given, settings.max_channels)
        mixes = channels < given and (settings.numeric or settings.visual)
        self.mixer = nn.Conv1d(given, channels, 1) if mixes else nn.Identity()

        self.numeric = self.context = self.kernel = None
        if settings.numeric:
            self.numeric = FrequencyMLP(channels, steps, size, settings.frequency_layers, width)
            self.context = ContextEncoder(shape, channels * steps, settings) if settings.context else None
            if settings.context and settings.kernel_weight:
                self.kernel = nn.ModuleList(
                    KernelHead(shape.inputs["context"][0], shape.classes) for _ in range(shape.horizons)
                )

        encoders: dict[str, PatchEncoder | TimmEncoder | TextTokens] = {}
        if settings.visual:
            self.generator = ImageGenerator(channels, steps, settings.generator_widths)
            light = settings.image_encoder == "patch"
            encoders["visual"] = (
                PatchEncoder(settings.patch, size) if light else TimmEncoder(settings.image_encoder, size)
            )
        if settings.textual:
            encoders["textual"] = TextTokens(shape, size)
        self.encoders, self.spectra, self.readouts = nn.ModuleDict(encoders), nn.ModuleDict(), nn.ModuleDict()
        for name, encoder in encoders.items():
            bands = settings.fir_bands * settings.fir
            self.spectra[name] = SpectrumBlock(encoder.tokens, size, bands, settings.fir_taps, gates=len(encoders) == 2)
            self.readouts[name] = nn.Linear(encoder.tokens * size, width)

        branches = settings.numeric + len(encoders)
        weighs = branches > 1 and settings.fusion == "jensen-shannon"
        self.fusion = Fusion(branches, width, shape.horizons, shape.classes) if weighs else None
        self.head = nn.Sequential(
            nn.Dropout(settings.dropout),
            nn.Linear(width, width),
            nn.GELU(),
            nn.Linear(width, shape.horizons * shape.classes),
            nn.Unflatten(1, (shape.horizons, shape.classes)),
        )

        starts = settings.transitions and settings.context and settings.numeric and "current" in shape.inputs
        self.transitions = Transitions(shape.horizons, shape.classes) if starts else None

    def before_training(self, draw: Draw) -> None:
        if self.transitions:
            batch, labels = draw(TRANSITION_SAMPLES)
            self.transitions.fit(batch["current"], labels)
        for encoder in self.encoders.values():
            if isinstance(encoder, TimmEncoder):
                encoder.load_pretrained()

    def after_training(self, draw: Draw, draw_validation: Draw | None) -> None:
        if self.kernel:
            batch, labels = draw(self.settings.kernel_cases)
            for head, column in zip(self.kernel, labels.T, strict=True):
                cast(KernelHead, head).fit(batch["context"][column >= 0], column[column >= 0])

    def _image(self, values: Tensor, batch: Batch) -> Tensor:
        return self.generator(image_planes(values, batch["start"], self.shape.steps_per_day))

    def images(self, batch: Batch) -> Tensor:
        """[B, 3, 64, 64]: the generated images, for figures."""
        return self._image(self.mixer(batch["values"]), batch).expand(-1, -1, SIZE, -1)

    def branch_features(self, batch: Batch) -> dict[str, Tensor]:
        """xᵛ, xᵍ and xᵗ as `numeric`, `visual` and `textual`, each [B, width]."""
        values, features = self.mixer(batch["values"]), {}
        if self.numeric:
            features["numeric"] = self.numeric(values) + (self.context(values, batch) if self.context else 0)
        tokens = {
            name: encoder(self._image(values, batch) if name == "visual" else batch)
            for name, encoder in self.encoders.items()
        }
        blocks = cast(dict[str, SpectrumBlock], self.spectra)
        spectra = {name: block.compress(tokens[name]) for name, block in blocks.items()}
        for name, block in blocks.items():
            gate = next((blocks[other].gate(spectra[other]) for other in blocks if other != name), None)
            features[name] = self.readouts[name](block(tokens[name], spectra[name], gate).transpose(0, 1).flatten(1))
        return features

    def fuse(self, features: dict[str, Tensor]) -> tuple[Tensor, Tensor | None]:
        """x̂ [B, width], and the branches' own logits where the fusion uses them."""
        parts = list(features.values())
        return self.fusion(parts) if self.fusion else (torch.stack(parts).mean(dim=0), None)

    def _logits(self, fused: Tensor, batch: Batch) -> Tensor:
        return self.head(fused) + (self.transitions(batch["current"]) if self.transitions else 0)

    def forward(self, batch: Batch) -> Tensor:
        logits = self._logits(self.fuse(self.branch_features(batch))[0], batch)
        if self.kernel:
            logits = logits + self.settings.kernel_weight * torch.stack(
                [head(batch["context"]) for head in self.kernel], 1
            )
        return logits

    def loss(self, batch: Batch, labels: Tensor) -> Tensor:
        settings = self.settings
        if settings.noise:
            batch = batch | {
                key: batch[key] + settings.noise * torch.randn_like(batch[key]) for key in ("values", "context")
            }
        features = self.branch_features(batch)
        fused, own_logits = self.fuse(features)
        loss = settings.gamma * cross_entropy(self._logits(fused, batch), labels, settings.label_smoothing)
        if own_logits is not None:
            loss = loss + cross_entropy(own_logits.flatten(0, 1), labels.repeat(len(own_logits), 1))
        some = slice(settings.contrast_samples)
        units = F.normalize(torch.stack([feature[some] for feature in features.values()]), dim=-1)
        if settings.alpha:
            loss = loss + settings.alpha * supervised_contrastive(units, labels[some, 0], settings.tau)
        if settings.beta and len(features) > 1:
            loss = loss + settings.beta * cross_modal_contrastive(units, settings.tau)
        return loss
