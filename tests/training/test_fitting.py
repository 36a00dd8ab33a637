from dataclasses import replace

import numpy as np
import pytest

from roadstate.data.reading import read
from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.evaluation.predictions import predict_data
from roadstate.models.fitting import cross_validate, fit_model
from roadstate.models.networks.mtp.network import MTP
from roadstate.models.registry import model_settings
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.preparation import prepare
from roadstate.training import loop

SHORT = {
    "mtp": {"epochs": 3, "min_steps": 0, "epoch_samples": 1024},
    "mtp-paper": {"epochs": 2, "epoch_samples": 64, "width": 8},
    "gradient-boosting": {"rounds": 5, "max_samples": 2000},
}


@pytest.fixture(scope="module")
def freeway():
    data = read("simulated-freeway")
    return data.during(slice(1500)).at_sites(range(4))


def fit(data, name="mtp", task=None, changes=None, **options):
    settings = model_settings(name, data.task, SHORT[name] | (changes or {}))
    return fit_model(prepare(data, task), name, settings, **options)


def same_weights(one, other):
    return one.predictor.files() == other.predictor.files()


@pytest.mark.parametrize("name", SHORT)
def test_changing_anything_after_t_leaves_the_prediction_at_t(freeway, name):
    model, index = fit(freeway, name), 1300 * 4 + np.arange(4)
    speeds = freeway.speed_mph.copy()
    speeds[1301:] = 12
    before = model.probabilities(freeway, index)
    assert np.array_equal(before, model.probabilities(freeway.with_speeds(speeds), index))
    speeds[1300] = 12
    assert not np.allclose(before, model.probabilities(freeway.with_speeds(speeds), index))


@pytest.mark.parametrize("name", SHORT)
def test_the_test_span_changes_neither_weights_nor_calibration(freeway, name):
    speeds = freeway.speed_mph.copy()
    speeds[1200:] = np.random.default_rng(0).uniform(5, 90, (300, 4))
    one, other = fit(freeway, name), fit(freeway.with_speeds(speeds), name)
    assert same_weights(one, other)
    assert np.array_equal(one.probabilities(freeway, np.arange(99)), other.probabilities(freeway, np.arange(99)))
    assert np.array_equal(one.calibration.weights, other.calibration.weights)


@pytest.mark.parametrize("name", SHORT)
def test_test_cases_and_their_labels_leave_the_weights_as_they_were(name):
    data = read("chinatown")
    flipped = tuple({"1": "2", "2": "1"}[y] if test else y for y, test in zip(data.labels, data.test, strict=True))
    changed = replace(data, labels=flipped, values=np.where(data.test[:, None, None], 3 * data.values, data.values))
    assert same_weights(fit(data, name), fit(changed, name))
    assert not same_weights(fit(data, name), fit(data, name, seed=1))


@pytest.mark.parametrize("name", SHORT)
@pytest.mark.parametrize("source", ["chinatown", "freeway"])
def test_a_prediction_does_not_depend_on_its_batch_mates(freeway, source, name):
    data = freeway if source == "freeway" else read(source)
    model, index = fit(data, name), np.arange(50, 350)
    together = model.probabilities(data, index)
    for row in (0, 7, 299):
        np.testing.assert_allclose(model.probabilities(data, index[row : row + 1])[0], together[row], atol=2e-5)


def test_the_prior_is_given_back_after_undersampling(freeway):
    train = prepare(freeway).split.train
    truth, errors = (train.labels[:, 2] == 0).mean(), []
    for correct in (True, False):
        changes = {"calibrate": False, "correct_prior": correct}
        model = fit(freeway, "gradient-boosting", TaskSettings(undersample=120), changes)
        errors.append(abs(model.probabilities(freeway, train.index)[:, 2, 0].mean() - truth))
    assert errors[0] < 0.1 < 0.2 < errors[1]


def test_a_resumed_run_ends_as_an_unbroken_one(freeway, tmp_path, monkeypatch):
    whole, loss, steps = fit(freeway), MTP.loss, []

    def interrupted(*arguments):
        steps.append(None)
        if len(steps) == 4:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(MTP, "loss", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit(freeway, checkpoints=tmp_path)
    resumed = fit(freeway, checkpoints=tmp_path)
    assert len(steps) == 4 + 2 * 2
    assert same_weights(whole, resumed)
    assert resumed.training.curve == whole.training.curve


def test_divergence_is_an_error_that_names_the_remedy(freeway):
    with pytest.raises(RoadstateError, match=r"diverged.*lr="):
        fit(freeway, changes={"lr": 1e20})


def test_cross_validation_scores_each_fold_and_horizon_without_the_test_span(freeway):
    settings, speeds = model_settings("persistence", "congestion"), freeway.speed_mph.copy()
    speeds[1200:] = 10
    one, other = (
        cross_validate(prepare(data), "persistence", settings, 3) for data in (freeway, freeway.with_speeds(speeds))
    )
    assert one == other
    assert len({row["accuracy"] for fold in one for row in fold}) == 9


@pytest.mark.parametrize("changes", [{}, {"context": False}])
def test_the_latest_answers_need_the_look_back_and_nothing_older(changes):
    data = read("simulated-freeway").at_sites(range(4))
    model = fit(data.during(slice(2600)), changes=changes)
    assert model.predictor.look_back(model.task) >= (17 if changes else 7 * 288 - 3 + 6)
    times = data.times[0] + np.arange(model.look_back + 500) * np.timedelta64(5, "m")
    speeds = np.resize(data.speed_mph, (len(times), 4))
    data = TimeTable.of_speeds(speeds, about=data.about, times=times, step_s=data.step_s, sites=data.sites)
    last = data.grid.at_step(-1)
    latest = predict_data(model, data, latest=True)
    assert latest.data.grid.steps == model.look_back + 1
    np.testing.assert_allclose(latest.probabilities, model.probabilities(data, last), atol=1e-6)


@pytest.mark.parametrize("clock", [None, True])
def test_the_papers_model_sees_no_more_of_the_time_than_its_baselines(freeway, clock):
    model = fit(freeway, "mtp-paper", changes={"clock": clock} if clock else {})
    later = replace(freeway, times=freeway.times + np.timedelta64(7, "h"))
    index = np.arange(5200, 5300)
    assert np.array_equal(model.probabilities(freeway, index), model.probabilities(later, index)) != bool(clock)
