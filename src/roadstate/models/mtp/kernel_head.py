"""Our addition for few cases: kernel ridge regression on the context, solved in closed form."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.models.layers.fitted_buffers import register_fitted

RIDGE = 0.02


def relevance(features: Tensor, targets: Tensor) -> Tensor:
    """[F]: ω², the share of each feature's variance that the class explains, for one-hot targets [N, K]."""
    sizes = targets.sum(dim=0)
    classes, centred = (sizes > 0).sum(), features - features.mean(dim=0)
    total = centred.square().sum(dim=0)
    between = ((targets.T @ centred).square() / sizes.clamp_min(1)[:, None]).sum(dim=0)
    noise = (total - between) / (len(features) - classes).clamp_min(1)
    return ((between - (classes - 1) * noise) / (total + noise + 1e-9)).clamp_min(1e-3)


class KernelHead(nn.Module):
    """k(x, y) = exp(−Σ w |x − y|), with each feature weighted by its relevance. It adds nothing until fitted."""

    weights: Tensor
    cases: Tensor
    coefficients: Tensor

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("weights", torch.ones(features))
        register_fitted(self, cases=torch.zeros(0, features), coefficients=torch.zeros(0, classes))

    def fit(self, features: Tensor, labels: Tensor) -> None:
        """From the training cases' context [N, F] and labels [N]. Their median distance is set to 1."""
        targets = F.one_hot(labels, self.coefficients.shape[1]).float()
        weights = relevance(features, targets)
        distances = torch.cdist(features * weights, features * weights, p=1)
        scale = distances[distances > 0].median().nan_to_num(1.0)
        self.weights, self.cases = weights / scale, features * weights / scale
        kernel = (-distances / scale).double().exp() + RIDGE * torch.eye(len(labels), device=labels.device)
        self.coefficients = torch.linalg.solve(kernel, targets.double() - 1 / targets.shape[1]).float().contiguous()

    def forward(self, features: Tensor) -> Tensor:
        """[B, F] -> scores [B, K], about 1 higher for the right class than for another."""
        return (-torch.cdist(features * self.weights, self.cases, p=1)).exp() @ self.coefficients
