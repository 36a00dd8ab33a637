"""Champion and challenger in a real registry, and scoring with the champion."""

import re
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import roadstate
from roadstate import progress
from roadstate.cli import app
from roadstate.cli.running import run
from roadstate.data.reading import read
from roadstate.errors import RoadstateError
from roadstate.operations import registry
from roadstate.operations.contest import fresh_samples, hold_contest
from roadstate.operations.drift import measure_drift, stability_index
from roadstate.operations.retrain import retrain
from roadstate.operations.score import score
from roadstate.tracking.registered import RegistryDownError
from tests.operations.processes import free_ports

BOOSTING = {"model": "gradient-boosting", "settings": {"rounds": 30}}


def changed(speeds, folder, change):
    change(pd.read_csv(speeds, index_col=0)).to_csv(folder / "changed.csv")
    return folder / "changed.csv"


@pytest.fixture(scope="module")
def history(own_registry, speeds):
    """Persistence, then a better model, then persistence again."""
    return [retrain(speeds, "persistence"), retrain(speeds, **BOOSTING), retrain(speeds, "persistence")]


@pytest.fixture(scope="module")
def champion(history):
    return registry.load_champion("congestion")


def test_only_a_better_challenger_becomes_the_champion(history, champion):
    assert [(one.version, one.champion) for one in history] == [("1", "1"), ("2", "2"), ("3", "2")]
    assert (champion.version, champion.model.name) == ("2", "gradient-boosting")
    won, lost = history[1].contest, history[2].contest
    assert won.challenger == lost.champion > lost.challenger == won.champion


def test_the_contest_scores_as_evaluate_does_and_a_tie_is_no_win(champion, speeds):
    tie, rows = hold_contest(champion.model, champion.model, read(speeds)), roadstate.evaluate(champion.model, speeds)
    assert not tie.won
    assert tie.champion == pytest.approx(np.mean([row["macro_f1"] for row in rows.scores]))


def test_a_challenger_cannot_win_on_data_older_than_the_champions(champion, speeds, tmp_path):
    done = retrain(changed(speeds, tmp_path, lambda rows: rows[: 288 * 5]), **BOOSTING)
    assert (done.champion, done.contest.samples) == ("2", 0)


def test_series_that_the_champion_has_seen_are_left_out(own_registry, tmp_path):
    cases = np.random.default_rng(0).normal(size=(120, 8))
    rows = pd.DataFrame(cases).add_prefix("t").assign(label=np.where(cases[:, 0] > 0, "up", "down"))
    old, new = (
        roadstate.fit(part, tmp_path / str(len(part)), model="gradient-boosting", settings={"rounds": 3}, refit=refit)
        for part, refit in ((rows[:60], True), (rows, False))
    )
    fresh = fresh_samples(old.model, new.model, read(rows)).index
    assert 0 < len(fresh) < new.scores[0]["n_test"]
    assert fresh.min() >= 60


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows.mask(np.random.default_rng(0).random(rows.shape) < 0.4, 999), "fails validation. Many gaps"),
        (lambda rows: rows.add_prefix("other-"), "shares no site"),
    ],
)
def test_poor_or_foreign_data_registers_nothing(champion, speeds, tmp_path, change, cause):
    client = registry.open_tracking()[0]
    before = len(client.search_model_versions())
    with pytest.raises(RoadstateError, match=cause):
        retrain(changed(speeds, tmp_path, change), **BOOSTING)
    assert len(client.search_model_versions()) == before
    assert registry.champion_versions()["congestion"] == "2"


def test_the_alias_stays_if_it_moved_during_the_contest(history):
    with pytest.raises(RoadstateError, match="Version 2 became the champion"):
        registry.promote("congestion", "3", beaten="1")


