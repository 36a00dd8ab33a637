"""LightGBM's trees: fitted on features that are gathered in parts, and stored in its own text format."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import lightgbm
import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from roadstate.settings import Settings

BIN_SAMPLES = 20_000
PART = 4096
_QUIET_AND_REPEATABLE = {"verbosity": -1, "deterministic": True, "force_col_wise": True}
_BINNING = {"min_data_in_bin": 1, "feature_pre_filter": False, "enable_bundle": False, "verbosity": -1}

Features = Callable[[np.ndarray], np.ndarray]
"""Gathers [B, F] for the samples with the given indices."""


class ForestSettings(Settings):
    """Validation data ends the boosting, so that there are no more trees than help."""

    lr: PositiveFloat = 0.1
    rounds: PositiveInt = 300
    leaves: int = Field(default=31, ge=2)
    leaf_samples: PositiveInt = 20
    feature_share: float = Field(default=1.0, gt=0, le=1)
    tree_feature_share: float = Field(default=1.0, gt=0, le=1)
    """The share of the features that a tree may use. `feature_share` is the share of those that a split may."""
    bins: int = Field(default=255, ge=2, le=255)
    """The most values of a feature that are told apart."""
    l2: NonNegativeFloat = 1.0
    patience: PositiveInt | None = 10
    """Stop after so many rounds that do not lower the validation loss."""


@dataclass(frozen=True)
class Examples:
    """N samples, each with its target."""

    index: np.ndarray
    targets: np.ndarray
    offsets: np.ndarray | None = None
    """What the trees' sums are added to while they learn, such as another model's log odds."""


class _Parts(lightgbm.Sequence):
    """LightGBM bins each part to a byte a feature as it comes, so the whole matrix is never held."""

    batch_size = PART

    def __init__(self, features: Features, index: np.ndarray) -> None:
        self.features = features
        self.index = index

    def __getitem__(self, rows: Any) -> np.ndarray:
        return self.features(self.index[rows])

    def __len__(self) -> int:
        return len(self.index)


def _check_trees(text: str) -> None:
    """LightGBM follows a tree's pointers unchecked, and a stored tree is not to be trusted."""
    header, *trees = text.partition("end of trees")[0].split("\nTree=")
    features = int(dict(re.findall(r"^(\w+)=(.*)$", header, re.MULTILINE))["max_feature_idx"]) + 1
    for tree in trees:
        fields = dict(re.findall(r"^(\w+)=(.*)$", tree, re.MULTILINE))
        leaves = int(fields["num_leaves"])
        feature = np.array(fields["split_feature"].split(), int)
        children = np.array([fields["left_child"].split(), fields["right_child"].split()], int)
        inner = (children > np.arange(leaves - 1)) & (children < leaves - 1)
        leaf = (children < 0) & (children >= -leaves)
        if not ((inner | leaf) & (feature >= 0) & (feature < features)).all():
            raise ValueError("a tree points outside itself")


@dataclass(frozen=True)
class Forest:
    """Boosted trees with one output or several."""

    text: str

    @classmethod
    def fit(
        cls,
        features: Features,
        train: Examples,
        watched: Examples,
        objective: dict[str, Any],
        settings: ForestSettings,
        seed: int,
    ) -> Self:
        """`objective` holds LightGBM's parameters for the loss. `watched`, unless it is empty, stops the boosting."""
        sample = np.sort(np.random.default_rng(seed).permutation(train.index)[:BIN_SAMPLES])
        binning = _BINNING | {"max_bin": settings.bins}
        bins = lightgbm.Dataset(features(sample), params=binning).construct()

        def binned(examples: Examples) -> lightgbm.Dataset:
            parts = _Parts(features, examples.index)
            return lightgbm.Dataset(parts, examples.targets, bins, init_score=examples.offsets, params=binning)

        parameters = {
            "learning_rate": settings.lr,
            "num_leaves": settings.leaves,
            "min_data_in_leaf": settings.leaf_samples,
            "feature_fraction_bynode": settings.feature_share,
            "feature_fraction": settings.tree_feature_share,
            "max_bin": settings.bins,
            "lambda_l2": settings.l2,
            "seed": seed % 2**31,
        }
        training = binned(train)
        stopping: dict[str, Any] = {}
        if settings.patience and len(watched.index):
            stop = lightgbm.early_stopping(settings.patience, verbose=False)
            stopping = {"valid_sets": [binned(watched)], "callbacks": [stop]}
        booster = lightgbm.train(_QUIET_AND_REPEATABLE | parameters | objective, training, settings.rounds, **stopping)
        return cls(booster.model_to_string())

    @classmethod
    def fit_matrix(
        cls,
        features: np.ndarray,
        targets: np.ndarray,
        objective: dict[str, Any],
        settings: ForestSettings,
        seed: int,
        offsets: np.ndarray | None = None,
    ) -> Self:
        """For features [N, F] that are few enough to be held whole. It runs all its rounds."""
        train = Examples(np.arange(len(targets)), targets, offsets)
        nothing = Examples(train.index[:0], targets[:0])
        return cls.fit(features.__getitem__, train, nothing, objective, settings, seed)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        """Read what a model folder holds."""
        _check_trees(stored.decode())
        return cls(stored.decode())

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.text)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """[B, F] -> [B, outputs], the sums of the trees."""
        if not len(features):
            return np.zeros((0, self._booster.num_model_per_iteration()))
        return np.reshape(self._booster.predict(features, raw_score=True), (len(features), -1))
