"""SVP-T (Zuo et al., AAAI 2023): a transformer whose N tokens are shapes, placed by variable and time."""

import math
from collections.abc import Iterable
from typing import Any, ClassVar, cast

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.models.network import Batch, Draw, Network, Shape
from roadstate.models.networks.baselines.budget import CONGESTION, SERIES
from roadstate.models.networks.layers.encoder import BatchNormEncoder, EncoderSettings
from roadstate.models.networks.layers.head import FlatHead
from roadstate.models.networks.layers.subsequences import (
    Shares,
    draw_subsequences,
    k_means,
    lengths_of,
    sliding_distances,
)

CLUSTERED_SAMPLES = 2000
CANDIDATES_PER_CENTRE = 100


class SVPTSettings(EncoderSettings):
    """The shapes, and the attention between them."""

    lengths: Shares = (0.1, 0.2, 0.3)
    shapes: PositiveInt = 24
    """The most for each variable and length."""
    tokens: PositiveInt = 900
    """The most shapes in all, except that every variable keeps one."""
    overlap_gain: float = Field(default=1.5, ge=1)
    """The factor on the attention between the longest shapes of two variables, when they coincide."""


class ShapeBank(nn.Module):
    """The k-means centres [V, S, l] of one length, for V of the variables."""

    centres: Tensor
    variables: Tensor

    def __init__(self, variables: range, count: int, length: int) -> None:
        super().__init__()
        self.length = length
        self.register_buffer("variables", torch.tensor(variables), persistent=False)
        self.register_buffer("centres", torch.zeros(len(variables), count, length))

    def fit(self, values: Tensor) -> None:
        """Cluster each variable's subsequences, from training data [B, C, L]."""
        for centres, variable in zip(self.centres, self.variables.tolist(), strict=True):
            points, _ = draw_subsequences(values[:, variable, None], self.length, CANDIDATES_PER_CENTRE * len(centres))
            centres.copy_(k_means(points, len(centres)))

    def forward(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Each sample's subsequence nearest to each centre [B, VS, l], and its place [B, VS, 3].

        A place is the variable, the first step, and the step after the last.
        """
        values = values[:, self.variables]
        starts = sliding_distances(values, self.centres).argmin(3)
        shapes = values.unfold(2, self.length, 1).take_along_dim(starts[..., None], 2)
        places = torch.stack([self.variables[:, None].expand_as(starts), starts, starts + self.length], 3)
        return shapes.flatten(1, 2), places.flatten(1, 2).to(values.dtype)


def overlaps(places: Tensor) -> Tensor:
    """[B, N, 3] to [B, N, N]: the steps that two shapes share, if they are of different variables."""
    variable, start, end = places[..., None].unbind(2)
    shared = torch.minimum(end, end.mT) - torch.maximum(start, start.mT)
    return shared.clamp_min(0) * (variable != variable.mT)


class SVPT(Network):
    """Shapes and their places make the tokens, and shapes that overlap in time attend more to each other."""

    Settings = SVPTSettings
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "series": SERIES | {"layers": 1, "heads": 2, "feed_forward": 64, "dropout": 0.2, "lr": 5e-3, "epochs": 40},
        "congestion": CONGESTION
        | {
            "lengths": (0.25, 0.5, 1.0),
            "shapes": 4,
            "layers": 1,
            "width": 16,
            "heads": 2,
            "feed_forward": 32,
            "dropout": 0.0,
        },
    }

    def __init__(self, shape: Shape, settings: SVPTSettings) -> None:
        super().__init__(shape, settings)
        channels, steps = shape.inputs["values"]
        lengths = lengths_of(settings.lengths, steps)
        count = min(settings.shapes, settings.tokens // (channels * len(lengths)))
        # With too many variables for a shape of each length, they take the lengths in turn.
        banks = [
            ShapeBank(range(channels), min(count, steps - length + 1), length)
            if count
            else ShapeBank(range(turn, channels, len(lengths)), 1, length)
            for turn, length in enumerate(lengths)
            if count or turn < channels
        ]
        self.banks, self.longest = nn.ModuleList(banks), lengths[-1]
        self.embed_shape = nn.Linear(self.longest, settings.width)
        self.embed_place = nn.Linear(3, settings.width, bias=False)
        self.encoder = BatchNormEncoder(settings)
        tokens = sum(bank.centres.shape[:2].numel() for bank in banks)
        self.head = FlatHead(tokens * settings.width, shape, settings.dropout)

    def before_training(self, draw: Draw) -> None:
        values = draw(CLUSTERED_SAMPLES)[0]["values"]
        for bank in cast(Iterable[ShapeBank], self.banks):
            bank.fit(values)

    def tokenise(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """[B, C, L] to shapes [B, N, longest], padded with zeros, and their places [B, N, 3]."""
        shapes, places = zip(*(bank(values) for bank in self.banks), strict=True)
        padded = [F.pad(part, (0, self.longest - part.shape[2])) for part in shapes]
        return torch.cat(padded, 1), torch.cat(places, 1)

    def forward(self, batch: Batch) -> Tensor:
        _, channels, steps = batch["values"].shape
        shapes, places = self.tokenise(batch["values"])
        centred = 4 * places / places.new_tensor([channels, steps, steps]) - 2
        gain = math.log(self.settings.overlap_gain) / self.longest
        bias = gain * overlaps(places) if channels > 1 else None
        return self.head(self.encoder(self.embed_shape(shapes) + self.embed_place(centred), bias))
