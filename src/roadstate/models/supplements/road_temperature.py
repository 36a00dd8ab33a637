"""The road's temperature with its 80% interval. N samples, H horizons, A those after 0, F features, Q quantiles.

A small network gives the quantiles of the change from now, in units of the site's recent swing.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from roadstate.data.types import TimeTable
from roadstate.features.blocks import longest_look_back, side_by_side
from roadstate.features.weather.temperature import swing, temperature_now
from roadstate.models.predictor import LEVELS, Forecast
from roadstate.models.supplements.base import Supplement, SupplementJob
from roadstate.records import Array, Files, read_record, record_files
from roadstate.tasks.sampling import at_most
from roadstate.tasks.surface.task import SurfaceTask
from roadstate.training.device import device, load_weights, weights_bytes
from roadstate.training.loop import Descent, descend
from roadstate.training.samplers import DescentSettings, epoch_batches, rate_factor

TRAINING = DescentSettings(epochs=6, batch_size=512, lr=5e-3, weight_decay=0.1, min_steps=300)
WIDTH = 128
MOST_SAMPLES, VALIDATION_SAMPLES, FEWEST_SAMPLES = 300_000, 50_000, 100
SHORT_RECORD_H = (2, 6, 24)
"""Stretches of so many hours are also learned as records by themselves, as a user's file may be."""
WEIGHTS = "weights.safetensors"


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


@dataclass(frozen=True)
class _Present:
    """What is known of N samples at t."""

    features: np.ndarray
    celsius: np.ndarray
    """[N], NaN where the site has no recent road temperature."""
    swing: np.ndarray

    @classmethod
    def of(cls, task: SurfaceTask, data: TimeTable, cells: np.ndarray) -> Self:
        record = task.road_record(data)
        features = side_by_side(task.temperature_blocks(), record, cells)
        return cls(features, temperature_now(record, "road").take(cells), swing(record).take(cells))

    def changes(self, targets: np.ndarray) -> np.ndarray:
        """[N, A] in swings, from the later temperatures [N, A]."""
        return (targets - self.celsius[:, None]) / self.swing[:, None]


def _examples(task: SurfaceTask, data: TimeTable, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features [N, F] and the changes [N, A] of the cells that have one. None lies past the data's end."""
    present = _Present.of(task, data, cells)
    targets = task.target_values(data, cells)
    assert targets is not None
    changes = present.changes(targets[:, task.ahead_columns])
    known = ~np.isnan(changes).all(axis=1)
    return present.features[known], changes[known]


def _short_records(task: SurfaceTask, data: TimeTable, count: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """About `count` examples from stretches that are cut off from their past, one for every second day."""
    random = np.random.default_rng(seed)
    stretches = min(int(data.grid.steps / task.steps_per_day / 2) + 1, 60)
    examples = []
    for number, start in enumerate(random.integers(data.grid.steps, size=stretches)):
        steps = task.schema.steps(60 * SHORT_RECORD_H[number % len(SHORT_RECORD_H)])
        stretch = data.during(slice(start, start + steps + max(task.horizon_steps)))
        cells = random.permutation(np.flatnonzero(stretch.present[:steps]))[: count // stretches]
        examples.append(_examples(task, stretch, cells))
    return examples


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


def _run(network: ChangeNetwork, features: np.ndarray) -> np.ndarray:
    with torch.no_grad():
        parts = torch.as_tensor(features, device=device()).split(8192)
        return torch.cat([network(part) for part in parts]).cpu().numpy()


def widening(quantiles: np.ndarray, truth: np.ndarray) -> float:
    """The factor on the interval around the median, of quantiles [N, Q], at which it holds its share of `truth`."""
    low, median, high = quantiles.T
    reach = np.where(truth > median, high - median, median - low)
    return float(np.quantile(np.abs(truth - median) / np.maximum(reach, 1e-6), LEVELS[-1] - LEVELS[0]))


@dataclass(frozen=True, kw_only=True)
class Adjustment:
    """What validation data settled."""

    features: int
    follows: Array
    """[A]: 1, or 0 where the median was worse than the present temperature, which then stands in its place."""
    widening: Array
    """[A]: the factor on the interval."""

    def apply(self, quantiles: np.ndarray) -> np.ndarray:
        """[N, A, Q] -> [N, A, Q]"""
        median = quantiles[..., 1:2]
        return self.follows[:, None] * median + self.widening[:, None] * (quantiles - median)


def _adjust(network: ChangeNetwork, features: np.ndarray, changes: np.ndarray) -> Adjustment:
    ones = np.ones(changes.shape[1], np.float32)
    adjustment = Adjustment(features=features.shape[1], follows=ones, widening=ones.copy())
    quantiles = _run(network, features)
    for column, truth in enumerate(changes.T):
        known = ~np.isnan(truth)
        if known.sum() >= FEWEST_SAMPLES:
            error = np.abs(truth - quantiles[:, column, 1])[known].mean()
            adjustment.follows[column] = error <= np.abs(truth[known]).mean()
            adjustment.widening[column] = widening(adjustment.apply(quantiles)[known, column], truth[known])
    return adjustment


@dataclass(frozen=True)
class RoadTemperature(Supplement):
    """At horizon 0 it is the reading."""

    network: ChangeNetwork
    adjustment: Adjustment

    @classmethod
    def fit(cls, job: SupplementJob) -> Self | None:
        task, split = job.prepared.task, job.prepared.split
        assert isinstance(task, SurfaceTask)
        if not task.road_field or not task.ahead_columns:
            return None
        training = task.training_span(job.prepared.data, split)
        cells = at_most(split.train, MOST_SAMPLES, job.seed).index
        examples = [_examples(task, training, cells), *_short_records(task, training, len(cells) // 5, job.seed)]
        features, changes = (np.concatenate(part) for part in zip(*examples, strict=True))
        del examples
        if len(features) < FEWEST_SAMPLES:
            return None
        network = _train(features, changes, job.seed)
        if job.first:
            return cls(network, job.first.adjustment)
        cells = at_most(split.validation, VALIDATION_SAMPLES, seed=0).index
        return cls(network, _adjust(network, *_examples(task, task.before_test(job.prepared.data, split), cells)))

    def apply(self, task: SurfaceTask, data: TimeTable, index: np.ndarray, forecast: Forecast) -> Forecast:
        present = _Present.of(task, data, index)
        changes = np.zeros((len(index), len(task.horizons), len(LEVELS)), np.float32)
        changes[:, task.ahead_columns] = self.adjustment.apply(_run(self.network, present.features))
        return replace(forecast, quantiles=present.celsius[:, None, None] + present.swing[:, None, None] * changes)

    def look_back(self, task: SurfaceTask) -> int:
        return longest_look_back(task.temperature_blocks())

    def files(self) -> Files:
        return {WEIGHTS: weights_bytes(self.network)} | record_files(self.adjustment, "adjustment")

    @classmethod
    def from_files(cls, files: Files) -> Self:
        adjustment = read_record(Adjustment, files, "adjustment")
        with torch.random.fork_rng():
            network = ChangeNetwork(adjustment.features, len(adjustment.follows))
        load_weights(network, files[WEIGHTS])
        return cls(network, adjustment)
