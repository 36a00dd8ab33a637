"""scikit-learn's boosted trees, without its pickle and without its float64 copy of the data.

Both need private parts of scikit-learn, so its version is pinned, and tests compare with its public interface.
"""

from typing import Any

import numpy as np
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper as BinMapper
from sklearn.ensemble._hist_gradient_boosting.common import PREDICTOR_RECORD_DTYPE
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from torch import Tensor, nn

from roadstate.models.networks.layers.fitted_buffers import register_fitted

__all__ = ["ABSENT", "BinMapper", "BinnedBooster", "Trees"]

NODE_FIELDS = ("value", "feature_idx", "num_threshold", "missing_go_to_left", "left", "right", "is_leaf")
ABSENT = -30.0
"""The logit of a class that training never saw."""


class BinnedBooster(HistGradientBoostingClassifier):
    """Fits on features that `bins` has already turned into a byte each."""

    bins: BinMapper

    def _preprocess_X(self, X: np.ndarray, *, reset: bool) -> Any:
        if not reset:
            return X
        return X, super()._preprocess_X(X[:1], reset=True)[1]

    def _bin_data(self, X: np.ndarray, sample_weight: Any, is_training_data: bool) -> np.ndarray:
        self._bin_mapper = self.bins
        return np.asarray(X, order="F" if is_training_data else "C")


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
