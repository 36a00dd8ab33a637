"""scikit-learn's histogram gradient boosting on the window and its context, one model for each horizon."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from roadstate.models.network import Batch, Draw, ModelSettings, Network, Shape
from roadstate.models.trees.boosted_trees import ABSENT, BinMapper, BinnedBooster, Trees
from roadstate.progress import progress

DETECTION_INPUTS = ("fields", "detection_context")
FORECAST_INPUTS = ("values", "context", "sensor", *DETECTION_INPUTS)
BIN_SAMPLES, STOPPING_SAMPLES, PART = 20_000, 50_000, 2048
SITE_PRIOR = 100
"""A site's class shares are drawn towards the whole network's, as by so many samples."""


class BoostingSettings(ModelSettings):
    """Validation data ends the boosting, so that there are no more trees than help."""

    rounds: PositiveInt = 300
    leaves: int = Field(31, ge=2)
    leaf_samples: PositiveInt = 20
    feature_share: float = Field(1.0, gt=0, le=1)
    l2: NonNegativeFloat = 1.0
    patience: PositiveInt | None = 10
    """Stop after so many rounds that do not lower the validation loss."""


_TIME_TABLE = {"epochs": 0, "lr": 0.1, "max_samples": 500_000, "leaf_samples": 100, "predict_batch": 4096}


class GradientBoosting(Network):
    """The usual first choice for tables, given all that the networks are given but text and frames."""

    Settings = BoostingSettings
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "series": {"epochs": 0, "lr": 0.1, "rounds": 100, "leaves": 8, "leaf_samples": 3, "feature_share": 0.1,
                   "patience": None, "predict_batch": 4096},
        "congestion": _TIME_TABLE,
        "surface": {**_TIME_TABLE, "window": 5, "feature_share": 0.3, "l2": 10.0},
    }  # fmt: skip

    site_shares: Tensor

    def __init__(self, shape: Shape, settings: BoostingSettings) -> None:
        super().__init__(shape, settings)
        self.names = [
            tuple(name for name in (DETECTION_INPUTS if minutes == 0 else FORECAST_INPUTS) if name in shape.inputs)
            for minutes in shape.horizons_min or (None,)
        ]
        self.register_buffer("site_shares", torch.zeros(shape.sites + 1, shape.classes * bool(shape.sites)))
        sizes = (sum(math.prod(shape.inputs[name]) for name in names) for names in self.names)
        self.trees = nn.ModuleList(Trees(shape.classes, size + self.site_shares.shape[1]) for size in sizes)

    def before_training(self, draw: Draw) -> None:
        """Trees cannot embed a site, so it is given by its share of each class."""
        if not self.shape.sites:
            return
        counts = torch.zeros_like(self.site_shares)
        for batch, labels in draw.parts(None, PART):
            counts.index_add_(0, batch["site"], F.one_hot(labels + 1, self.shape.classes + 1).sum(dim=1)[:, 1:].float())
        self.site_shares = F.normalize(counts + SITE_PRIOR * counts.sum(dim=0) / counts.sum(), p=1)

    def _features(self, batch: Batch, names: tuple[str, ...]) -> np.ndarray:
        parts = [batch[name].flatten(1) for name in names]
        site = [self.site_shares[batch["site"]]] if self.shape.sites else []
        return torch.cat(parts + site, dim=1).double().cpu().numpy()

    def _binned(self, draw: Draw, limit: int | None, bins: BinMapper, horizon: int) -> tuple[np.ndarray, np.ndarray]:
        """The features [N, F] as bytes, and the labels [N], of the samples that have a label at the horizon."""
        truth = np.concatenate([labels[:, horizon].cpu().numpy() for _, labels in draw.parts(limit, PART)])
        features, done = np.empty(((truth >= 0).sum(), len(bins.bin_thresholds_)), np.uint8, order="F"), 0
        for batch, labels in draw.parts(limit, PART):
            part = bins.transform(self._features(batch, self.names[horizon]))[labels[:, horizon].cpu().numpy() >= 0]
            features[done : done + len(part)] = part
            done += len(part)
        return features, truth[truth >= 0]

    def _fit_horizon(self, trees: Trees, horizon: int, draw: Draw, draw_validation: Draw | None) -> None:
        settings, names = self.settings, self.names[horizon]
        bins = BinMapper(n_threads=torch.get_num_threads()).fit(self._features(draw(BIN_SAMPLES)[0], names))
        features, truth = self._binned(draw, None, bins, horizon)
        watched, watched_truth = features[:0], truth[:0]
        if settings.patience and draw_validation:
            watched, watched_truth = self._binned(draw_validation, STOPPING_SAMPLES, bins, horizon)
        elif settings.patience:
            # In a refit, the oldest tenth takes the place of the validation data.
            (watched, features), (watched_truth, truth) = (np.split(x, [len(x) // 10]) for x in (features, truth))
        classes = np.unique(truth)
        if len(classes) < 2:
            trees.start.fill_(ABSENT)[classes] = 0
            return
        known = np.isin(watched_truth, classes)
        stopping = {"X_val": watched[known], "y_val": watched_truth[known]} if known.any() else {}
        booster = BinnedBooster(
            learning_rate=settings.lr,
            max_iter=settings.rounds,
            max_leaf_nodes=settings.leaves,
            min_samples_leaf=settings.leaf_samples,
            max_features=settings.feature_share,
            l2_regularization=settings.l2,
            early_stopping=bool(stopping),
            n_iter_no_change=settings.patience or 1,
            tol=1e-3,
            random_state=int(torch.randint(2**31, ())),
        )
        booster.bins = bins
        trees.adopt(booster.fit(features, truth, **stopping))

    def after_training(self, draw: Draw, draw_validation: Draw | None) -> None:
        for horizon, trees in enumerate(progress(self.trees, "boosting", unit="horizon")):
            self._fit_horizon(trees, horizon, draw, draw_validation)

    def forward(self, batch: Batch) -> Tensor:
        features = {names: self._features(batch, names) for names in set(self.names)}
        return torch.stack([trees(features[names]) for names, trees in zip(self.names, self.trees, strict=True)], dim=1)
