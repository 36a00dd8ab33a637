"""A task and a model from outside the package are fitted, stored and used like the built-in ones."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import roadstate
from roadstate.models import registry as models
from roadstate.tasks import registry as tasks

PLUGIN = '''
import json
from dataclasses import dataclass

import numpy as np

import roadstate
from roadstate.models.predictor import Fit, Forecast, Predictor
from roadstate.reporting.views.timed import TimeViews
from roadstate.tasks.samples import Labels
from roadstate.tasks.timed import TimeTask
from roadstate.tasks.timeline import horizon_steps, split_spans


class SpeedingViews(TimeViews):
    title = "Speeding"
    trouble = "too fast"


@dataclass(frozen=True, kw_only=True)
class Speeding(TimeTask):
    """Will the mean speed be over 70 mph in ten minutes?"""

    name = "speeding"
    reads = "congestion"
    default_model = "by-hour"
    fresh_s = 900
    views = "outside:SpeedingViews"

    @classmethod
    def label(cls, data):
        codes = np.where(data.present, data.speed_mph > 70, -1).astype(np.int8)
        return Labels(classes=("lawful", "speeding"), codes=codes)

    @classmethod
    def split(cls, data, labels, settings):
        cuts = (data.grid.steps // 2, 3 * data.grid.steps // 4)
        return split_spans(labels, horizon_steps((10,), data.step_s), cuts, lead=0)

    @classmethod
    def fit(cls, data, labels, split, settings):
        sites = tuple(site.id for site in data.sites)
        return cls(classes=labels.classes, horizons_min=(10,), sites=sites, steps_per_day=data.steps_per_day)

    def codes(self, data):
        return self.label(data).codes

    def look_back(self, settings):
        return 0

    def values(self, data):
        return data.speed_mph

    def inputs(self, data, settings):
        hours = (data.times + np.timedelta64(10, "m")).astype("datetime64[h]").astype(int) % 24
        return lambda cells: {"hour": hours[data.grid.step_of(cells)]}


@dataclass
class ByHour(Predictor):
    """The classes' shares and the speed's quantiles at each hour of the day."""

    defaults = {"speeding": {"window": 1}}
    settings: object
    table: dict

    @classmethod
    def fit(cls, job):
        task, data, train = job.prepared.task, job.prepared.data, job.prepared.split.train
        hours = task.inputs(data, job.settings)(train.index)["hour"]
        speeds = task.target_values(data, train.index)[:, 0]
        table = {
            "counts": [(np.bincount(train.labels[hours == hour, 0], minlength=2) + 1).tolist() for hour in range(24)],
            "speeds": [np.quantile(speeds[hours == hour], [0.1, 0.5, 0.9]).tolist() for hour in range(24)],
        }
        return Fit(cls(job.settings, table), len(train))

    def predict(self, task, data, index):
        hours = task.inputs(data, self.settings)(index)["hour"]
        logits = np.log(np.array(self.table["counts"], np.float32))
        return Forecast(logits[hours, None], np.array(self.table["speeds"], np.float32)[hours, None])

    def files(self):
        return {"hours.json": json.dumps(self.table).encode()}

    @classmethod
    def from_files(cls, files, settings):
        return cls(settings, json.loads(files["hours.json"]))


roadstate.register_task(Speeding)
roadstate.register_model("by-hour", ByHour)
'''


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It holds the plugin, speeds that are 76 mph before 05:00 and 60 after, and a model that was fitted on them."""
    folder = tmp_path_factory.mktemp("outside")
    (folder / "outside.py").write_text(PLUGIN)
    times = pd.date_range("2024-03-04", "2024-03-12 02:00", freq="5min")
    speeds = np.where(times.hour < 5, 76, 60) + np.random.default_rng(0).normal(0, 1, len(times))
    pd.DataFrame({"time": times, "site": "a", "speed_mph": speeds.round(1)}).to_csv(folder / "speeds.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        __import__("outside")
        roadstate.fit(folder / "speeds.csv", folder / "model", task="speeding")
        yield folder
    del models.MODELS["by-hour"], tasks.TASKS["speeding"], sys.modules["outside"]


def predict_by_command(folder, plugins):
    environment = os.environ | {"ROADSTATE_PLUGINS": plugins}
    command = [sys.executable, "-c", "from roadstate.cli import main; main()", "predict", "model", "speeds.csv"]
    return subprocess.run(
        [*command, "--latest", "--out", "now.csv"], cwd=folder, env=environment, capture_output=True, text=True
    )


def test_they_are_stored_scored_and_asked(folder):
    model = roadstate.load(folder / "model")
    assert (model.name, model.task.name) == ("by-hour", "speeding")
    assert roadstate.evaluate(model, folder / "speeds.csv").scores[0]["accuracy"] == 1
    answers = roadstate.predict(model, folder / "speeds.csv", latest=True)
    assert answers.table()["label"].to_list() == ["speeding"]
    np.testing.assert_allclose(answers.quantiles[0, 0], [74.7, 76, 77.3], atol=0.5)
    assert "by-hour" in (folder / "model" / "report.md").read_text()


def test_the_command_finds_them_through_the_environment(folder):
    assert predict_by_command(folder, "outside").returncode == 0
    assert pd.read_csv(folder / "now.csv")["label"].tolist() == ["speeding"]


def test_a_model_folder_alone_imports_no_plugin(folder):
    refused = predict_by_command(folder, "")
    assert refused.returncode == 1
    assert "Unknown model 'by-hour'" in refused.stderr
    assert "Traceback" not in refused.stderr
