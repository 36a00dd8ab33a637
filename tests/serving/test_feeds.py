"""Watched files, replays, and a registry alias that moves."""

import shutil
import time
from pathlib import Path

import pandas as pd
import pytest

from roadstate.errors import RoadstateError
from roadstate.serving import running
from tests.operations.processes import wait_for
from tests.serving.conftest import fit


def until(client, key, test):
    deadline = time.monotonic() + 60
    while not test((health := client.get("/health").json())[key]):
        assert time.monotonic() < deadline, health
        time.sleep(0.05)


def until_time(client, moment):
    until(client, "as_of", lambda as_of: str(as_of).startswith(moment[:16]))


def test_files_that_appear_grow_or_are_broken(start, speeds, tmp_path, assert_as_predicted):
    folder, table = tmp_path / "inbox", speeds.table
    folder.mkdir()
    table[:30].to_csv(folder / "first.csv", index=False)
    (folder / "sites.csv").write_text("site,name\nsim-02,Second\n")
    client = start(speeds.model, watch=folder)
    until_time(client, table["time"][29])
    assert client.get("/api/places").json()["sites"][1]["name"] == "Second"

    (folder / "broken.csv").write_text("site,time,speed_mph\nA,never,1\n")
    until(client, "problems", lambda problems: any("broken.csv" in problem for problem in problems))
    text = table[30:40].to_csv(index=False)
    (folder / "growing.csv").write_text(text[:-4])  # The writer has stopped in the middle of a number.
    until_time(client, table["time"][39])
    (folder / "growing.csv").write_text(table[30:42].to_csv(index=False))
    (folder / "broken.csv").unlink()
    until_time(client, table["time"][41])
    until(client, "problems", lambda problems: not problems)
    assert_as_predicted(client, speeds.model, table[:42])
    assert client.service.store.value("SELECT count(*) FROM bodies") == 2

    start.stop()
    table[42:44].to_csv(folder / "while-down.csv", index=False)
    client = start(speeds.model, watch=folder)
    until_time(client, table["time"][43])
    assert_as_predicted(client, speeds.model, table[:44])


def test_one_file_that_is_overwritten_loses_nothing(start, fitted, tmp_path):
    path = tmp_path / "latest.csv"
    path.write_text("site,time,speed_mph\n")
    client = start(fitted, watch=path)
    for count, (minute, speed) in enumerate((("08:02", 20), ("08:04", 40), ("08:06", 55)), start=1):
        path.write_text(f"site,time,speed_mph\nA,2024-04-09 {minute},{speed}\n")
        wait_for(lambda count=count: client.service.store.value("SELECT count(*) FROM bodies") == count, pause=0.02)
    until_time(client, "2024-04-09 08:10")
    assert client.stored(2).speed_mph.ravel().tolist() == [30, 55]


def test_a_file_for_each_station_is_not_taken_for_one_site(start, speeds, tmp_path):
    for site in ("sim-01", "sim-02"):
        speeds.table[["time", site]][:12].set_axis(["time", "speed_mph"], axis=1).to_csv(
            tmp_path / f"{site}.csv", index=False
        )
    client = start(speeds.model, watch=tmp_path)
    until(client, "problems", lambda problems: any("sim-02.csv names no site" in problem for problem in problems))
    until_time(client, speeds.table["time"][11])
    assert client.stored(12).speed_mph.ravel().tolist() == speeds.table["sim-01"][:12].tolist()


def test_the_coming_weather_is_read_again_when_it_changes(start, surfaces, tmp_path, assert_as_predicted):
    table, path = surfaces.table.drop(columns="frame")[: 4 * 300], tmp_path / "weather.csv"
    weather = pd.DataFrame({"time": pd.date_range(table["time"].iloc[-1][:13], periods=8, freq="h")})
    path.write_text("half written")
    client = start(surfaces.model, forecast=path)
    client.deliver(table)
    without = client.forecasts()
    until(client, "problems", lambda problems: "coming weather is not used" in problems[0])
    weather.assign(air_temp_c=-9.0, dew_point_c=-9.5, precipitation_mm=3.0).to_csv(path, index=False)
    until(client, "problems", lambda problems: not problems)
    assert_as_predicted(client, surfaces.model, table, "--forecast", path)
    assert not client.forecasts().equals(without)


def test_the_collector_s_store_can_be_watched(start, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "data" / "store-v1", tmp_path / "collected")
    table = pd.concat(map(pd.read_csv, sorted(folder.glob("2*.csv"))), ignore_index=True)
    times = pd.date_range(end=table["time"].max(), periods=200, freq="20min")
    record = pd.concat([table[:1]] * 200).assign(time=times, surface=["dry", "snow", "dry", "slush"] * 50)
    client = start(fit(record.drop(columns="frame"), tmp_path / "model", "persistence"), watch=folder)
    until_time(client, table["time"].max().replace("T", " "))
    places = client.get("/api/places").json()["sites"]
    assert [site["name"] for site in places] == pd.read_csv(folder / "sites.csv")["name"].tolist()
    assert client.get("/api/sites/0/frame").headers["content-type"] == "image/jpeg"


def test_a_replay_plays_to_its_end_resumes_and_keeps_to_its_own_store(start, speeds, tmp_path, assert_as_predicted):
    table = speeds.table[:300]
    table.to_csv(tmp_path / "record.csv", index=False)
    replay = {"replay": str(tmp_path / "record.csv")}
    client = start(speeds.model, **replay, replay_from=table["time"][295], replay_speed=1)
    assert_as_predicted(client, speeds.model, table[:296])
    client = start(speeds.model, **replay, replay_speed=1e6)
    until_time(client, table["time"][299])
    assert_as_predicted(client, speeds.model, table)
    assert client.service.store.value("SELECT count(*) FROM forecasts") == 5

    with pytest.raises(RoadstateError, match="holds a replay"):
        start(speeds.model)
    start(speeds.model, store=tmp_path / "live").deliver(table[:24])
    with pytest.raises(RoadstateError, match="holds other readings"):
        start(speeds.model, **replay, store=tmp_path / "live")
    with pytest.raises(RoadstateError, match="runs from 2024-04-01 00:00"):
        start(speeds.model, **replay, replay_from="2020-01-01")


def test_it_follows_an_alias_without_a_restart(
    start, speeds, fitted, surfaces, tmp_path, monkeypatch, assert_as_predicted
):
    from roadstate.tracking.store import open_tracking

    monkeypatch.setattr(running, "REGISTRY_POLL_S", 0.1)
    registry, experiment = open_tracking()
    registry.create_registered_model("served")

    def promote(folder):
        run = registry.create_run(experiment).info
        registry.log_artifacts(run.run_id, str(folder), "model")
        version = registry.create_model_version("served", f"{run.artifact_uri}/model", run.run_id).version
        registry.set_registered_model_alias("served", "champion", version)

    promote(fitted)
    client = start("models:/served@champion")
    client.deliver(speeds.table[:90])
    promote(surfaces.model)
    until(client, "problems", lambda problems: any("models:/served/1 stays" in problem for problem in problems))
    assert_as_predicted(client, fitted, speeds.table[:90])
    promote(fit(speeds.data, tmp_path / "trees", "gradient-boosting", {"rounds": 3, "max_samples": 500}))
    until(client, "model", lambda name: name == "models:/served/3")
    assert_as_predicted(client, tmp_path / "trees", speeds.table[:90])
