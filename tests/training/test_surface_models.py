"""Surface models fitted on a little simulated winter: what may reach an answer, outages, and explanations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from typer.testing import CliRunner

import roadstate
from roadstate.artifacts.folder import load_model, save_model
from roadstate.cli import app
from roadstate.data.reading import read
from roadstate.data.simulators import winter
from roadstate.errors import RoadstateError
from roadstate.evaluation.effects import input_effects
from roadstate.evaluation.rollout import _attention, roll_out, rollout
from roadstate.features.frames.encoder import VIT_TINY, embed, frozen_encoder
from roadstate.models.fitting import fit_model
from roadstate.models.registry import model_settings
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.preparation import prepare

SITES, STEP, SIZE = 3, 250, (32, 32)
INDEX = STEP * SITES + np.arange(SITES)
BRIEF = {"epochs": 1, "min_steps": 30, "batch_size": 64, "members": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With a grip column that gives the present state away."""
    folder = tmp_path_factory.mktemp("winter")
    winter.write(folder, sites=SITES, days=4, size=SIZE)
    table = pd.read_csv(folder / "surface.csv")
    table.assign(grip=np.where(table.surface.isin(["dry", "wet"]), 0.8, 0.3)).to_csv(
        folder / "surface.csv", index=False
    )
    return folder


@pytest.fixture(scope="module")
def data(folder):
    return replace(read(folder), cuts=("2024-01-10T12:00", "2024-01-11"))


def fit(data, name="mmtransformer", **changes):
    brief = {"rounds": 10, "leaf_samples": 5} if name == "gradient-boosting" else BRIEF
    return fit_model(prepare(data), name, model_settings(name, "surface", brief | changes))


@pytest.fixture(scope="module")
def default(data):
    return fit(data)


@pytest.fixture(scope="module", params=["mmtransformer", "mmtransformer-paper", "gradient-boosting"])
def model(request, data, default):
    return default if request.param == "mmtransformer" else fit(data, request.param)


def shuffled(data, start, only=None):
    """From step `start` on, other readings at every site: in all columns, or in those named."""

    def mix(name, values):
        if only is not None and name not in only:
            return values
        other = np.random.default_rng(0).permutation(values.ravel()).reshape(values.shape)
        return np.concatenate([values[:start], other[start:]])

    return replace(
        data,
        state=mix("surface", data.state),
        frames=mix("frame", data.frames),
        numbers={name: mix(name, values) for name, values in data.numbers.items()},
        categories={name: replace(field, codes=mix(name, field.codes)) for name, field in data.categories.items()},
    )


def test_nothing_after_t_reaches_an_answer(model, data):
    answers = model.probabilities(data, INDEX)
    np.testing.assert_array_equal(model.probabilities(shuffled(data, STEP + 1), INDEX), answers)
    assert (model.probabilities(shuffled(data, STEP), INDEX) != answers).any(axis=(0, 2)).all()


@pytest.mark.parametrize("column", ["surface", "grip"])
def test_no_sites_state_or_grip_reaches_horizon_0(model, data, column):
    index = np.arange(data.state.size)
    answers, other = (model.probabilities(table, index) for table in (data, shuffled(data, 0, {column})))
    np.testing.assert_array_equal(other[:, 0], answers[:, 0])
    assert (other[:, 1:] != answers[:, 1:]).any()


def test_a_field_flagged_only_at_prediction_time_is_kept_from_horizon_0(default, data):
    flagged = replace(data, sensor_fields=("grip", "road_temp_c"))
    answers, other = (default.probabilities(t, INDEX) for t in (flagged, shuffled(flagged, 0, {"road_temp_c"})))
    np.testing.assert_array_equal(other[:, 0], answers[:, 0])


def test_the_test_span_does_not_reach_the_fit(default, data):
    other = fit(shuffled(data, 3 * 72))
    np.testing.assert_array_equal(other.probabilities(data, INDEX), default.probabilities(data, INDEX))


def test_each_modality_alone_ignores_the_other(data):
    fields = {"surface", *data.numbers, *data.categories}
    for inputs, used, ignored in (("frames", {"frame"}, fields), ("fields", fields, {"frame"})):
        model = fit(data, inputs=inputs)
        answers = model.probabilities(data, INDEX)
        np.testing.assert_array_equal(model.probabilities(shuffled(data, 0, ignored), INDEX), answers)
        assert (model.probabilities(shuffled(data, 0, used), INDEX) != answers).any()
    with pytest.raises(RoadstateError, match="no readable camera frames"):
        fit(replace(data, frames=None, frame_paths=()), inputs="frames")


