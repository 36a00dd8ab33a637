"""MMTransformer's visual path by itself, for one image. B samples, E the embedding's width, K classes, M members."""

import warnings
from typing import Any

import torch
from torch import Tensor, nn

from roadstate.errors import RoadstateError
from roadstate.features.frames.encoder import create_encoder, embed
from roadstate.models.network import Batch, Draw, Network, Shape, cross_entropy
from roadstate.models.networks.mmtransformer.classifier import Classifier, Evidence, Widths
from roadstate.models.networks.mmtransformer.settings import MMTransformerSettings

LINEAR_SAMPLES = 20_000
LINEAR_C = 0.001
"""The inverse strength of the logistic regression's penalty, on standardised embeddings."""


class VisualPath(Network):
    """Eq. 1 and the classifier's MLP, averaged with a logistic regression on the same embedding.

    The MLPs can tell cameras apart, and the regression holds up better on images from elsewhere.
    """

    def __init__(self, shape: Shape, settings: MMTransformerSettings) -> None:
        super().__init__(shape, settings)
        if not shape.inputs or settings.inputs != "frames":
            raise RoadstateError("Stills have no fields, and are fitted with inputs=frames alone. Leave inputs out.")
        self.encoder = self._encoder(pretrained=False) if "pixels" in shape.inputs else None
        width = shape.inputs["frames"][-1] if self.encoder is None else 2 * self.encoder.num_features
        self.embedding = width if settings.patch_mean else width // 2
        widths = Widths(frames=self.embedding, fields=0, context=0, sites=0)
        self.members = nn.ModuleList(Classifier(widths, shape.classes, settings) for _ in range(settings.members))
        self.linear = nn.Linear(self.embedding, shape.classes).requires_grad_(False) if self.encoder is None else None

    def _encoder(self, *, pretrained: bool) -> Any:
        height, width = self.shape.inputs["pixels"][-2:]
        return create_encoder(self.settings.tuned_encoder, (width, height), pretrained=pretrained)

    def _embeddings(self, batch: Batch) -> Tensor:
        """E_vis(V), [B, E]."""
        whole = batch["frames"][:, -1] if self.encoder is None else embed(self.encoder, batch["pixels"][:, -1])
        return whole[:, : self.embedding]

    def _member_logits(self, embeddings: Tensor) -> Tensor:
        """[M, B, K]"""
        frames = nn.functional.dropout(embeddings, self.settings.dropout, self.training)[:, None]
        nothing = frames[..., :0]
        evidence = Evidence(frames=frames, fields=nothing, context=nothing, site=nothing)
        return torch.stack([member(evidence) for member in self.members])

    def forward(self, batch: Batch) -> Tensor:
        """Logits [B, 1, K]."""
        embeddings = self._embeddings(batch)
        logits = self._member_logits(embeddings).mean(dim=0)
        if self.linear is not None:
            logits = torch.lerp(logits, self.linear(embeddings), self.settings.linear_share)
        return logits[:, None]

    def loss(self, batch: Batch, labels: Tensor) -> Tensor:
        """Cross-entropy of each member by itself."""
        logits = self._member_logits(self._embeddings(batch))
        return cross_entropy(logits.flatten(0, 1)[:, None], labels.repeat(len(logits), 1))

    def optimizer(self) -> torch.optim.Optimizer:
        """AdamW. The encoder has a rate of its own."""
        groups: list[dict[str, Any]] = [{"params": list(self.members.parameters())}]
        if self.encoder is not None:
            groups.append({"params": list(self.encoder.parameters()), "lr": self.settings.encoder_lr})
        return torch.optim.AdamW(groups, self.settings.lr, weight_decay=self.settings.weight_decay, fused=True)

    def before_training(self, draw: Draw) -> None:
        """Load the pretrained weights, or fit the regression. It weighs rare and common classes alike."""
        from sklearn.linear_model import LogisticRegression

        if self.encoder is not None:
            self.encoder.load_state_dict(self._encoder(pretrained=True).state_dict())
        if self.linear is None:
            return
        batch, labels = draw(LINEAR_SAMPLES)
        weight = self.linear.weight.zero_()
        bias = self.linear.bias.zero_()
        if len(labels.unique()) < 2:
            return
        regression = LogisticRegression(C=LINEAR_C, class_weight="balanced", max_iter=200)
        with warnings.catch_warnings(action="ignore"):
            regression.fit(self._embeddings(batch).cpu().numpy(), labels[:, 0].cpu().numpy())
        # With two classes it has one row, that of the second against the first.
        rows = regression.classes_[-len(regression.coef_) :]
        weight[rows] = weight.new_tensor(regression.coef_)
        bias[rows] = bias.new_tensor(regression.intercept_)
