"""ShapeNet (Li et al., AAAI 2021): a network picks S shapelets, and an SVM classifies by distance to them.

Gradient descent trains only the embedding of subsequences, without labels. The rest is fitted after it.
"""

from typing import Any, ClassVar

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from roadstate.models.network import Batch, Draw, ModelSettings, Network, Shape
from roadstate.models.networks.baselines.budget import CONGESTION, SERIES
from roadstate.models.networks.layers.subsequences import (
    Shares,
    draw_subsequences,
    k_means,
    lengths_of,
    sliding_distances,
)
from roadstate.models.networks.layers.svm import LinearSVM

TRIPLET_POOL = 64
TRIPLET_SIZE = 6
CANDIDATES_PER_CLUSTER = 4


class ShapeNetSettings(ModelSettings):
    """The embedding, the choice of shapelets and the SVM."""

    lengths: Shares = (0.2, 0.4, 0.6)
    width: PositiveInt = 16
    depth: int = Field(default=3, ge=1, le=12)
    """Residual blocks. Each doubles the dilation."""
    margin: PositiveFloat = 0.2
    spread_weight: NonNegativeFloat = 1.0
    shapelets: PositiveInt = 300
    """They are the best of twice as many clusters."""
    size_weight: float = Field(default=0.5, ge=0, le=1)
    """β: how much a cluster's size counts, against its distance from the others."""
    svm_c: PositiveFloat = 1.0
    svm_samples: PositiveInt = 20_000


class CausalBlock(nn.Module):
    """Two dilated convolutions with a residual. No step of the output sees a later step of the input."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.body = nn.Sequential()
        for _ in range(2):
            convolution = nn.Conv1d(width, width, 3, dilation=dilation)
            self.body.extend(nn.Sequential(nn.ZeroPad1d((2 * dilation, 0)), convolution, nn.LeakyReLU()))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)


def cluster_triplet_loss(anchor: Tensor, near: Tensor, far: Tensor, margin: float, spread_weight: float) -> Tensor:
    """log((D_AP + μ) / D_AN) + λ (D_PP + D_NN), for embeddings of an anchor [D] and of two groups [n, D].

    D_AP and D_AN are mean squared distances from the anchor; D_PP and D_NN the largest within a group.
    """
    to_near, to_far = ((group - anchor).square().sum(1).mean() for group in (near, far))
    spread = sum((group[:, None] - group).square().sum(2).max() for group in (near, far))
    return ((to_near + margin) / (to_far + 1e-6)).log() + spread_weight * spread


def utilities(embeddings: Tensor, sizes: Tensor, size_weight: float) -> Tensor:
    """High for a candidate [n, D] whose cluster is large [n] and far from the other candidates."""
    size, isolation = sizes.log1p(), torch.cdist(embeddings, embeddings).square().sum(1).log1p()
    return size_weight * size / size.max() + (1 - size_weight) * isolation / isolation.max().clamp_min(1e-6)


class ShapeNet(Network):
    """A dilated causal CNN embeds subsequences of any length and variable in one space, for k-means."""

    Settings = ShapeNetSettings
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "series": SERIES | {"epochs": 1, "lr": 1e-3},
        "congestion": CONGESTION
        | {"epochs": 1, "min_steps": 100, "epoch_samples": 25_600, "lr": 1e-3, "lengths": (1.0,), "shapelets": 100},
    }
    shapelets: Tensor
    origins: Tensor

    def __init__(self, shape: Shape, settings: ShapeNetSettings) -> None:
        super().__init__(shape, settings)
        self.lengths, width = lengths_of(settings.lengths, shape.inputs["values"][1]), settings.width
        blocks = (CausalBlock(width, 2**level) for level in range(settings.depth))
        self.causal = nn.Sequential(nn.Conv1d(1, width, 1), *blocks)
        self.project = nn.Linear(width, width, bias=False)
        # The shapelets [S, longest], padded with zeros, and the variable and length [S, 2] of each.
        self.register_buffer("shapelets", torch.zeros(settings.shapelets, self.lengths[-1]))
        self.register_buffer("origins", torch.tensor([0, self.lengths[0]]).repeat(settings.shapelets, 1))
        self.svm = LinearSVM(settings.shapelets, shape)

    def embed(self, subsequences: Tensor) -> Tensor:
        """[n, l] to [n, D], for any l."""
        return self.project(self.causal(subsequences[:, None]).amax(2))

    def loss(self, batch: Batch, labels: Tensor) -> Tensor:
        """Split random subsequences of each length into two clusters, and take each as the positive one."""
        terms = []
        for length in self.lengths:
            pool, _ = draw_subsequences(batch["values"], length, TRIPLET_POOL)
            nearest = torch.cdist(k_means(pool, 2), pool).topk(TRIPLET_SIZE + 1, largest=False).indices
            groups = self.embed(pool[nearest.flatten()]).chunk(2)
            terms += [
                cluster_triplet_loss(own[0], own[1:], other, self.settings.margin, self.settings.spread_weight)
                for own, other in (groups, groups[::-1])
            ]
        return torch.stack(terms).mean()

    def choose_shapelets(self, values: Tensor) -> None:
        """Cluster embedded subsequences of [B, C, L], and keep those at the most useful clusters' centres."""
        clusters = 2 * len(self.shapelets)
        drawn = [draw_subsequences(values, size, CANDIDATES_PER_CLUSTER * clusters) for size in self.lengths]
        embeddings = torch.cat([self.embed(part) for part, _ in drawn])
        distances = torch.cdist(k_means(embeddings, clusters), embeddings)
        central, sizes = distances.argmin(1), distances.argmin(0).bincount(minlength=clusters)
        best = utilities(embeddings[central], sizes, self.settings.size_weight).topk(len(self.shapelets))
        for row, candidate in enumerate(central[best.indices].tolist()):
            bank, number = divmod(candidate, CANDIDATES_PER_CLUSTER * clusters)
            (subsequences, variables), length = drawn[bank], self.lengths[bank]
            self.shapelets[row, :length] = subsequences[number]
            self.origins[row] = torch.tensor([int(variables[number]), length])

    def transform(self, values: Tensor) -> Tensor:
        """[B, C, L] to [B, S]: each shapelet's least root-mean-square distance to its own variable."""
        distances = values.new_empty(len(values), len(self.shapelets))
        for origin in self.origins.unique(dim=0):
            rows, (variable, length) = (self.origins == origin).all(1), origin.tolist()
            squares = sliding_distances(values[:, variable, None], self.shapelets[None, rows, :length])
            distances[:, rows] = squares[:, 0].amin(2)
        # The root is steep at 0, where it would magnify rounding errors.
        return (distances.clamp_min(0) + 1e-4).sqrt()

    @torch.no_grad()
    def after_training(self, draw: Draw, draw_validation: Draw | None) -> None:
        batch, labels = draw(self.settings.svm_samples)
        self.choose_shapelets(batch["values"])
        distances = [self.transform(part) for part in batch["values"].split(self.settings.predict_batch)]
        self.svm.fit(torch.cat(distances), labels, self.settings.svm_c)

    def forward(self, batch: Batch) -> Tensor:
        return self.svm(self.transform(batch["values"]))
