"""MMTransformer for all horizons at once. B samples, T steps, H horizons, K classes, M members."""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from roadstate.errors import RoadstateError
from roadstate.features.frames.encoder import create_encoder, embed
from roadstate.models.network import Batch, Draw, Network, Shape, cross_entropy
from roadstate.models.networks.mmtransformer.classifier import Classifier, Evidence, Widths
from roadstate.models.networks.mmtransformer.features import fill_missing_steps
from roadstate.models.networks.mmtransformer.settings import DEFAULTS, MMTransformerSettings
from roadstate.models.networks.mmtransformer.stills import VisualPath

STAY, STAY_MIN = 3.5, 180
"""Before training, the present class leads by this many nats, which fade over this many minutes."""


def _each(members: nn.ModuleList, evidence: Evidence, visuals: list[Any]) -> Tensor:
    return torch.stack([member(evidence, visual) for member, visual in zip(members, visuals, strict=True)])


class MMTransformer(Network):
    """Horizon 0 and the forecasts have classifiers of their own: the first never gets the surface sensor."""

    Settings = MMTransformerSettings
    defaults: ClassVar[dict[str, dict[str, Any]]] = DEFAULTS

    def __init__(self, shape: Shape, settings: MMTransformerSettings) -> None:
        super().__init__(shape, settings)
        sizes = {name: size[-1] for name, size in shape.inputs.items() if size}
        self.encoder, embedding = None, sizes.get("frames", 0)
        if "pixels" in shape.inputs:
            self.encoder = self._encoder(pretrained=False)
            embedding = 2 * self.encoder.num_features
        if settings.inputs == "frames" and not embedding:
            raise RoadstateError("The training data has no readable camera frames. Leave out inputs=frames.")
        self.embedding = embedding if settings.patch_mean else embedding // 2
        detection = Widths(self.embedding, sizes["fields"], sizes["detection_context"], shape.sites)
        self.reads_sensor = settings.sensor and settings.inputs != "frames"
        history = settings.persist * settings.window * sizes["sensor"]
        forecast = detection._replace(
            fields=detection.fields + self.reads_sensor * sizes["sensor"],
            context=detection.context + self.reads_sensor * (sizes["context"] + history),
        )
        ahead = [minutes for minutes in shape.horizons_min if minutes]
        self.detectors = self._members(detection, 0 in shape.horizons_min)
        self.shares = bool(settings.share_visual and self.embedding and self.detectors)
        self.forecasters = self._members(forecast, len(ahead), borrows=self.shares)
        has_both = bool(self.embedding and self.reads_sensor)
        self.frameless = self._members(
            forecast._replace(frames=0), len(ahead) * (has_both and settings.frames_share < 1)
        )
        order = [0] * (0 in shape.horizons_min) + ahead
        self.columns = [order.index(minutes) for minutes in shape.horizons_min]
        self.stay = None
        if settings.persist and self.reads_sensor and ahead:
            start = [STAY * math.exp(-minutes / STAY_MIN) * torch.eye(shape.classes) for minutes in ahead]
            self.stay = nn.Parameter(torch.cat(start, dim=1))

    @classmethod
    def build(cls, shape: Shape, settings: Any) -> Network:
        """A still has no time and no fields, and takes the visual path alone."""
        return cls(shape, settings) if shape.horizons_min else VisualPath(shape, settings)

    def _encoder(self, *, pretrained: bool) -> Any:
        height, width = self.shape.inputs["pixels"][-2:]
        return create_encoder(self.settings.tuned_encoder, (width, height), pretrained=pretrained)

    def _members(self, widths: Widths, horizons: int, *, borrows: bool = False) -> nn.ModuleList:
        count = self.settings.members if horizons else 0
        outputs = horizons * self.shape.classes
        return nn.ModuleList(Classifier(widths, outputs, self.settings, borrows=borrows) for _ in range(count))

    def _working(self, batch: Batch) -> Tensor:
        """[B] bool, false for the training samples that are to suffer an outage."""
        site = batch["site"]
        if not self.training or not self.settings.outage:
            return torch.ones_like(site, dtype=torch.bool)
        return torch.rand(len(site), device=site.device) >= self.settings.outage

    def _drop(self, values: Tensor, share: float) -> Tensor:
        """Dropout with one mask for all the steps of a window, which would else stand in for each other."""
        if not self.training or not share:
            return values
        mask = torch.rand_like(values[:, :1] if values.ndim == 3 else values) >= share
        return values * (mask / (1 - share))

    def _frames(self, batch: Batch) -> Tensor:
        """E_vis(V_t), [B, T, E]."""
        if not self.embedding:
            return batch["fields"][..., :0]
        seen = batch["frame_seen"].bool() & self._working(batch)[:, None]
        if self.encoder is None:
            return fill_missing_steps(batch["frames"][..., : self.embedding], seen)
        steps = batch["fields"].new_zeros(*seen.shape, self.embedding)
        if seen.any():
            parts = [embed(self.encoder, pixels) for pixels in batch["pixels"][seen].split(64)]
            steps[seen] = torch.cat(parts)[:, : self.embedding]
        return fill_missing_steps(steps, seen)

    def _forecast(self, evidence: Evidence, batch: Batch, visuals: list[Any]) -> Tensor:
        """[M, B, forecasts × K]. A site whose window has no surface state looks as an outage does in training.

        In training, any classifiers that see no frames follow as M further members.
        """
        if not self.reads_sensor:
            return _each(self.forecasters, evidence, visuals)
        soft = self.settings.soft_label
        state = (batch["sensor"][:, -1, : self.shape.classes] - soft) / (1 - soft)
        live = ((state.sum(dim=1) > 0.5) & self._working(batch))[:, None]
        fields, context = (self._drop(x, self.settings.forecast_dropout) for x in (evidence.fields, evidence.context))
        history = [batch["sensor"].flatten(1) * live] if self.settings.persist else []
        evidence = evidence._replace(
            fields=torch.cat([fields, batch["sensor"] * live[..., None]], dim=-1),
            context=torch.cat([context, batch["context"] * live, *history], dim=-1),
        )
        logits = _each(self.forecasters, evidence, visuals)
        if self.frameless:
            without = _each(self.frameless, evidence, [None] * len(self.frameless))
            mixed = torch.where(live, without.lerp(logits, self.settings.frames_share), logits)
            logits = torch.cat([logits, without]) if self.training else mixed
        return logits if self.stay is None else logits + (state * live) @ self.stay

    def member_logits(self, batch: Batch) -> Tensor:
        """[M, B, H, K]."""
        shown = (self._frames(batch), batch["fields"], batch["detection_context"])
        frames, fields, context = (self._drop(part, self.settings.dropout) for part in shown)
        evidence = Evidence(frames, fields, context, batch["site"] * self._working(batch))
        visuals: list[Any] = [None] * self.settings.members
        if self.shares:
            visuals = [member.get_submodule("visual")(evidence.frames) for member in self.detectors]
        logits = [_each(self.detectors, evidence, visuals)] if self.detectors else []
        if self.forecasters:
            lent = [visual.detach() for visual in visuals] if self.shares else visuals
            logits.append(self._forecast(evidence, batch, lent))
        members = len(logits[-1])
        logits = [part.repeat(members // len(part), 1, 1) for part in logits]
        return torch.cat(logits, dim=-1).unflatten(-1, (-1, self.shape.classes))[:, :, self.columns]

    def forward(self, batch: Batch) -> Tensor:
        """Logits [B, H, K]."""
        return self.member_logits(batch).mean(dim=0)

    def loss(self, batch: Batch, labels: Tensor) -> Tensor:
        """Cross-entropy of each member by itself, so that the members stay different."""
        logits = self.member_logits(batch)
        return cross_entropy(logits.flatten(0, 1), labels.repeat(len(logits), 1))

    def optimizer(self) -> torch.optim.Optimizer:
        """AdamW, which is the paper's Adam at no weight decay. The encoder has a rate of its own."""
        own = [weight for name, weight in self.named_parameters() if not name.startswith("encoder.")]
        groups: list[dict[str, Any]] = [{"params": own}]
        if self.encoder is not None:
            groups.append({"params": list(self.encoder.parameters()), "lr": self.settings.encoder_lr})
        return torch.optim.AdamW(groups, self.settings.lr, weight_decay=self.settings.weight_decay, fused=True)

    def before_training(self, draw: Draw) -> None:
        """Fine-tuning starts from the pretrained weights."""
        if self.encoder is not None:
            self.encoder.load_state_dict(self._encoder(pretrained=True).state_dict())
