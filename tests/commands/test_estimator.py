import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.utils import estimator_checks

from roadstate import RoadstateError, SeriesClassifier

QUICK = {"textual": False, "visual": False, "epochs": 2, "min_steps": 12, "width": 16, "lr": 0.01}


def waves(classes, count=48, length=12):
    codes = np.arange(count) % len(classes)
    noise = np.random.default_rng(0).normal(0, 0.1, (count, length))
    return np.sin(np.arange(length) * (1 + codes[:, None]) / 3) + noise, np.array(classes)[codes]


def test_cross_validation_with_a_negative_class():
    assert cross_val_score(SeriesClassifier(settings=QUICK), *waves([-1, 1]), cv=2).min() > 0.9


def test_columns_follow_classes_beyond_ten():
    X, y = waves([f"é{number}" for number in range(12)], count=120)
    fitted = SeriesClassifier(settings=QUICK | {"min_steps": 40}).fit(X + np.arange(120)[:, None] % 12, y)
    assert (fitted.classes_[fitted.predict_proba(X + np.arange(120)[:, None] % 12).argmax(axis=1)] == y).mean() > 0.8


def test_a_clone_and_a_pickle_give_the_same_answers():
    X, y = waves(["a", "b"])
    X = np.stack([X, -X], axis=1)
    X[0, 0, 3] = np.nan
    fitted = SeriesClassifier(settings=QUICK).fit(X, y)
    for other in (clone(fitted).fit(X, y), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(other.predict_proba(X), fitted.predict_proba(X))
    with pytest.raises(RoadstateError, match="2 channel"):
        fitted.predict(X[:, 0])


def test_cases_of_unequal_lengths():
    X, y = waves([0, 1])
    cases = [row[: 9 + number % 4] for number, row in enumerate(X)]
    assert SeriesClassifier(settings=QUICK).fit(cases, y).score(cases[:9], y[:9]) > 0.8


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.parametrize(
    "check",
    [
        "check_estimators_unfitted",
        "check_no_attributes_set_in_init",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimators_overwrite_params",
        "check_dont_overwrite_parameters",
        "check_estimators_empty_data_messages",
        "check_classifiers_one_label",
        "check_classifiers_regression_target",
        "check_supervised_y_2d",
        "check_supervised_y_no_nan",
        "check_requires_y_none",
        "check_fit2d_1sample",
        "check_fit2d_1feature",
        "check_fit2d_predict1d",
        "check_dict_unchanged",
        "check_n_features_in",
        "check_readonly_memmap_input",
        "check_methods_sample_order_invariance",
        "check_estimator_sparse_array",
    ],
)
def test_scikit_learn_s_checks(check):
    getattr(estimator_checks, check)("SeriesClassifier", SeriesClassifier(settings=QUICK | {"min_steps": 0}))
