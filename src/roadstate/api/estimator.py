"""Any series model as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

from roadstate.api.fit import split_settings
from roadstate.data.types import About, SeriesSet
from roadstate.errors import RoadstateError
from roadstate.models.fitting import fit_model
from roadstate.tasks.cases import split_cases
from roadstate.tasks.preparation import encode
from roadstate.tasks.series.task import SeriesTask


def _values(cases: Any) -> np.ndarray:
    """[N, C, L], from an array [N, L] or [N, C, L], or from a list of cases of unequal lengths."""
    if isinstance(cases, list) and len({np.shape(case)[-1:] for case in cases}) > 1:
        each = [np.atleast_2d(np.asarray(case, np.float32)) for case in cases]
        longest = max(case.shape[-1] for case in each)
        cases = [np.pad(case, ((0, 0), (0, longest - case.shape[-1])), constant_values=np.nan) for case in each]
    values = check_array(cases, dtype=np.float32, allow_nd=True, ensure_all_finite="allow-nan")
    if values.ndim > 3:
        raise RoadstateError(f"X has {values.ndim} axes. Give cases × steps, or cases × channels × steps.")
    return values.reshape(len(values), -1, values.shape[-1])


class SeriesClassifier(ClassifierMixin, BaseEstimator):
    """Classifies time series. NaN is a gap. It writes no files, and learns from every case that it is given.

    >>> SeriesClassifier("mtp", {"epochs": 20}).fit(X_train, y_train).score(X_test, y_test)
    """

    def __init__(
        self,
        model: str = "mtp",
        settings: Mapping[str, Any] | None = None,
        steps_per_day: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.model = model
        self.settings = settings
        self.steps_per_day = steps_per_day
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """X is [N, L], [N, C, L], or a list of cases of unequal lengths."""
        values, y = _values(X), column_or_1d(y, warn=True)
        check_consistent_length(values, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise RoadstateError(f"y has only one class, {self.classes_[0]}. Give cases of two classes or more.")
        names = tuple(map(str, codes))
        data = SeriesSet(about=About(name="X"), values=values, labels=names, steps_per_day=self.steps_per_day)
        task_settings, settings = split_settings(self.model, data.task, self.settings or {})
        labels = SeriesTask.label(data)
        prepared = encode(data, labels, split_cases(labels, np.zeros(len(y), bool)), task_settings)
        self.model_ = fit_model(prepared, self.model, settings, self.random_state)
        self.n_features_in_ = values.shape[-1]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """[N, classes], in the order of `classes_`."""
        check_is_fitted(self)
        data = SeriesSet(about=About(name="X"), values=_values(X))
        return self.model_.probabilities(data, np.arange(len(data.values)))[:, 0]

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each case."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags
