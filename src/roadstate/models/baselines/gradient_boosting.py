"""scikit-learn's histogram gradient boosting on the window and its context, one model for each horizon."""

from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import PositiveInt
from sklearn.ensemble import HistGradientBoostingClassifier

# scikit-learn stores trees only by pickle. Its own predictor runs them from plain arrays, at its own speed.
from sklearn.ensemble._hist_gradient_boosting.common import PREDICTOR_RECORD_DTYPE
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from torch import Tensor, nn

from roadstate.models.layers.fitted_buffers import register_fitted
from roadstate.models.network import Batch, Draw, ModelSettings, Network, Shape
from roadstate.progress import progress

NODE_FIELDS = ("value", "feature_idx", "num_threshold", "missing_go_to_left", "left", "right", "is_leaf")
DETECTION_INPUTS = ("fields", "detection_context")
FORECAST_INPUTS = ("values", "context", "sensor", *DETECTION_INPUTS)
ABSENT = -30.0
"""The logit of a class that training never saw."""


class BoostingSettings(ModelSettings):
    """Validation data ends the boosting, so that there are no more trees than help."""

    rounds: PositiveInt = 300
    leaves: PositiveInt = 31
    leaf_samples: PositiveInt = 20
    feature_share: float = 1.0
    l2: float = 1.0
    patience: PositiveInt | None = 10
    """Stop after so many rounds that do not lower the validation loss."""


class Trees(nn.Module):
    """One horizon's trees, as tensors."""

    start: Tensor
    nodes: Tensor
    roots: Tensor
    outputs: Tensor

    def __init__(self, classes: int, features: int) -> None:
        super().__init__()
        self.features = features
        self._predictors: list[TreePredictor] = []
        self.register_buffer("start", torch.zeros(classes, dtype=torch.float64))
        none = torch.zeros(0, dtype=torch.long)
        register_fitted(self, nodes=torch.zeros(0, len(NODE_FIELDS), dtype=torch.float64), roots=none, outputs=none)
        self.register_load_state_dict_post_hook(Trees._unpack)

    def adopt(self, fitted: HistGradientBoostingClassifier) -> None:
        """Copy the trees out. With two classes there is one logit, for the second."""
        classes = torch.as_tensor(fitted.classes_)
        boosted = classes[-fitted.n_trees_per_iteration_ :]
        self.start = torch.full((len(self.start),), ABSENT, dtype=torch.float64).index_fill(0, classes, 0)
        self.start[boosted] = torch.as_tensor(fitted._baseline_prediction[0])
        trees = [tree.nodes for trees in fitted._predictors for tree in trees]
        nodes = np.concatenate(trees)
        self.nodes = torch.as_tensor(np.column_stack([nodes[name].astype(np.float64) for name in NODE_FIELDS]))
        self.roots = torch.as_tensor(np.cumsum([0, *map(len, trees)])[:-1])
        self.outputs = boosted.repeat(fitted.n_iter_)
        self._unpack()

    def _unpack(self, *_: Any) -> None:
        tables = np.split(self.nodes.cpu().numpy(), self.roots.tolist())[1:]
        self._predictors = [self._predictor(table) for table in tables]

    def _predictor(self, table: np.ndarray) -> TreePredictor:
        nodes = np.zeros(len(table), PREDICTOR_RECORD_DTYPE)
        for name, column in zip(NODE_FIELDS, table.T, strict=True):
            nodes[name] = column
        # The predictor checks no bounds, and a stored tree is not to be trusted.
        inner = np.flatnonzero(nodes["is_leaf"] == 0)
        children, feature = np.stack([nodes["left"], nodes["right"]])[:, inner], nodes["feature_idx"][inner]
        sound = (children > inner) & (children < len(nodes)) & (feature >= 0) & (feature < self.features)
        if not (len(nodes) and sound.all()):
            raise ValueError("a tree points outside itself")
        no_categories = np.zeros((0, 8), np.uint32)
        return TreePredictor(nodes, no_categories, no_categories)

    def forward(self, features: np.ndarray) -> Tensor:
        logits = np.tile(self.start.cpu().numpy()[:, None], len(features))
        no_categories = (np.zeros((0, 8), np.uint32), np.zeros(self.features, np.uint32))
        for output, tree in zip(self.outputs.tolist(), self._predictors, strict=True):
            logits[output] += tree.predict(features, *no_categories, n_threads=torch.get_num_threads())
        return torch.from_numpy(logits.T).float()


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

    def __init__(self, shape: Shape, settings: BoostingSettings) -> None:
        super().__init__(shape, settings)
        self.names = [
            tuple(name for name in (DETECTION_INPUTS if minutes == 0 else FORECAST_INPUTS) if name in shape.inputs)
            for minutes in shape.horizons_min or (None,)
        ]
        self.trees = nn.ModuleList(
            Trees(shape.classes, sum(int(np.prod(shape.inputs[name])) for name in names)) for names in self.names
        )

    @staticmethod
    def _features(batch: Batch, names: tuple[str, ...], rows: Tensor | slice = slice(None)) -> np.ndarray:
        return torch.cat([batch[name][rows].flatten(1) for name in names], dim=1).cpu().numpy()

    def after_training(self, draw: Draw, draw_validation: Draw | None) -> None:
        settings = self.settings
        batch, labels = draw(settings.max_samples or 10**9)
        watched = draw_validation(50_000) if draw_validation and settings.patience else None
        for horizon, trees in enumerate(progress(self.trees, "boosting", unit="horizon")):
            names, rows = self.names[horizon], labels[:, horizon] >= 0
            truth = labels[rows, horizon]
            if len(truth.unique()) < 2:
                trees.start.fill_(ABSENT).index_fill_(0, truth.unique(), 0)
                continue
            stopping = {}
            if watched and (known := torch.isin(watched[1][:, horizon], truth.unique())).any():
                stopping = {
                    "X_val": self._features(watched[0], names, known),
                    "y_val": watched[1][known, horizon].cpu().numpy(),
                }
            booster = HistGradientBoostingClassifier(
                learning_rate=settings.lr,
                max_iter=settings.rounds,
                max_leaf_nodes=settings.leaves,
                min_samples_leaf=settings.leaf_samples,
                max_features=settings.feature_share,
                l2_regularization=settings.l2,
                early_stopping=True if stopping else "auto" if settings.patience else False,
                n_iter_no_change=settings.patience or 1,
                tol=1e-3,
                random_state=int(torch.randint(2**31, ())),
            )
            trees.adopt(booster.fit(self._features(batch, names, rows), truth.cpu().numpy(), **stopping))

    def forward(self, batch: Batch) -> Tensor:
        features = {names: self._features(batch, names).astype(np.float64) for names in set(self.names)}
        return torch.stack([trees(features[names]) for names, trees in zip(self.names, self.trees, strict=True)], dim=1)
