"""A registered model of each task, loaded by MLflow and served by it."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from typer.testing import CliRunner

import roadstate.data
from roadstate.cli import app
from roadstate.data.simulators import winter
from roadstate.operations.retrain import retrain
from tests.operations.processes import model_server

SERIES = Path(roadstate.data.__file__).parent / "bundled/Chinatown_TEST.tsv"
BRIEF = {"epochs": 1, "min_steps": 5}


@pytest.fixture(scope="module")
def weather(tmp_path_factory):
    folder = tmp_path_factory.mktemp("winter")
    winter.write(folder, sites=2, days=6, size=(32, 32))
    return folder / "surface.csv"


@pytest.fixture(scope="module")
def models(own_registry, speeds, weather):
    retrain("chinatown", "lightts", settings=BRIEF)
    retrain(speeds, "mtp", settings=BRIEF | {"textual": False, "epoch_samples": 1000})
    retrain(weather, "mmtransformer", settings=BRIEF | {"epoch_samples": 200})
    return {task: mlflow.pyfunc.load_model(f"models:/{task}@champion") for task in ("series", "congestion", "surface")}


def predicted(task, data, folder, *flags):
    """What the command writes."""
    model = Path(mlflow.artifacts.download_artifacts(f"models:/{task}@champion", dst_path=folder)) / "artifacts/model"
    done = CliRunner().invoke(app, ["predict", str(model), str(data), "--out", str(folder / "out.csv"), *flags])
    assert done.exit_code == 0, done.exception
    return pd.read_csv(folder / "out.csv", dtype={"label": str})


def assert_same(served, written):
    shares = dict.fromkeys(written.select_dtypes("float"), "float32")
    rest = {name: "string" for name in written if name not in shares}
    assert len(written)
    pd.testing.assert_frame_equal(served.astype(shares | rest), written.astype(shares | rest), check_exact=True)


def recent_weather(weather):
    """A file of the last readings, and the request that holds the same."""
    rows = pd.read_csv(weather).sort_values("time").tail(30)
    rows.to_csv(path := weather.with_name("recent.csv"), index=False)
    content = rows.frame.map(lambda name: base64.b64encode((weather.parent / name).read_bytes()).decode(), "ignore")
    return path, rows.assign(frame=content)


@pytest.mark.parametrize("task", ["series", "congestion", "surface"])
def test_a_model_has_a_signature_an_example_its_requirements_and_no_pickle(models, task, tmp_path):
    folder = Path(mlflow.artifacts.download_artifacts(f"models:/{task}@champion", dst_path=tmp_path))
    answers = models[task].predict(models[task].input_example)
    assert list(answers) == models[task].metadata.get_output_schema().input_names()
    assert set(models[task].input_example) <= set(models[task].metadata.get_input_schema().input_names())
    assert "torch==" in (folder / "requirements.txt").read_text()
    assert (folder / "code/roadstate/__init__.py").exists()
    assert not list(folder.rglob("*.pkl"))


def test_series_are_answered_as_by_the_command(models, tmp_path):
    request = pd.DataFrame({"values": np.loadtxt(SERIES)[:, 1:].tolist()})
    assert_same(models["series"].predict(request), predicted("series", SERIES, tmp_path))


@pytest.mark.parametrize("latest", [False, True])
@pytest.mark.parametrize("layout", ["wide", "long"])
def test_speeds_are_answered_as_by_the_command_dirty_and_stale_ones_too(models, speeds, tmp_path, layout, latest):
    request = pd.read_csv(speeds).tail(40).reset_index(drop=True)
    request.loc[30:, "sim-02"], request.loc[5, "sim-01"], request.loc[6, "sim-01"] = np.nan, 0, 999
    if layout == "long":
        request = request.rename(columns={"sim-04": "new"}).melt("time", var_name="site", value_name="speed_kmh")
    request.to_csv(tmp_path / "in.csv", index=False)
    served = models["congestion"].predict(request, params={"latest": latest})
    assert_same(served, predicted("congestion", tmp_path / "in.csv", tmp_path, *["--latest"] * latest))
    assert ("stale" in set(served.status)) == latest


def test_frames_travel_in_the_request_and_count(models, weather, tmp_path):
    path, request = recent_weather(weather)
    served = models["surface"].predict(request)
    assert_same(served, predicted("surface", path, tmp_path))
    assert not served.equals(models["surface"].predict(request.drop(columns="frame")))


@pytest.mark.parametrize(
    ("task", "request_", "cause"),
    [
        ("series", {"values": [[1, 2, 3]]}, "24 steps"),
        ("series", {"values": ["data.csv"]}, "row 0 is no series"),
        ("series", {"values": [[[1] * 24] * 2, [1] * 24]}, "channels"),
        ("series", {"speed": [1]}, "missing inputs ['values']"),
        ("congestion", {"time": ["2024-01-01 10:00"], "site": ["a"], "velocity": [1]}, "has no speeds"),
        ("congestion", {"time": ["soon"], "site": ["a"], "speed_mph": [50]}, "soon"),
        ("congestion", {"time": [], "site": [], "speed_mph": []}, "no rows"),
        ("congestion", {"time": np.arange(2_000_001)}, "over the limit"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(models, task, request_, cause):
    with pytest.raises(MlflowException) as refusal:
        models[task].predict(pd.DataFrame(request_))
    assert refusal.value.get_http_status_code() == 400
    assert cause in refusal.value.message


def test_over_http(models, weather, tmp_path):
    path, request = recent_weather(weather)
    picture = next(weather.parent.rglob("*.jpg"))
    with model_server("models:/surface@champion", tmp_path / "log") as url, httpx.Client(trust_env=False) as web:

        def post(rows, **params):
            body = {"dataframe_split": json.loads(rows.to_json(orient="split", index=False)), "params": params}
            return web.post(url, json=body, timeout=120)

        with ThreadPoolExecutor(4) as clients:
            replies = list(clients.map(lambda _: post(request, latest=True), range(4)))
        as_csv = web.post(url, content=request.to_csv(index=False), headers={"Content-Type": "text/csv"}, timeout=120)
        by_path, no_time = post(request.assign(frame=str(picture))), post(request.drop(columns="time"))
    latest = predicted("surface", path, tmp_path, "--latest")
    for reply in replies:
        assert_same(pd.DataFrame(reply.json()["predictions"]), latest)
    assert_same(pd.DataFrame(as_csv.json()["predictions"]), predicted("surface", path, tmp_path))
    assert (by_path.status_code, no_time.status_code) == (400, 400)
    assert "not its path" in by_path.json()["message"]
    assert "missing inputs ['time']" in no_time.json()["message"]
