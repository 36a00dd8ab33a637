"""Our addition for few cases: kernel ridge regression on the context, solved in closed form."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.models.networks.layers.fitted_buffers import register_fitted

RIDGE = 0.02
CENTRES = 384
"""The most training cases that a prediction is compared with."""
CACHED = 2**18
"""So many numbers stay in a processor's cache."""


def relevance(features: Tensor, targets: Tensor) -> Tensor:
    """[F]: ω², the share of each feature's variance that the class explains, for one-hot targets [N, K]."""
    sizes = targets.sum(dim=0)
    classes, centred = (sizes > 0).sum(), features - features.mean(dim=0)
    total = centred.square().sum(dim=0)
    between = ((targets.T @ centred).square() / sizes.clamp_min(1)[:, None]).sum(dim=0)
    noise = (total - between) / (len(features) - classes).clamp_min(1)
    return ((between - (classes - 1) * noise) / (total + noise + 1e-9)).clamp_min(1e-3)


def manhattan(rows: Tensor, others: Tensor) -> Tensor:
    """[B, F], [N, F] -> [B, N]: Σ |x − y|, as 2 Σ max(x, y) − Σ x − Σ y, in a third of `torch.cdist`'s time."""
    columns = others.T.contiguous()
    parts = rows[..., None].split(max(CACHED // max(columns.numel(), 1), 1))
    larger = torch.cat([torch.maximum(part, columns).sum(dim=1) for part in parts])
    return 2 * larger - rows.sum(dim=1, keepdim=True) - columns.sum(dim=0)


class KernelHead(nn.Module):
    """k(x, y) = exp(−Σ w |x − y|) over the more relevant half of the features. It adds nothing until fitted."""

    chosen: Tensor
    weights: Tensor
    cases: Tensor
    coefficients: Tensor

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        kept = (features + 1) // 2
        self.register_buffer("chosen", torch.arange(kept))
        self.register_buffer("weights", torch.ones(kept))
        register_fitted(self, cases=torch.zeros(0, kept), coefficients=torch.zeros(0, classes))

    def fit(self, features: Tensor, labels: Tensor) -> None:
        """From the training cases' context [N, F] and labels [N]. Their median distance is set to 1.

        Past CENTRES cases, those with the largest coefficients are kept, and fitted again to all the labels.
        """
        targets = F.one_hot(labels, self.coefficients.shape[1]).float()
        weights, self.chosen = relevance(features, targets).topk(len(self.chosen))
        cases = features[:, self.chosen] * weights
        distances = torch.cdist(cases, cases, p=1)
        scale = distances[distances > 0].median().nan_to_num(1.0)
        kernel, wanted = (-distances / scale).double().exp(), targets.double() - 1 / targets.shape[1]
        identity = torch.eye(len(labels), device=labels.device)
        coefficients = torch.linalg.solve(kernel + RIDGE * identity, wanted)
        if len(cases) > CENTRES:
            centres = coefficients.norm(dim=1).topk(CENTRES).indices
            cases, kernel = cases[centres], kernel[:, centres]
            # The last term keeps the system solvable where cases repeat.
            system = kernel.T @ kernel + RIDGE * kernel[centres] + 1e-6 * identity[:CENTRES, :CENTRES]
            coefficients = torch.linalg.solve(system, kernel.T @ wanted)
        self.weights, self.cases, self.coefficients = weights / scale, cases / scale, coefficients.float().contiguous()

    def forward(self, features: Tensor) -> Tensor:
        """[B, F] -> scores [B, K], about 1 higher for the right class than for another."""
        return (-manhattan(features[:, self.chosen] * self.weights, self.cases)).exp() @ self.coefficients