def test_horizons_may_come_in_any_order(default, data):
    prepared = prepare(data, TaskSettings(horizons_min=(60, 0)))
    model = fit_model(prepared, "mmtransformer", default.settings)
    answers, other = (model.probabilities(table, INDEX) for table in (data, shuffled(data, 0, {"surface"})))
    assert (other != answers).any(axis=(0, 2)).tolist() == [True, False]


def test_it_answers_with_no_camera_and_no_surface_sensor(default, data):
    bare = replace(data, frames=None, frame_paths=(), state=np.full_like(data.state, -1))
    np.testing.assert_allclose(default.probabilities(bare, INDEX).sum(axis=-1), 1, atol=1e-5)


def test_a_frozen_encoder_is_named_and_a_fine_tuned_one_is_stored(default, data, tmp_path):
    tuned = fit(data, fine_tune=True, window=1, min_steps=0, epoch_samples=32, batch_size=16)
    start, now = (
        frozen_encoder(VIT_TINY, SIZE).blocks[0].attn.qkv.weight,
        tuned.predictor.network.encoder.blocks[0].attn.qkv.weight,
    )
    assert 0 < (now - start).abs().max() < 1e-3
    sizes = {}
    for name, model in (("frozen", default), ("tuned", tuned)):
        save_model(model, tmp_path / name)
        sizes[name] = sum(path.stat().st_size for path in (tmp_path / name).rglob("*"))
    assert sizes["frozen"] < 2e6 < 2e7 < sizes["tuned"]
    assert any(VIT_TINY in path.read_text() for path in (tmp_path / "frozen").rglob("*.json"))
    loaded = load_model(tmp_path / "tuned")
    np.testing.assert_array_equal(loaded.probabilities(data, INDEX), tuned.probabilities(data, INDEX))
    assert rollout(loaded, np.zeros((1, 3, *SIZE), np.uint8)).shape == (1, 2, 2)


def test_rollout_multiplies_the_layers_from_the_last_to_the_first():
    first, second = torch.tensor([[0.0, 1], [0, 1]]), torch.tensor([[1.0, 0], [1, 0]])
    assert roll_out([first[None, None], second[None, None]])[0].tolist() == [[0.5, 0.5], [0.25, 0.75]]


def test_rollout_uses_the_encoders_own_attention(monkeypatch):
    vit, pixels, own = frozen_encoder(VIT_TINY, SIZE), torch.arange(3072).view(1, 3, *SIZE).byte(), []
    layers = _attention(vit, pixels)
    monkeypatch.setattr(vit.blocks[-1].attn, "fused_attn", False)
    with vit.blocks[-1].attn.attn_drop.register_forward_hook(lambda _, __, output: own.append(output)):
        embed(vit, pixels)
    torch.testing.assert_close(layers[-1], own[0], atol=1e-4, rtol=0)


def test_effects_are_those_of_withholding_an_input(default, data):
    effects = input_effects(default, data, INDEX)
    with_frames, without = (default.probabilities(table, INDEX) for table in (data, replace(data, frames=None)))
    np.testing.assert_allclose(effects["camera frames"], without[..., 0] - with_frames[..., 0], atol=1e-5)
    assert effects["grip"].any(axis=0).tolist() == [False, True, True]


def test_explain_draws_each_site_and_replaces_only_its_own_output(default, folder, tmp_path):
    out = tmp_path / "why"
    save_model(default, tmp_path / "model")
    result = CliRunner().invoke(app, ["explain", str(tmp_path / "model"), str(folder), "--out", str(out)])
    assert result.exit_code == 0, result.output
    page = (out / "explanation.md").read_text()
    assert [path.name in page for path in out.glob("rollout-*.png")] == [True] * SITES
    assert "not being tested" not in page
    assert {"camera frames", "road_temp_c"} < set(pd.read_csv(out / "effects.csv").input)

    table = pd.read_csv(folder / "surface.csv").drop(columns="frame").replace({"sim-01": "=<b>"})
    written = roadstate.explain(fit(read(table)), table[(table.site != "sim-02") | (table.index < 99)], out)
    page = written.page.read_text()
    assert "attention between modalities is not being tested" in page
    assert "no answer: sim-02" in page
    assert "<b>" not in page
    assert set(pd.read_csv(written.effects).site) == {"'=<b>", "sim-03"}
    assert not list(out.glob("rollout-*"))

    (out / "mine.txt").write_text("keep")
    for taken in (out, out / "mine.txt", tmp_path / "model"):
        with pytest.raises(RoadstateError, match="left alone"):
            roadstate.explain(default, folder, taken)
    assert (out / "mine.txt").read_text() == "keep"
