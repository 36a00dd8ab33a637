"""Which images must stay on one side of a split, and splits that keep them so. N images."""

import warnings

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from roadstate.data.types import StillSet

COPY = 0.995
"""The product of two layouts from which one image is a copy of the other."""
LIKENESS = (0.8, 0.9, 0.95, 0.98, COPY)
"""From which two are near-duplicates. The first counts, unless it would join most of a class into one group."""
LARGEST_GROUP = 0.4
NEIGHBOURS = 16
BLOCK = 1024


def camera_days(data: StillSet) -> np.ndarray:
    """[N] text, the same for a camera's frames of one day. Empty where the day is not known."""
    return np.array([day and f"{camera} {day}" for camera, day in zip(data.cameras, data.days, strict=True)])


def _nearest(layouts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[N, k] each: the most alike images, the image itself among them, and how alike they are."""
    count = min(NEIGHBOURS, len(layouts))
    others, likeness = [], []
    for start in range(0, len(layouts), BLOCK):
        products = layouts[start : start + BLOCK] @ layouts.T
        others.append(products.argpartition(-count, axis=1)[:, -count:].copy())
        likeness.append(np.take_along_axis(products, others[-1], axis=1))
    return np.concatenate(others), np.concatenate(likeness)


def _largest_share(groups: np.ndarray, codes: np.ndarray) -> float:
    """Of any class with five images or more, that lies in one group."""
    classes = (groups[codes == code] for code in np.unique(codes[codes >= 0]))
    return max((np.bincount(own).max() / len(own) for own in classes if len(own) >= 5), default=0)


def group_images(data: StillSet, codes: np.ndarray) -> tuple[np.ndarray, float]:
    """A group for each image [N], and the likeness from which undated ones were joined.

    A fixed camera's frames of different days may look all but the same, and are joined only if they are copies.
    """
    days = camera_days(data)
    dated = days != ""
    images = np.arange(len(data))
    _, firsts, numbers = np.unique(days, return_index=True, return_inverse=True)
    others, likeness = _nearest(data.layouts)
    both_dated = dated[:, None] & dated[others]
    for least in LIKENESS:
        rows, places = np.nonzero(likeness >= np.where(both_dated, COPY, least))
        starts = np.r_[rows, images[dated]]
        ends = np.r_[others[rows, places], firsts[numbers][dated]]
        links = coo_array((np.ones(len(starts), bool), (starts, ends)), shape=(len(data), len(data)))
        groups = connected_components(links, directed=False)[1]
        if _largest_share(groups, codes) <= LARGEST_GROUP:
            break
    return groups, least


def group_folds(codes: np.ndarray, groups: np.ndarray, count: int, seed: int = 0) -> np.ndarray:
    """[N]: a fold for each image, the same within a group, with the classes as even as the groups allow."""
    from sklearn.model_selection import StratifiedGroupKFold

    folds = np.zeros(len(codes), np.int64)
    count = min(count, len(np.unique(groups)), int(np.bincount(codes).max()))
    if count < 2:
        return folds
    with warnings.catch_warnings(action="ignore"):  # It warns of a class with fewer images than folds.
        parts = StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(codes, codes, groups)
        for fold, (_, held) in enumerate(parts):
            folds[held] = fold
    return folds


def hold_out(codes: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """[N] bool: the fold with the most classes, of those that leave every class behind. None, if none does."""
    folds = group_folds(codes, groups, count)
    masks = (folds == fold for fold in np.unique(folds))
    spare = [held for held in masks if set(codes[~held]) == set(codes)]
    return max(spare, key=lambda held: len(set(codes[held])), default=np.zeros(len(codes), bool))
