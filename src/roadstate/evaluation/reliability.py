"""Whether a stated probability comes true as often as it says."""

import numpy as np

BINS = 10


def reliability(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[BINS, 3]: a bin's count, its mean stated probability and the share that came true.

    Each class's probability in [N, K] counts as one statement. Labels [N] of -1 are left out.
    """
    totals, known = np.zeros((3, BINS)), labels >= 0
    for code in range(probabilities.shape[1]):
        stated = probabilities[known, code]
        bins = np.minimum((stated * BINS).astype(np.int64), BINS - 1)
        totals += [np.bincount(bins, weights, BINS) for weights in (None, stated, labels[known] == code)]
    totals[1:] /= np.maximum(totals[0], 1)
    return totals.T


def calibration_error(bins: np.ndarray) -> float:
    """The mean distance between what was stated and what came true, over the statements in `bins`."""
    counts, stated, observed = bins.T
    return float((counts * np.abs(stated - observed)).sum() / max(counts.sum(), 1))
