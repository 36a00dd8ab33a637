"""How much each member counts, from validation data. M members, N samples, H horizons, K classes, Q quantiles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from roadstate.models.predictor import LEVELS, Forecast
from roadstate.records import Array
from roadstate.training.calibration import Calibration

PULL = 0.05
"""Shares move from equal only for a gain in the loss: by the whole distance for about this share of it."""
PULL_SAMPLES = 20
"""And so many samples' worth more, which decides only when samples are few."""


def weighted_mean(answers: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """[M, ..., last] -> [..., last], over the members that have an answer. `shares` broadcast to [M, ...]."""
    answered = ~np.isnan(answers).any(axis=-1, keepdims=True)
    weights = answered * np.maximum(shares[..., None], 1e-6).astype(np.float32)
    total = weights.sum(axis=0)
    return (np.nan_to_num(answers) * weights).sum(axis=0) / np.where(total > 0, total, np.float32(np.nan))


def _best_shares(answers: np.ndarray, loss: Callable[[np.ndarray], float]) -> np.ndarray:
    """[M] that sum to 1, for answers [M, N, last]."""
    count, samples = answers.shape[:2]
    equal = np.full(count, 1 / count)
    if not samples:
        return equal
    answers = answers.astype(np.float64)
    at_equal = max(loss(weighted_mean(answers, equal[:, None])), 1e-9)
    pull = PULL + PULL_SAMPLES / samples

    def cost(shares: np.ndarray) -> float:
        return loss(weighted_mean(answers, shares[:, None])) / at_equal + pull * ((shares - equal) ** 2).sum()

    whole = {"type": "eq", "fun": lambda shares: shares.sum() - 1}
    return minimize(cost, equal, method="SLSQP", bounds=[(0, 1)] * count, constraints=whole, options={"eps": 1e-3}).x


def _class_shares(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """By log loss, for logits [M, N, K]."""
    scored = (labels >= 0) & ~np.isnan(logits).any(axis=-1).all(axis=0)
    truth = labels[scored, None].astype(np.int64)
    return _best_shares(logits[:, scored], lambda mixed: -np.take_along_axis(log_softmax(mixed, 1), truth, 1).mean())


def pinball(quantiles: np.ndarray, targets: np.ndarray) -> float:
    """The mean loss of quantiles [N, Q] for targets [N]."""
    error = targets[:, None] - quantiles
    return float(np.maximum(np.array(LEVELS) * error, (np.array(LEVELS) - 1) * error).mean())


def _value_shares(quantiles: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """By pinball loss, for quantiles [M, N, Q]."""
    scored = ~np.isnan(targets) & ~np.isnan(quantiles).any(axis=-1).all(axis=0)
    return _best_shares(quantiles[:, scored], lambda mixed: pinball(mixed, targets[scored]))


def _stacked_quantiles(forecasts: Sequence[Forecast]) -> np.ndarray | None:
    """[M, N, H, Q], NaN for a member that has none. None if no member has any."""
    given = [forecast.quantiles for forecast in forecasts if forecast.quantiles is not None]
    if not given:
        return None
    absent = np.full_like(given[0], np.nan)
    return np.stack([absent if forecast.quantiles is None else forecast.quantiles for forecast in forecasts])


@dataclass(frozen=True, kw_only=True)
class Weights:
    """The ensemble's logits are a weighted mean of the members', each at its own temperature. So are its quantiles."""

    scales: Array
    """[M, H]: one over each member's temperature."""
    class_shares: Array
    """[M, H]"""
    value_shares: Array
    """[M, H]"""

    @classmethod
    def equal(cls, members: int, horizons: int) -> Self:
        """For a fit with no validation data."""
        shares = np.full((members, horizons), 1 / members, np.float32)
        return cls(scales=np.ones_like(shares), class_shares=shares, value_shares=shares.copy())

    @classmethod
    def fit(cls, forecasts: Sequence[Forecast], labels: np.ndarray, targets: np.ndarray | None) -> Self:
        """From the members' answers for validation samples, their labels [N, H] and their values [N, H]."""
        weights = cls.equal(len(forecasts), labels.shape[1])
        for member, forecast in enumerate(forecasts):
            answered = np.where(np.isnan(forecast.logits).any(axis=-1), -1, labels)
            weights.scales[member] = Calibration.fit(forecast.logits, answered, None).scale[:, 0]
        logits = weights._tempered(forecasts)
        quantiles = _stacked_quantiles(forecasts)
        for column in range(labels.shape[1]):
            weights.class_shares[:, column] = _class_shares(logits[:, :, column], labels[:, column])
            if quantiles is not None and targets is not None:
                weights.value_shares[:, column] = _value_shares(quantiles[:, :, column], targets[:, column])
        return weights

    def _tempered(self, forecasts: Sequence[Forecast]) -> np.ndarray:
        """[M, N, H, K]"""
        return np.stack([forecast.logits for forecast in forecasts]) * self.scales[:, None, :, None]

    def combine(self, forecasts: Sequence[Forecast]) -> Forecast:
        """The members' answers as one."""
        logits = weighted_mean(self._tempered(forecasts), self.class_shares[:, None])
        quantiles = _stacked_quantiles(forecasts)
        if quantiles is None:
            return Forecast(logits)
        return Forecast(logits, weighted_mean(quantiles, self.value_shares[:, None]))
