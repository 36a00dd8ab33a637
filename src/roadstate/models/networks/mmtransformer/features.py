"""Section 3.1: the visual and auxiliary features of each step. B samples, T steps, d the width."""

import warnings

import torch
from torch import Tensor, nn

from roadstate.models.networks.mmtransformer.settings import MMTransformerSettings


def fill_missing_steps(steps: Tensor, seen: Tensor) -> Tensor:
    """[B, T, E]: a step that is not `seen` [B, T] takes the mean of the others (section 4.1), else 0."""
    weights = seen.to(steps.dtype)
    mean = (weights / weights.sum(dim=1, keepdim=True).clamp(min=1))[:, None] @ steps
    return torch.where(seen[..., None], steps, mean)


class MLP(nn.Module):
    """The paper's has three layers (section 4.2). `dropout` follows the first."""

    def __init__(self, inputs: int, outputs: int, settings: MMTransformerSettings, dropout: float = 0.0) -> None:
        super().__init__()
        with warnings.catch_warnings(action="ignore"):  # A table may have no fields, and so the layer no weights.
            self.first = nn.Linear(inputs, settings.hidden)
        self.rest = nn.Sequential(nn.ReLU(), nn.Dropout(dropout))
        for _ in range(settings.layers - 2):
            self.rest.extend([nn.Linear(settings.hidden, settings.hidden), nn.ReLU()])
        self.rest.append(nn.Linear(settings.hidden, outputs))

    def forward(self, inputs: Tensor, shift: Tensor | float = 0.0) -> Tensor:
        """`shift` is the first layer's sum over any further inputs."""
        return self.rest(self.first(inputs) + shift)


class StepFeatures(nn.Module):
    """x_t = f(input_t) for each step: Eq. 1, where the input is E_vis(V_t)."""

    def __init__(self, inputs: int, settings: MMTransformerSettings) -> None:
        super().__init__()
        self.mlp = MLP(inputs, settings.width, settings, settings.hidden_dropout)
        self.positions = None
        if settings.positions:
            self.positions = nn.Parameter(0.1 * torch.randn(settings.window, settings.hidden))

    def forward(self, steps: Tensor, shift: Tensor | float = 0.0) -> Tensor:
        """[B, T, inputs] -> X [B, T, d]."""
        return self.mlp(steps, shift if self.positions is None else shift + self.positions)


class Location(nn.Module):
    """Eq. 2 for the soft label encoding of the site, without building the encoding."""

    def __init__(self, sites: int, settings: MMTransformerSettings) -> None:
        super().__init__()
        self.soft = settings.soft_label
        self.weight = nn.Parameter(0.02 * torch.randn(sites, settings.hidden))

    def forward(self, site: Tensor) -> Tensor:
        """[B] -> [B, hidden]. Site 0 is a new one, whose encoding is soft throughout."""
        own = nn.functional.embedding((site - 1).clamp(min=0), self.weight) * (site > 0)[:, None]
        return (1 - self.soft) * own + self.soft * self.weight.sum(dim=0)


class AuxiliaryFeatures(nn.Module):
    """Section 3.1.2: an MLP over a step's fields, the location and any context.

    The last two are the same at every step, so their part of the first layer is worked out once.
    """

    def __init__(self, fields: int, context: int, sites: int, settings: MMTransformerSettings) -> None:
        super().__init__()
        self.steps = StepFeatures(fields, settings)
        self.location = Location(sites, settings)
        self.context = nn.Linear(context, settings.hidden, bias=False) if context else None

    def forward(self, fields: Tensor, context: Tensor, site: Tensor) -> Tensor:
        """[B, T, fields], [B, context], [B] -> X_aux [B, T, d]."""
        shift = self.location(site)
        if self.context is not None:
            shift = shift + self.context(context)
        return self.steps(fields, shift[:, None])
