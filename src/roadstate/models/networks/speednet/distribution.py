"""From the network's quantiles to everything that is reported, so that no two figures disagree."""

from itertools import pairwise

import numpy as np

from roadstate.models.networks.speednet.network import LEVELS, MEDIAN

LOWER = 2
UPPER = 10
"""The places in LEVELS of the ends of the 80% interval."""
LEAST_GAP_MPH = 0.01
_LOGITS = np.log(LEVELS / (1 - LEVELS))
_SUREST = 12
"""In logits. No class is given less than about one chance in 160,000."""


def put_in_order(quantiles: np.ndarray) -> np.ndarray:
    """Make [LEVELS, ...] rise, in place, working outwards from the median."""
    for level in range(MEDIAN + 1, len(LEVELS)):
        np.maximum(quantiles[level], quantiles[level - 1] + LEAST_GAP_MPH, out=quantiles[level])
    for level in reversed(range(MEDIAN)):
        np.minimum(quantiles[level], quantiles[level + 1] - LEAST_GAP_MPH, out=quantiles[level])
    return quantiles


def widen(quantiles: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Stretch [LEVELS, H, n, S] about the median, in place, by `widths` [H]."""
    median = quantiles[MEDIAN].copy()
    quantiles -= median
    quantiles *= widths[:, None, None]
    quantiles += median
    return quantiles


def hold_below(quantiles: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """Lower the median of [LEVELS, ...] to `speed` where it is above, and the quantiles under it in proportion."""
    lower = quantiles[: MEDIAN + 1] * (speed / np.maximum(quantiles[MEDIAN], speed))
    return np.concatenate([lower, quantiles[MEDIAN + 1 :]])


def chance_below(quantiles: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """The distribution function. Its logit is linear between quantiles, and goes on so past the outer ones."""
    logit = np.full(quantiles.shape[1:], _LOGITS[0], np.float32)
    for level, (lower, upper) in enumerate(pairwise(quantiles)):
        share = (speed - lower) / (upper - lower)
        least = -np.inf if level == 0 else 0
        most = np.inf if level == len(LEVELS) - 2 else 1
        logit += share.clip(least, most, out=share) * (_LOGITS[level + 1] - _LOGITS[level])
    return 1 / (1 + np.exp(-logit.clip(-_SUREST, _SUREST)))


def class_logits(quantiles: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """[3, ...]: log chances of `low`, `moderate` and `high`. `bounds` [2, ...] are those of `high` and `low`."""
    jammed = chance_below(quantiles, bounds[0])
    slowed = chance_below(quantiles, bounds[1])
    return np.log(np.maximum([1 - slowed, slowed - jammed, jammed], np.float32(np.exp(-_SUREST))))
