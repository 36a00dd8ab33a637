"""The sites that are about to get worse. S sites, H rising horizons, K classes, W of the sites."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Worsening:
    """Each is [W]."""

    sites: np.ndarray
    column: np.ndarray
    """The first horizon at which the site is warned of, or is labelled worse than it is now."""
    code: np.ndarray
    """The class that it is then likeliest to have turned to."""
    chance: np.ndarray
    """Of any class that is worse than its present one. For a clear site, that is the `risk`."""


def worsening(
    now: np.ndarray, labels: np.ndarray, probabilities: np.ndarray, warned: np.ndarray, ahead: np.ndarray
) -> Worsening:
    """From the classes now [S], the forecasts [S, H] and [S, H, K], the warnings [S, H], and which horizons count."""
    is_worse = (warned | ((now[:, None] >= 0) & (labels > now[:, None]))) & ahead
    sites = np.flatnonzero(is_worse.any(axis=1))
    column = is_worse[sites].argmax(axis=1)
    classes = probabilities.shape[-1]
    is_worse_class = np.arange(classes) > np.clip(now[sites, None], 0, classes - 2)
    shares = probabilities[sites, column]
    likeliest = np.where(is_worse_class, shares, -1).argmax(axis=1)
    return Worsening(sites, column, np.maximum(labels[sites, column], likeliest), (shares * is_worse_class).sum(axis=1))
