"""Faulty frames in a table of road weather."""

import numpy as np
import pandas as pd
import pytest

import roadstate
from roadstate.data.reading import read
from roadstate.models.fitting import fit_model
from roadstate.models.registry import model_settings
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.preparation import prepare
from tests.images import pictures
from tests.images.pictures import save, scene

FAULTY = {"black": pictures.black, "offline": pictures.placeholder, "lens": pictures.covered, "turned": pictures.turned}


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    folder = tmp_path_factory.mktemp("camera")
    states = np.array(["dry", "snowy"])[np.arange(200) // 10 % 2]
    table = pd.DataFrame(
        {"site": "a", "time": pd.date_range("2026-01-01", periods=200, freq="20min"), "surface": states}
    )
    table["air_temp_c"] = np.sin(table.index / 7).round(1)
    table["frame"] = [
        str(save(scene(1, state, n % 10), folder / f"{state}{n % 10}.png")) for n, state in enumerate(states)
    ]
    settings = model_settings(
        "mmtransformer", "surface", {"epochs": 1, "min_steps": 20, "members": 1, "batch_size": 32}
    )
    return table, fit_model(prepare(read(table), TaskSettings(horizons_min=(0, 20))), "mmtransformer", settings)


@pytest.mark.parametrize("fault", FAULTY)
def test_it_gives_no_answer_unless_the_state_is_measured(camera, tmp_path, fault):
    table, model = camera
    table = table.head(20).copy()
    table.loc[19, "frame"] = str(save(FAULTY[fault](), tmp_path / "frame.png"))
    unmeasured = roadstate.predict(model, table.drop(columns="surface")).to_pandas().tail(4)
    assert unmeasured.status.tolist() == ["ok", "ok", "no_view", "no_view"]
    assert unmeasured.label.isna().tolist() == [False, False, True, True]
    measured = roadstate.predict(model, table)
    table.loc[19, "frame"] = None
    np.testing.assert_array_equal(measured.probabilities, roadstate.predict(model, table).probabilities)
    assert measured.to_pandas().label.notna().all()
