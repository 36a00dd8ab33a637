import pickle
from dataclasses import replace

import numpy as np
import pytest

from roadstate.data.reading import read
from roadstate.errors import RoadstateError
from roadstate.models.ensemble.settings import members_of
from roadstate.models.ensemble.weighing import Weights
from roadstate.models.fitting import fit_model
from roadstate.models.predictor import Forecast
from roadstate.models.registry import model_settings
from roadstate.tasks.preparation import prepare
from roadstate.tasks.surface import task as surface

PAIR = ("mmtransformer", "gradient-boosting")


def member_settings(names, task, changes):
    whole = model_settings("+".join(names), task, changes)
    return [member.settings(whole) for member in members_of(names)]


def test_members_have_their_own_defaults():
    for names, task in ((PAIR, "surface"), (("mtp-paper", "gradient-boosting", "mtp"), "series")):
        assert member_settings(names, task, {}) == [model_settings(name, task) for name in names]


def test_a_key_goes_to_its_member_and_what_they_are_shown_to_both():
    network, trees = member_settings(
        PAIR, "surface", {"window": 5, "lr": 0.5, "gradient_boosting_lr": 0.2, "rounds": 7}
    )
    assert (network.window, network.lr) == (5, 0.5)
    assert (trees.window, trees.lr, trees.rounds) == (5, 0.2, 7)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("mmtransformer+mmtransformer", {}, "twice"),
        ("mmtransformer+mtp", {}, "share no task"),
        ("mmtransformer+", {}, "model ''"),
        ("gradient-boosting+mmtransformer", {"width": 7}, "multiple of heads"),
        ("mmtransformer+gradient-boosting", {"rounds": 0}, "rounds=0"),
    ],
)
def test_what_cannot_be_joined_is_refused(name, changes, message):
    with pytest.raises(RoadstateError, match=message):
        model_settings(name, "surface", changes)


def test_validation_data_gives_the_weight_to_the_member_that_knows():
    random = np.random.default_rng(0)
    signal, noise = random.normal(0, 2, (2, 4000, 1))
    labels = (random.logistic(size=signal.shape) < signal).astype(np.int8)
    targets = signal + random.normal(size=signal.shape)

    def answer(values):
        logits = np.stack([0 * values, values], axis=-1)
        return Forecast(logits.astype("f4"), (values[..., None] + [-1.28, 0, 1.28]).astype("f4"))

    weights = Weights.fit([answer(noise), answer(signal)], labels, targets)
    assert weights.class_shares[1, 0] > 0.8
    assert weights.value_shares[1, 0] > 0.9


def test_a_member_counts_only_where_it_has_an_answer():
    full = Forecast(np.full((2, 1, 2), 4, "f4"))
    partial = Forecast(np.array([[[2, 2]], [[np.nan, np.nan]]], "f4"), np.array([[[1, 2, 3]], [[np.nan] * 3]], "f4"))
    combined = Weights.equal(2, 1).combine([full, partial])
    np.testing.assert_allclose(combined.logits[:, 0, 0], [3, 4])
    np.testing.assert_allclose(combined.quantiles, partial.quantiles)


def test_it_is_stored_and_pickled_as_one_model(fitted, model, prepared):
    index = prepared.split.test.index[::7]
    before = fitted.forecast(prepared.data, index)
    for other in (model, pickle.loads(pickle.dumps(fitted))):
        after = other.forecast(prepared.data, index)
        np.testing.assert_array_equal(after.logits, before.logits)
        np.testing.assert_array_equal(after.quantiles, before.quantiles)
    assert model.name == "mmtransformer+gradient-boosting"


def test_a_long_record_is_answered_in_parts_with_the_same_answers(model, prepared, monkeypatch):
    index = np.random.default_rng(0).permutation(prepared.data.grid.size)[:300]
    whole = model.forecast(prepared.data, index)
    monkeypatch.setattr(surface, "CELLS_AT_ONCE", 1)
    assert len(list(model.task.parts(prepared.data, index, model.look_back))) > 1
    parts = model.forecast(prepared.data, index)
    np.testing.assert_allclose(parts.logits, whole.logits, atol=1e-4)
    np.testing.assert_allclose(parts.quantiles, whole.quantiles, atol=1e-3)


def test_a_rule_can_be_a_member(prepared):
    name = "persistence+gradient-boosting"
    joined = fit_model(
        prepared, name, model_settings(name, "surface", {"rounds": 5, "gradient_boosting_supplements": False})
    )
    unmeasured = replace(prepared.data, state=np.full_like(prepared.data.state, -1))
    assert joined.answers.all()
    assert np.isfinite(joined.probabilities(unmeasured, prepared.split.test.index[:9])).all()


def test_an_ensemble_of_series_models_is_refitted_with_its_weights():
    series = prepare(read("chinatown"))
    name = "lightts+gradient-boosting"
    settings = model_settings(name, "series", {"epochs": 2, "rounds": 10})
    once, twice = (fit_model(series, name, settings, refit=refit) for refit in (False, True))
    assert twice.training.samples > once.training.samples
    np.testing.assert_array_equal(twice.predictor.weights.scales, once.predictor.weights.scales)
