"""From logits to probabilities, labels and warnings. All of it is fitted on validation data, by horizon."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from roadstate.records import Array
from roadstate.tasks.scores import confusion, measures

FALSE_ALARM_RATES = np.concatenate([[0], np.geomspace(1e-4, 1, 201)])
ENOUGH = 30
"""A class with fewer validation samples gets no bias or weight from them."""
TRUSTED = 200
"""With so many validation samples, a class's weight lies halfway between the usual one and the fitted one."""
PULL = 4.0
"""How strongly the scale and the biases are held to no change, in nats. It decides only when samples are few."""


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the last axis. That is short, so going class by class is several times faster than reducing along it."""
    shares = np.exp(logits - reduce(np.maximum, np.moveaxis(logits, -1, 0))[..., None])
    shares /= reduce(np.add, np.moveaxis(shares, -1, 0))[..., None]
    return shares


def _fit_scale(logits: np.ndarray, labels: np.ndarray, free: np.ndarray) -> tuple[float, np.ndarray]:
    """Temperature scaling, with a bias for the classes in `free`."""
    from scipy.optimize import minimize

    logits, rows = logits.astype(np.float64), np.arange(len(labels))

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = logits * np.exp(point[0])
        error = softmax(scaled + point[1:] * free)
        value = -np.log(error[rows, labels] + 1e-12).sum() + PULL * (point**2).sum()
        error[rows, labels] -= 1
        slope = np.concatenate([[(error * scaled).sum()], error.sum(axis=0) * free]) + 2 * PULL * point
        return value / len(labels), slope / len(labels)

    point = minimize(loss, np.zeros(1 + len(free)), jac=True, method="L-BFGS-B").x
    return float(np.exp(point[0])), point[1:] * free


def _fit_weights(probabilities: np.ndarray, labels: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Class weights for the highest macro-F1, one class at a time, on a curve smoothed against chance."""
    classes, factors = len(free), np.exp(np.linspace(-2, 2, 41))
    weights = np.ones(classes)
    likeliest = probabilities.argmax(axis=1)
    for code in [code for code in range(1, classes) if free[code]] * 2:
        rivals = probabilities * weights
        rivals[:, code] = -1
        rival, best = rivals.argmax(axis=1), rivals.max(axis=1)
        chosen = (np.where(probabilities[:, code] * factor > best, code, rival) for factor in factors)
        counts = [confusion(labels, np.maximum(one, likeliest), classes) for one in chosen]
        curve = np.convolve(np.pad(measures(np.stack(counts))["macro_f1"], 2, "edge"), [1, 2, 3, 2, 1], "valid")
        weights[code] = factors[np.argmax(curve - 1e-6 * np.abs(np.log(factors)))]
    return weights


def _usual_weights(counts: np.ndarray) -> np.ndarray:
    """What suits macro-F1 where validation data is too short to tell: a rarer class weighs more, within bounds."""
    return np.clip((counts[0] + 1) / (counts + 1), 1 / 25, 25) ** 0.4


def _trusted_weights(probabilities: np.ndarray, labels: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Between the `usual` weights and the fitted ones, nearer to the latter the more samples a class has."""
    sizes = np.bincount(labels, minlength=len(usual))
    free = sizes >= ENOUGH
    evidence = np.minimum(sizes, sizes[0]) * free
    trust = evidence / (evidence + TRUSTED)
    return _fit_weights(probabilities, labels, free) ** trust * usual ** (1 - trust)


def onset_risk(probabilities: np.ndarray) -> np.ndarray:
    """The chance of any class but the first, which is the clear road."""
    return np.minimum(reduce(np.add, np.moveaxis(probabilities[..., 1:], -1, 0)), 1)


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """p = softmax(scale × logits + bias). The label has the highest weight × p, unless a worse class is likeliest.

    Only classes that run from mild to severe get weights. For any others the label is the likeliest.
    """

    scale: Array
    """[H, 1]"""
    bias: Array
    """[H, K]"""
    weights: Array
    """[H, K]"""
    alarm_levels: Array
    """[H, rates]: the onset risk that sites which stay clear exceed at each of FALSE_ALARM_RATES."""

    @classmethod
    def plain(cls, horizons: int, classes: int) -> Self:
        """The softmax, the likeliest class and no warnings."""
        return cls(
            scale=np.ones((horizons, 1), np.float32),
            bias=np.zeros((horizons, classes), np.float32),
            weights=np.ones((horizons, classes), np.float32),
            alarm_levels=np.ones((horizons, len(FALSE_ALARM_RATES)), np.float32),
        )

    @classmethod
    def fit(cls, logits: np.ndarray, labels: np.ndarray, counts: np.ndarray | None) -> Self:
        """From logits [N, H, K], labels [N, H] and the training classes [H, K]. Without those, only the temperature."""
        fitted = cls.plain(*logits.shape[1:])
        for horizon, column in enumerate(labels.T):
            part, truth = logits[column >= 0, horizon], column[column >= 0]
            if not len(truth):
                continue
            sizes = np.bincount(truth, minlength=part.shape[1])
            free = (sizes >= ENOUGH) & (counts is not None)
            fitted.scale[horizon], fitted.bias[horizon] = _fit_scale(part, truth, free)
            if counts is not None:
                probabilities = softmax(part * fitted.scale[horizon] + fitted.bias[horizon])
                fitted.weights[horizon] = _trusted_weights(probabilities, truth, _usual_weights(counts[horizon]))
        return fitted

    @classmethod
    def weighing(cls, horizons: int, weights: Sequence[float]) -> Self:
        """`plain`, with these class weights at every horizon."""
        plain = cls.plain(horizons, len(weights))
        return replace(plain, weights=plain.weights * np.array(weights, np.float32))

    def with_alarms(self, probabilities: np.ndarray, labels: np.ndarray, current: np.ndarray) -> Self:
        """Set the alarm levels from the samples that are clear at t and stay so."""
        levels = self.alarm_levels.copy()
        for horizon, column in enumerate(labels.T):
            risks = onset_risk(probabilities[(current == 0) & (column == 0), horizon])
            if len(risks):
                levels[horizon] = np.quantile(risks, 1 - FALSE_ALARM_RATES, method="higher")
        return replace(self, alarm_levels=levels)

    def apply(self, logits: np.ndarray) -> np.ndarray:
        """The calibrated logits, [N, H, K] as those given."""
        return logits * self.scale + self.bias

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """[N, H, K] -> [N, H]"""
        weighed = (probabilities * self.weights).argmax(axis=-1)
        return np.maximum(weighed, probabilities.argmax(axis=-1)).astype(np.int16)

    def warns(self, probabilities: np.ndarray, false_alarm_rate: float) -> np.ndarray:
        """[N, H, K] -> [N, H] bool: whether a site that is clear now gets a warning."""
        levels = [np.interp(false_alarm_rate, FALSE_ALARM_RATES, row) for row in self.alarm_levels]
        return onset_risk(probabilities) > np.array(levels, np.float32)
