import lightgbm
import numpy as np
import pytest

from roadstate.models.trees.forest import Examples, Forest, ForestSettings

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(9000, 4)).astype(np.float32)
LABELS = (FEATURES[:, 3] > 0).astype(int) + (FEATURES[:, 1] > 1)
OBJECTIVE = {"objective": "multiclass", "num_class": 3}
NONE = Examples(np.arange(0), np.arange(0))


def fitted(watched=NONE, rounds=8):
    train = Examples(np.arange(9000), LABELS)
    return Forest.fit(FEATURES.__getitem__, train, watched, OBJECTIVE, ForestSettings(rounds=rounds), seed=0)


def test_trees_fitted_in_parts_and_stored_answer_as_lightgbms_own():
    parameters = OBJECTIVE | {"lambda_l2": 1, "min_data_in_bin": 1, "verbosity": -1}
    whole = lightgbm.train(parameters, lightgbm.Dataset(FEATURES, LABELS), 8)
    stored = Forest.from_bytes(fitted().text.encode())
    np.testing.assert_allclose(stored(FEATURES), whole.predict(FEATURES, raw_score=True), atol=1e-6)


def test_validation_data_ends_the_boosting():
    contrary = Examples(np.arange(500), (LABELS[:500] + 1) % 3)
    assert fitted(contrary, rounds=50).text.count("\nTree=") == 3


@pytest.mark.parametrize(
    ("right", "wrong"), [("max_feature_idx=3", "max_feature_idx=0"), ("left_child=1", "left_child=991")]
)
def test_a_stored_tree_that_points_outside_itself_is_refused(right, wrong):
    text = fitted().text.replace(right, wrong)
    with pytest.raises(ValueError, match="outside itself"):
        Forest.from_bytes(text.encode())
