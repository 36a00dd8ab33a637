"""Undersampling of training data, and the correction of the class prior that it calls for."""

import numpy as np

from roadstate.tasks.samples import Samples


def undersample(samples: Samples, per_class: int | None, seed: int) -> Samples:
    """Keep at most `per_class` labels of each class at each horizon, drawn at random."""
    if per_class is None:
        return samples
    random = np.random.default_rng(seed)
    labels = samples.labels.copy()
    for column in labels.T:
        for code in np.unique(column[column >= 0]):
            column[random.permutation(np.flatnonzero(column == code))[per_class:]] = -1
    return Samples(samples.index, labels)[labels.max(axis=1) >= 0]


def at_most(samples: Samples, limit: int | None, seed: int) -> Samples:
    """A random subset, in the order of the whole."""
    if limit is None or len(samples) <= limit:
        return samples
    return samples[np.sort(np.random.default_rng(seed).choice(len(samples), limit, replace=False))]


def prior_shift(true_counts: np.ndarray, used_counts: np.ndarray) -> np.ndarray:
    """[H, K]: what to add to logits that were learned from `used_counts`, to give the true prior back."""
    return np.log(np.maximum(true_counts, 1) / np.maximum(used_counts, 1))


def stratified_folds(codes: np.ndarray, folds: int, seed: int = 0) -> np.ndarray:
    """[N]: a fold for each case, with every class dealt out evenly.

    The first case of each class is not in fold 0, so a class that has one case is never held out by it.
    """
    order = np.random.default_rng(seed).permutation(len(codes))
    fold = np.empty(len(codes), np.int64)
    for number, code in enumerate(np.unique(codes)):
        members = order[codes[order] == code]
        fold[members] = (np.arange(len(members)) + 1 + number % (folds - 1)) % folds
    return fold
