"""The columns of a prediction, the rule for its label, and how sure persistence may be."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadstate.data.types import About, Site, TimeTable
from roadstate.evaluation.predictions import predict_data
from roadstate.evaluation.scoring import score
from roadstate.models.fitting import fit_model
from roadstate.models.registry import model_settings
from roadstate.operations.pyfunc_export import _signature
from roadstate.tasks.preparation import prepare
from roadstate.training.calibration import Calibration, softmax

START = np.datetime64("2024-03-04T00:00:00")


def speeds(values, **fields):
    times = START + np.arange(len(values)) * np.timedelta64(300, "s")
    sites = tuple(Site(id=f"s{number}", free_flow_mph=65) for number in range(values.shape[1]))
    return TimeTable.of_speeds(values, about=About(name="road"), times=times, step_s=300, sites=sites, **fields)


def fitted(data, name, **settings):
    return fit_model(prepare(data), name, model_settings(name, data.task, settings))


@pytest.fixture(scope="module")
def quiet():
    """Free flow for weeks, with a dip of one step now and then: `low` nearly always lasts, and the others never."""
    values = np.random.default_rng(0).normal(66, 1, (6000, 2))
    values[::700] = 50
    values[350::700] = 20
    return speeds(values)


@pytest.fixture(scope="module")
def persistence(quiet):
    return fitted(quiet, "persistence")


def test_persistence_keeps_its_class_and_is_never_99_percent_sure(quiet, persistence):
    answers = predict_data(persistence, quiet)
    table = answers.table()
    assert (table["label"] == table["measured"]).all()
    assert table["label"].n_unique() == 3
    assert answers.probabilities.max() == pytest.approx(0.98)
    assert table.filter(label="high")["p_high"].max() < 0.51
    assert answers.warnings().is_empty()


def test_persistence_is_as_sure_as_a_class_lasted():
    jammed = np.arange(4800) % 48 < 12
    data = speeds(np.where(jammed, 20.0, 66.0)[:, None] + np.random.default_rng(0).normal(0, 1, (4800, 1)))
    table = predict_data(fitted(data, "persistence"), data.during(slice(3)), latest=True).table()
    np.testing.assert_allclose(table["p_high"][:2], [9 / 12, 6 / 12], atol=0.01)


def test_the_new_columns_follow_the_old_ones(persistence):
    data = speeds(np.array([[66.0, 64], [30, 65], [np.nan, 66]]))
    table = predict_data(persistence, data, latest=True).table()
    assert table.columns[7:] == [
        "status",
        "valid_time",
        "measured",
        "risk",
        "speed_mph",
        "speed_lo_mph",
        "speed_hi_mph",
    ]
    assert (table["valid_time"] - table["time"]).dt.total_minutes().to_list() == [15, 30, 60] * 2
    assert table["measured"].to_list() == ["high"] * 3 + ["low"] * 3
    assert table["speed_mph"].to_list() == [30] * 3 + [66] * 3
    np.testing.assert_allclose(table["risk"], 1 - table["p_low"], atol=1e-6)
    np.testing.assert_allclose((table["speed_hi_mph"] - table["speed_lo_mph"])[3:], 2 * 1.28 * 2**0.5, atol=0.2)


def test_metric_data_is_answered_in_kmh_and_a_zone_is_kept(persistence):
    data = speeds(np.full((2, 1), 50.0), utc_offsets_s=np.array([7200, 7200], np.int32))
    data = replace(data, about=About(name="road", metric=True))
    table = predict_data(persistence, data, latest=True).table()
    assert table.columns[-3:] == ["speed_kmh", "speed_lo_kmh", "speed_hi_kmh"]
    assert table["speed_kmh"][0] == pytest.approx(80.47)
    assert table["valid_time"][-1] == "2024-03-04 01:05:00+02:00"


def test_the_mlflow_signature_has_speeds_in_both_units(quiet, persistence):
    outputs = _signature(persistence, predict_data(persistence, quiet, latest=True).table()).outputs.input_dict()
    assert {outputs[name].type.name for name in ("risk", "speed_mph", "speed_hi_kmh")} == {"float"}
    assert (outputs["valid_time"].required, outputs["measured"].required) == (True, False)


def test_a_task_can_add_columns(quiet, persistence, monkeypatch):
    def slowest(self, data, index, quantiles):
        return {"slowest": pl.Series(quantiles[..., 1].min(axis=1))}

    monkeypatch.setattr(type(persistence.task), "further_columns", slowest)
    table = predict_data(persistence, quiet, latest=True).table()
    np.testing.assert_allclose(table[:, -1], table["speed_mph"], atol=0.01)


@given(seed=st.integers(0, 1000))
def test_a_label_is_never_milder_than_the_likeliest_class(seed):
    random = np.random.default_rng(seed)
    calibration = replace(Calibration.plain(2, 3), weights=np.exp(random.normal(0, 1, (2, 3))))
    probabilities = softmax(random.normal(size=(50, 2, 3)))
    assert (calibration.decide(probabilities) >= probabilities.argmax(axis=-1)).all()


def test_horizon_0_is_labelled_by_the_measurement_and_scored_by_the_guess():
    random = np.random.default_rng(0)
    state = 2 * (random.random((600, 2)) < 0.2).astype(np.int8)
    state[-4:, 1] = -1
    state[-1, 0] = 2
    data = TimeTable(
        task="surface",
        about=About(name="winter"),
        times=START + np.arange(600) * np.timedelta64(1200, "s"),
        step_s=1200,
        sites=(Site(id="a"), Site(id="b")),
        present=np.ones((600, 2), bool),
        state=state,
        numbers={"air_temp_c": random.normal(size=(600, 2)).astype(np.float32)},
    )
    model = fitted(data, "gradient-boosting", context=False, window=1)
    answers = predict_data(model, data, latest=True)
    now = answers.table().filter(horizon_min=0)
    assert now["measured"].to_list() == ["snow_ice", None]
    assert now["label"].to_list() == ["snow_ice", model.task.classes[answers.guesses[1, 0]]]
    assert score(model, data, prepare(data).split.test).rows()[0]["macro_f1"] < 0.7
