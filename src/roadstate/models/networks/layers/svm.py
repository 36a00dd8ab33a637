"""A linear support vector machine as a network's head: fitted by scikit-learn, and kept in buffers."""

import torch
from torch import Tensor, nn

from roadstate.models.network import Shape

ABSENT = -10.0
"""The logit of a class that the training data lacks."""


class LinearSVM(nn.Module):
    """Features [B, F] to logits [B, H, K].

    A logistic regression turns the one-against-rest margins into logits, after Platt. Both are linear, so
    they are stored as one map.
    """

    mean: Tensor
    scale: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(self, features: int, shape: Shape) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("weight", torch.zeros(shape.horizons, shape.classes, features))
        self.register_buffer("bias", torch.zeros(shape.horizons, shape.classes))

    def fit(self, features: Tensor, labels: Tensor, c: float) -> None:
        """Standardise the features [N, F], and fit each horizon on its labels [N, H] that are not -1."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import LinearSVC

        self.mean.copy_(features.mean(0))
        self.scale.copy_(features.std(0, correction=0).clamp_min(1e-3))
        rows = ((features - self.mean) / self.scale).numpy(force=True)
        for weight, bias, column in zip(self.weight, self.bias, labels.T, strict=True):
            present, codes = column[column >= 0].unique(), column.numpy(force=True)
            bias.fill_(ABSENT)[present] = 0
            if len(present) < 2:
                continue
            known, truth = rows[codes >= 0], codes[codes >= 0]
            svm = LinearSVC(C=c, dual=False, tol=1e-3).fit(known, truth)
            platt = LogisticRegression(max_iter=500).fit(known @ svm.coef_.T + svm.intercept_, truth)
            # Of two classes, scikit-learn scores only the second.
            scored = present[-len(platt.coef_) :]
            weight[scored] = bias.new_tensor(platt.coef_ @ svm.coef_)
            bias[scored] = bias.new_tensor(platt.coef_ @ svm.intercept_ + platt.intercept_)

    def forward(self, features: Tensor) -> Tensor:
        return torch.einsum("bf,hkf->bhk", (features - self.mean) / self.scale, self.weight) + self.bias
