"""Quantiles of a change, from a small network and boosted trees. N samples, A horizons, F features, Q quantiles."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from roadstate.models.predictor import LEVELS
from roadstate.models.trees.forest import Forest, ForestSettings
from roadstate.records import Files
from roadstate.training.device import device, load_weights, weights_bytes
from roadstate.training.loop import Descent, descend
from roadstate.training.samplers import DescentSettings, epoch_batches, rate_factor

TRAINING = DescentSettings.parse({"epochs": 6, "batch_size": 512, "lr": 5e-3, "weight_decay": 0.1, "min_steps": 200})
WIDTH = 128
FORESTS = ForestSettings.parse({"lr": 0.12, "rounds": 250, "leaf_samples": 100, "tree_feature_share": 0.3, "bins": 63})
HUBER = {"objective": "huber", "alpha": 0.7}
WEIGHTS = "weights.safetensors"
FOREST_FILE = "forest-{}.txt"


class ChangeNetwork(nn.Module):
    """An MLP beside a linear path, which carries on where the inputs leave the range of training."""

    def __init__(self, features: int, horizons: int) -> None:
        super().__init__()
        self.linear = nn.Linear(features, horizons)
        self.mlp = nn.Sequential(
            nn.Linear(features, WIDTH),
            nn.GELU(),
            nn.Dropout(0.1),
            nn.Linear(WIDTH, WIDTH),
            nn.GELU(),
            nn.Linear(WIDTH, horizons * len(LEVELS)),
        )

    def forward(self, features: Tensor) -> Tensor:
        """[B, F] -> [B, A, Q], in rising order."""
        below, middle, above = self.mlp(features).unflatten(1, (-1, len(LEVELS))).unbind(dim=-1)
        median = middle + self.linear(features)
        return torch.stack([median - nn.functional.softplus(below), median, median + nn.functional.softplus(above)], -1)


def _pinball(quantiles: Tensor, changes: Tensor) -> Tensor:
    known = ~changes.isnan()
    error = changes[known][:, None] - quantiles[known]
    levels = error.new_tensor(LEVELS)
    return torch.maximum(levels * error, (levels - 1) * error).sum() / max(len(error), 1)


def _train(features: np.ndarray, changes: np.ndarray, seed: int) -> ChangeNetwork:
    inputs = torch.as_tensor(features, device=device())
    targets = torch.as_tensor(changes, device=device())
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = ChangeNetwork(features.shape[1], changes.shape[1]).to(device())
        descent = Descent(
            module=network,
            optimizer=torch.optim.AdamW(network.parameters(), TRAINING.lr, weight_decay=TRAINING.weight_decay),
            epochs=TRAINING.epochs,
            batches=partial(epoch_batches, len(features), TRAINING),
            loss=lambda rows: _pinball(network(inputs[rows]), targets[rows]),
            rate=partial(rate_factor, TRAINING),
        )
        descend(descent, seed)
    return network.eval()


def widening(quantiles: np.ndarray, truth: np.ndarray) -> float:
    """The factor on the interval around the median, of quantiles [N, Q], at which it holds its share of `truth`."""
    low, median, high = quantiles.T
    reach = np.where(truth > median, high - median, median - low)
    return float(np.quantile(np.abs(truth - median) / np.maximum(reach, 1e-6), LEVELS[-1] - LEVELS[0]))


@dataclass(frozen=True)
class ChangeModel:
    """The median is the mean of the network's and the trees'. The interval around it is the network's."""

    network: ChangeNetwork
    forests: tuple[Forest, ...]
    """One for each horizon."""

    @classmethod
    def fit(cls, features: np.ndarray, changes: np.ndarray, seed: int) -> Self:
        """From features [N, F] and changes [N, A], which are NaN where unknown."""
        forests = []
        for change in changes.T:
            known = ~np.isnan(change)
            forests.append(Forest.fit_matrix(features[known], change[known], HUBER, FORESTS, seed))
        return cls(_train(features, changes, seed), tuple(forests))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """[N, F] -> [N, A, Q]"""
        with torch.no_grad():
            parts = torch.as_tensor(features, device=device()).split(8192)
            quantiles = torch.cat([self.network(part) for part in parts]).cpu().numpy()
        for column, forest in enumerate(self.forests):
            quantiles[:, column] += (forest(features) - quantiles[:, column, 1:2]) / 2
        return quantiles

    def files(self) -> Files:
        """For the model folder."""
        forests = {FOREST_FILE.format(column): forest.text.encode() for column, forest in enumerate(self.forests)}
        return forests | {WEIGHTS: weights_bytes(self.network)}

    @classmethod
    def from_files(cls, files: Files, features: int, horizons: int) -> Self:
        """The reverse of `files`."""
        with torch.random.fork_rng():
            network = ChangeNetwork(features, horizons)
        load_weights(network, files[WEIGHTS])
        return cls(network, tuple(Forest.from_bytes(files[FOREST_FILE.format(column)]) for column in range(horizons)))
