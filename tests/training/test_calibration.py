import numpy as np
import pytest
from scipy.special import softmax

from roadstate.tasks.scores import confusion, measures
from roadstate.training.calibration import Calibration

COUNTS = np.array([[840, 80, 80]])


def drawn(count, seed):
    """True logits with two rare classes, and labels drawn from them."""
    random = np.random.default_rng(seed)
    logits = (random.normal(size=(count, 1, 3)) + np.array([3, 0, 0])).astype(np.float32)
    return logits, (logits + random.gumbel(size=logits.shape)).argmax(axis=-1)


def test_overconfident_and_biased_logits_get_their_true_probabilities_back():
    logits, labels = drawn(20_000, 0)
    warped = 3 * logits + np.float32([0, 2, -1])
    fitted = Calibration.fit(warped, labels, COUNTS)
    assert np.abs(softmax(fitted.apply(warped), axis=-1) - softmax(logits, axis=-1)).mean() < 0.01


def test_the_decision_rule_beats_the_likeliest_class_on_new_data():
    fitted, (logits, labels) = Calibration.fit(*drawn(20_000, 0), COUNTS), drawn(20_000, 1)
    decided, likeliest = (
        measures(confusion(labels, chosen, 3))["macro_f1"]
        for chosen in (fitted.decide(softmax(fitted.apply(logits), axis=-1)), logits.argmax(axis=-1))
    )
    assert decided > likeliest + 0.03


def test_a_few_right_answers_do_not_make_a_model_certain():
    logits = np.float32([[[1, 0]], [[0, 1]], [[1, 0]]])
    fitted = Calibration.fit(logits, logits.argmax(axis=-1), None)
    assert softmax(fitted.apply(logits), axis=-1).max() < 0.8
    assert (fitted.weights == 1).all()


def test_a_rare_class_weighs_more_where_validation_data_is_too_short_to_tell():
    fitted = Calibration.fit(*drawn(20, 0), np.array([[1599, 99, 0]]))
    np.testing.assert_allclose(fitted.weights, [[1, 16**0.4, 25**0.4]], rtol=1e-6)


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.3])
def test_the_false_alarm_rate_holds_on_new_data(rate):
    (logits, labels), (new, new_labels) = drawn(40_000, 0), drawn(40_000, 1)
    fitted = Calibration.plain(1, 3).with_alarms(softmax(logits, axis=-1), labels, np.zeros(len(labels)))
    assert fitted.warns(softmax(new, axis=-1), rate)[new_labels == 0].mean() == pytest.approx(rate, rel=0.15)
