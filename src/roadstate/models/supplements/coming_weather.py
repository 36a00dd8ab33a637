"""Correct a model's answers by the coming weather. N samples, H horizons, K classes, F features, Q quantiles.

For each horizon, small forests learn what the model's risk and road temperature miss, given a weather forecast.
A sample that has no forecast is left exactly as the model answered it.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from roadstate.data.forecasts.channels import has_forecast
from roadstate.data.types import TimeTable
from roadstate.features.blocks import longest_look_back, side_by_side
from roadstate.models.predictor import Forecast
from roadstate.models.supplements.base import Supplement, SupplementJob
from roadstate.models.supplements.change_model import widening
from roadstate.models.supplements.practice import practice_features
from roadstate.models.trees.forest import Forest, ForestSettings
from roadstate.records import Array, Files, read_record, record_files
from roadstate.tasks.samples import Samples
from roadstate.tasks.sampling import at_most, undersample
from roadstate.tasks.surface.task import SurfaceTask

FORESTS = ForestSettings.parse(
    {"lr": 0.06, "rounds": 100, "leaves": 15, "leaf_samples": 100, "feature_share": 0.5, "l2": 50, "bins": 63}
)
PER_CLASS, VALIDATION_SAMPLES = 25_000, 50_000
FEWEST_SAMPLES = 100
MOST_GAIN = 2.5
"""A model knows its own training span too well, so the forests learn too small a correction there."""
GAIN_PULL = 2.0
"""How strongly the gain is held to 1, in nats. It decides only when samples are few."""
FOREST_FILE = "{}-{}.txt"


@dataclass(frozen=True, kw_only=True)
class Gains:
    """[H] each, from validation data."""

    risk: Array
    """The factor on the correction of the log odds."""
    temperature: Array
    """The factor on the correction of the median: 0 where it did not help."""
    narrowing: Array
    """The factor on the interval around it."""


@dataclass(frozen=True)
class _Practice:
    """Samples with the model's answers, and with forecasts to learn from."""

    labels: np.ndarray
    forecast: Forecast
    features: np.ndarray
    targets: np.ndarray | None

    @classmethod
    def of(cls, job: SupplementJob, task: SurfaceTask, data: TimeTable, samples: Samples) -> Self:
        forecast = job.forecast(data, samples.index)
        features = practice_features(task, data, samples.index, job.seed)
        return cls(samples.labels, forecast, features, task.target_values(data, samples.index))

    def risks(self, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features, the model's log odds of a slippery road, and whether it was one."""
        logits = self.forecast.logits[:, column]
        odds = logsumexp(logits[:, 1:], axis=1) - logits[:, 0]
        rows = (self.labels[:, column] >= 0) & np.isfinite(odds)
        return self.features[rows], odds[rows], self.labels[rows, column] > 0

    def temperatures(self, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features, the model's quantiles [N, Q], and the temperature that came."""
        assert self.forecast.quantiles is not None
        assert self.targets is not None
        quantiles = self.forecast.quantiles[:, column]
        rows = ~np.isnan(self.targets[:, column] + quantiles[:, 1])
        return _with_quantiles(self.features[rows], quantiles[rows]), quantiles[rows], self.targets[rows, column]


def _width(quantiles: np.ndarray) -> np.ndarray:
    return np.maximum(quantiles[:, -1] - quantiles[:, 0], 0.1)


def _with_quantiles(features: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Beside the features, the change that the model expects already. The first feature is the road's temperature."""
    return np.column_stack([features, quantiles[:, 1] - features[:, 0], _width(quantiles)])


def _fit_risk(practice: _Practice, column: int, seed: int, true_odds: float) -> Forest | None:
    """The samples hold more slippery roads than the record does, so the model's odds are raised to match."""
    features, odds, slippery = practice.risks(column)
    if min(slippery.sum(), (~slippery).sum()) < 1 or len(odds) < FEWEST_SAMPLES:
        return None
    offsets = odds + np.log(slippery.sum() / (~slippery).sum() / true_odds)
    return Forest.fit_matrix(features, slippery, {"objective": "binary"}, FORESTS, seed, offsets)


def _fit_temperature(practice: _Practice, column: int, seed: int) -> Forest | None:
    """It learns the median's error as a share of the interval, which holds in spring as in winter."""
    features, quantiles, truth = practice.temperatures(column)
    if len(truth) < FEWEST_SAMPLES:
        return None
    errors = (truth - quantiles[:, 1]) / _width(quantiles)
    return Forest.fit_matrix(features, errors, {"objective": "huber", "alpha": 0.5}, FORESTS, seed)


def _risk_gain(forest: Forest, practice: _Practice, column: int) -> float:
    features, odds, slippery = practice.risks(column)
    if not len(odds):
        return 1.0
    correction = forest(features)[:, 0]
    sign = np.where(slippery, -1, 1)

    def loss(gain: float) -> float:
        return np.logaddexp(0, sign * (odds + gain * correction)).sum() + GAIN_PULL * (gain - 1) ** 2

    return float(minimize_scalar(loss, bounds=(0, MOST_GAIN), method="bounded").x)


def _temperature_gains(forest: Forest, practice: _Practice, column: int) -> tuple[float, float]:
    features, quantiles, truth = practice.temperatures(column)
    if len(truth) < FEWEST_SAMPLES:
        return 1.0, 1.0
    corrected = quantiles + forest(features) * _width(quantiles)[:, None]
    if np.abs(truth - corrected[:, 1]).mean() > np.abs(truth - quantiles[:, 1]).mean():
        return 0.0, 1.0
    return 1.0, widening(corrected, truth)


@dataclass(frozen=True, kw_only=True)
class ComingWeather(Supplement):
    """The forests are by the horizon's column."""

    reads_forecast: ClassVar[bool] = True

    risk: dict[int, Forest]
    temperature: dict[int, Forest]
    gains: Gains

    @classmethod
    def fit(cls, job: SupplementJob) -> Self | None:
        task, split = job.prepared.task, job.prepared.split
        assert isinstance(task, SurfaceTask)
        if not task.ahead_columns or not task.roles.keys() & {"air", "dew", "precipitation"}:
            return None
        practice = _Practice.of(job, task, task.training_span(job.prepared.data, split), _training_samples(job, task))
        risk = {}
        temperature = {}
        for column in task.ahead_columns:
            counts = np.maximum(split.counts[column], 1)
            if forest := _fit_risk(practice, column, job.seed, counts[1:].sum() / counts[0]):
                risk[column] = forest
            if practice.forecast.quantiles is not None and (forest := _fit_temperature(practice, column, job.seed)):
                temperature[column] = forest
        del practice
        if job.first:
            return cls(risk=risk, temperature=temperature, gains=job.first.gains)
        ones = np.ones(len(task.horizons), np.float32)
        gains = Gains(risk=ones, temperature=ones.copy(), narrowing=ones.copy())
        samples = at_most(split.validation, VALIDATION_SAMPLES, seed=0)
        if len(samples):
            validation = _Practice.of(job, task, task.before_test(job.prepared.data, split), samples)
            for column, forest in risk.items():
                gains.risk[column] = _risk_gain(forest, validation, column)
            for column, forest in temperature.items():
                gains.temperature[column], gains.narrowing[column] = _temperature_gains(forest, validation, column)
        return cls(risk=risk, temperature=temperature, gains=gains)

    def apply(self, task: SurfaceTask, data: TimeTable, index: np.ndarray, forecast: Forecast) -> Forecast:
        rows = np.flatnonzero(has_forecast(data, index))
        if not len(rows):
            return forecast
        features = side_by_side(task.coming_blocks(), task.road_record(data), index[rows])
        logits = forecast.logits.copy()
        for column, forest in self.risk.items():
            logits[rows, column, 1:] += self.gains.risk[column] * forest(features)
        if forecast.quantiles is None:
            return replace(forecast, logits=logits)
        quantiles = forecast.quantiles.copy()
        for column, forest in self.temperature.items():
            before = quantiles[rows, column]
            shift = forest(_with_quantiles(features, before)) * _width(before)[:, None]
            median = before[:, 1:2]
            spread = self.gains.narrowing[column] * (before - median)
            quantiles[rows, column] = median + self.gains.temperature[column] * shift + spread
        return Forecast(logits, quantiles)

    def look_back(self, task: SurfaceTask) -> int:
        return longest_look_back(task.coming_blocks())

    def files(self) -> Files:
        files = record_files(self.gains, "gains")
        for kind, forests in (("risk", self.risk), ("temperature", self.temperature)):
            files |= {FOREST_FILE.format(kind, column): forest.text.encode() for column, forest in forests.items()}
        return files

    @classmethod
    def from_files(cls, files: Files) -> Self:
        gains = read_record(Gains, files, "gains")

        def forests(kind: str) -> dict[int, Forest]:
            names = {column: FOREST_FILE.format(kind, column) for column in range(len(gains.risk))}
            return {column: Forest.from_bytes(files[name]) for column, name in names.items() if name in files}

        return cls(risk=forests("risk"), temperature=forests("temperature"), gains=gains)


def _training_samples(job: SupplementJob, task: SurfaceTask) -> Samples:
    """As many clear as slippery roads at each horizon, drawn at random within each."""
    train = job.prepared.split.train
    labels = np.full_like(train.labels, -1)
    labels[:, task.ahead_columns] = train.labels[:, task.ahead_columns].clip(max=1)
    return undersample(Samples(train.index, labels), PER_CLASS, job.seed)
