"""Distribution similarity fusion of M branches' features."""

import math
from itertools import combinations

import torch
from torch import Tensor, nn


def _entropy(probabilities: Tensor) -> Tensor:
    """In bits, over the first axis."""
    return -(probabilities * probabilities.clamp_min(1e-12).log()).sum(dim=0) / math.log(2)


def disagreement(logits: Tensor) -> Tensor:
    """Δ [B], from 0 to 1: the mean pairwise Jensen-Shannon divergence of posteriors, given as logits [M, B, H, K].

    It is per sample, so that a prediction does not depend on its batch-mates, and a mean over the horizons.
    """
    posteriors = logits.permute(3, 0, 2, 1).contiguous().softmax(dim=0)
    middles = torch.stack([(one + other) / 2 for one, other in combinations(posteriors.unbind(1), 2)], dim=1)
    return (_entropy(middles).mean(dim=0) - _entropy(posteriors).mean(dim=0)).mean(dim=0).clamp(0, 1)


class Fusion(nn.Module):
    """x̂ = (1 − Δ)(Kᵛxᵛ + Kᵍxᵍ + Kᵗxᵗ) + Δ(xᵛ + xᵍ + xᵗ), with each K a learned weight for every feature."""

    def __init__(self, branches: int, width: int, horizons: int, classes: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.full((branches, 1, width), 1 / branches))
        self.heads = nn.ModuleList(nn.Linear(width, horizons * classes) for _ in range(branches))
        self.answer = (horizons, classes)

    def forward(self, features: list[Tensor]) -> tuple[Tensor, Tensor]:
        """M × [B, width] -> x̂ [B, width] and each branch's own logits [M, B, H, K].

        The branches' heads only read the features, and learn from their own cross-entropy.
        """
        logits = torch.stack([head(x.detach()) for head, x in zip(self.heads, features, strict=True)])
        logits = logits.unflatten(-1, self.answer)
        weighted, plain = features[0] * self.weights[0], features[0]
        for weight, feature in zip(self.weights[1:], features[1:], strict=True):
            weighted, plain = torch.addcmul(weighted, weight, feature), plain + feature
        return torch.lerp(weighted, plain, disagreement(logits.detach())[:, None]), logits