def test_drift_is_small_for_more_of_the_same_and_large_for_slower_traffic(champion, speeds, tmp_path):
    assert stability_index({"a": 0.5, "b": 0.5}, {"a": 0.75, "b": 0.25}) == pytest.approx(0.25 * np.log(3))
    assert measure_drift(champion.model, champion.reference, read(speeds)).shifted == []
    slower = read(changed(speeds, tmp_path, lambda rows: rows.drop(columns="sim-01") * 0.8))
    drift = measure_drift(champion.model, champion.reference, slower)
    assert (set(drift.shifted), drift.new_sites, drift.absent_sites) == ({"speed_mph", "class"}, 0, 1)


def test_score_writes_the_champions_latest_answers(champion, speeds, tmp_path):
    before_the_rush = {"as_of": "2024-04-12 06:00"}
    scores = score(speeds, out=tmp_path, false_alarm_rate=0.9, options=before_the_rush)
    expected = roadstate.predict(champion.model, speeds, latest=True, **before_the_rush)
    assert np.array_equal(pd.read_csv(tmp_path / "predictions.csv").p_low.astype("f4"), expected.table()["p_low"])
    assert len(pd.read_csv(tmp_path / "warnings.csv")) == len(expected.warnings(0.9)) > 0
    assert "sim-01" in (tmp_path / "page.html").read_text()
    assert scores.version == "2"
    with pytest.raises(RoadstateError, match="no champion of other"):
        score(speeds, name="other")
    with pytest.raises(RoadstateError, match="would be read as data"):
        score(speeds.parent, out=speeds.parent)


def test_the_commands_need_no_server_and_a_model_has_an_address(champion, speeds, tmp_path, capsys):
    def command(*arguments):
        status = run(app, list(map(str, arguments)))
        said = capsys.readouterr()
        return status, said.out + said.err

    status, said = command("retrain", speeds, "--model", "persistence", "--name", "ring", "--unit", "mph")
    assert status == 0
    assert "Version 1 is the champion of ring" in said
    assert "Data Docs of speeds.csv" in Path(re.search(r"go to (.+html)", said)[1]).read_text()
    assert command("score", speeds, "--name", "ring", "--out", tmp_path)[0] == 0
    assert command("predict", "models:/ring@champion", speeds, "--latest", "--out", tmp_path / "own.csv")[0] == 0
    assert (tmp_path / "own.csv").read_text() == (tmp_path / "predictions.csv").read_text()
    assert "gradient-boosting on" in command("evaluate", "models:/congestion@champion", speeds)[1]
    assert "persistence on" in command("evaluate", "models:/congestion/1", speeds)[1]


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("models:/congestoin@champion", "Unknown registered model 'congestoin'.*congestion"),
        ("models:/congestion@best", "Unknown alias of congestion 'best'.*champion"),
        ("models:/congestion/99", "Unknown version"),
        ("models:/congestion", "models:/NAME@ALIAS"),
    ],
)
def test_a_wrong_address_is_named(history, address, cause):
    with pytest.raises(RoadstateError, match=cause):
        roadstate.load(address)


def test_long_work_reports_its_progress_to_a_flows_log(monkeypatch):
    lines = []
    monkeypatch.setattr(progress, "LOG_EVERY_S", 0)
    with progress.progress_to(lines.append):
        for _ in progress.progress(range(3), "training"):
            time.sleep(0.4)
    assert lines[-1].startswith("training: 100% 3/3")


def test_a_challenger_outlives_the_registry_going_down(own_registry, speeds, monkeypatch):
    from roadstate.operations import retrain as module

    fits, uri = [], f"sqlite:///{own_registry / 'mlflow.db'}"

    def fit_as_the_server_goes(*arguments, **named):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_ports(1)[0]}")
        fits.append(roadstate.fit(*arguments, **named))
        return fits[-1]

    monkeypatch.setattr(module, "fit", fit_as_the_server_goes)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with pytest.raises(RegistryDownError, match="challenger is kept"):
        retrain(speeds, "persistence", name="kept")
    with pytest.raises(RegistryDownError, match="Check MLFLOW_TRACKING_URI"):
        retrain(speeds, "persistence", name="kept")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert (retrain(speeds, "persistence", name="kept").champion, len(fits)) == ("1", 1)
