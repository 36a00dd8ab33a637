"""The collector against a service that works. A run at 01:05 fills 23:40 to 01:00, across midnight."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from roadstate.data.digitraffic import client
from roadstate.data.digitraffic.columns import WEATHER
from roadstate.data.digitraffic.store import open_store
from roadstate.data.reading import read
from roadstate.errors import RoadstateError
from tests.data.digitraffic_service import OPTICAL, Clock, Service, files, table

FIRST, SECOND = "C0150001", "C0150101"


@pytest.fixture
def service():
    with Service().running() as running:
        yield running


def test_a_row_holds_the_last_reading_and_frame_before_its_time(service, tmp_path):
    run = service.collect(tmp_path)
    assert (run.sites, run.rows, run.frames, run.notes) == (2, 10, 10, ())
    rows = table(tmp_path).loc[FIRST]
    assert list(rows.index) == ["23:40", "00:00", "00:20", "00:40", "01:00"]
    assert list(rows.air_temp_c) == [23.39, 23.59, 0.19, 0.39, 0.59]
    assert set(zip(rows.surface, rows.surface_state, rows.precipitation, strict=True)) == {
        ("snow_ice", "snow", "light_snow")
    }
    assert (tmp_path / rows.frame["01:00"]).read_bytes() == service.picture(
        FIRST, service.now.replace(hour=0, minute=57)
    )
    assert "Fintraffic" in json.loads((tmp_path / "store.json").read_text())["credit"]


def test_a_second_run_changes_nothing_and_asks_for_little(service, tmp_path):
    service.collect(tmp_path)
    before, service.log = files(tmp_path), []
    run = service.collect(tmp_path)
    assert (run.rows, run.frames) == (0, 0)
    assert files(tmp_path) == before
    assert [status for _, status in service.log] == [304, 304]


def test_one_late_run_catches_up_with_many_punctual_ones(service, tmp_path):
    for minutes in (0, 7, 13, 20, 45):
        service.collect(tmp_path / "often", minutes)
    service.collect(tmp_path / "once", hours=3.4)
    often, once = (table(tmp_path / name).filter(regex="^(?!.*(forecast|traffic))") for name in ("often", "once"))
    assert len(often) == 18
    pd.testing.assert_frame_equal(often, once)


def test_the_whole_history_is_taken_and_older_days_are_left_alone(service, tmp_path):
    assert service.collect(tmp_path, hours=24, stations=[FIRST], area=None).frames == 71
    service.collect(tmp_path, 3 * 24 * 60, area=None)
    (tmp_path / "2026-11-30.csv").write_text("not,a,table\n1,2,3\n")
    assert service.collect(tmp_path, 20, area=None).rows == 1


def test_forecasts_and_traffic_are_those_that_stood_at_the_time(service, tmp_path):
    for minutes in (0, 20, 100):
        service.collect(tmp_path, minutes)
    rows = table(tmp_path)
    issued = rows.loc[FIRST].forecast_2h_road_temp_c.dropna()
    assert issued.to_dict() == {"01:20": 1.03, "01:40": 1.23, "02:00": 1.23, "02:20": 1.23}
    assert rows.loc[FIRST, "01:20"].surface_forecast_2h == "partly_icy"
    assert rows.surface_forecast_12h.isna().all()
    assert list(rows.loc[FIRST].traffic_1_veh_h.dropna().index) == list(issued.index)
    assert rows.loc[SECOND].traffic_1_veh_h.isna().all()


def test_a_sensor_labels_a_camera_only_within_the_distance(service, tmp_path):
    service.station_km = [1.9, 2.1]
    run = service.collect(tmp_path)
    assert table(tmp_path).groupby("site")[["surface", "frame"]].count().to_numpy().tolist() == [
        [5, 5],
        [0, 5],
    ]
    assert run.notes == (f"{SECOND}: no road weather station lies within 2 km, so its frames have no labels.",)
    assert not service.collect(tmp_path, max_distance_km=3).notes
    assert not service.collect(tmp_path, 20).notes
    sites = json.loads((tmp_path / "store.json").read_text())["sites"]
    assert sites[SECOND]["weather"] == {"id": "1001", "distance_km": 2.1}


@pytest.mark.parametrize("sensor", [27, 28, OPTICAL])
def test_a_station_that_reports_the_surface_beats_a_nearer_one(service, tmp_path, sensor):
    service.sensors = lambda station, _: {1: 3.0} if station == 1000 else {1: 4.0, sensor: 9.0}
    service.collect(tmp_path, max_distance_km=15)
    assert set(table(tmp_path).loc[FIRST].surface) == {"slush"}


@pytest.mark.parametrize(
    ("choice", "sites"),
    [
        ({"stations": "c01501"}, [SECOND]),
        ({"stations": "C0150009, C01500,C0150001"}, [FIRST, "C0150009"]),
        ({"area": "24.9,60.05,25.1,60.15"}, [SECOND]),
    ],
)
def test_cameras_are_chosen_by_id_or_area_and_remembered(service, tmp_path, choice, sites):
    service.collect(tmp_path, **{"area": None, **choice})
    assert service.collect(tmp_path, 20, area=None).rows == len(sites)
    assert list(table(tmp_path).index.unique("site")) == sites


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({}, "No cameras are chosen"),
        ({"stations": "C09999"}, "no working camera or view 'C09999'"),
        ({"area": "60,24,61,26"}, "No camera lies in the area"),
        ({"area": "26,60,24,61"}, "west,south,east,north"),
        ({"stations": "C01500", "hours": 48}, "hours"),
    ],
)
def test_a_bad_choice_is_named_and_can_be_put_right(service, tmp_path, choice, cause):
    with pytest.raises(RoadstateError, match=cause):
        service.collect(tmp_path, **{"area": None, **choice})
    assert service.collect(tmp_path).rows == 10


def test_requests_keep_to_the_rate(service, tmp_path, monkeypatch):
    clock = Clock()
    monkeypatch.setattr(client, "time", clock)
    run = service.collect(tmp_path, requests_per_minute=60)
    assert clock.seconds == run.requests - 1 == sum("/bucket/" not in path for path, _ in service.log) - 1


def test_a_folder_that_is_not_ours_to_write_is_refused(service, tmp_path):
    (tmp_path / "sites.csv").write_text("mine")
    with pytest.raises(RoadstateError, match="other files"):
        service.collect(tmp_path)
    store = tmp_path / "store"
    service.collect(store)
    with open_store(store), pytest.raises(RoadstateError, match="Another run"):
        service.collect(store)
    day = store / "2026-12-01.csv"
    day.write_text(day.read_text().replace("T00:20:00Z", " 0:20"))
    before = files(store)
    with pytest.raises(RoadstateError, match="no longer as the collector wrote it"):
        service.collect(store, 20)
    assert files(store) == before
    (store / "store.json").write_text('{"format_version": 2}')
    with pytest.raises(RoadstateError, match="format version 2"):
        service.collect(store)


def test_a_store_is_read_with_no_flags_and_its_surface_sensors_are_set_apart(service, tmp_path):
    service.sensors = lambda _, time: (
        dict.fromkeys(WEATHER, 1.0) | {OPTICAL: 1.0, 25: 11.0, 27: 3.0 + time.hour % 2 * 6}
    )
    for minutes in (0, 20):
        service.collect(tmp_path, minutes)
    data = read(tmp_path)
    assert (data.step_s, data.state.shape, data.about.masked) == (1200, (6, 2), {})
    assert list(data.state[:, 0]) == [1, 1, 0, 0, 0, 1]
    assert all(Path(path).is_file() for path in data.frame_paths)
    assert (data.frames >= 0).all()
    assert (data.sites[1].name, data.sites[1].latitude) == ("vt4_Mäntsälä_1", 60.1)
    assert {*WEATHER.values(), "traffic_1_veh_h", "forecast_6h_road_temp_c"} <= {*data.numbers, *data.categories}
    assert {WEATHER[sensor] for sensor in (27, 28, 176, 177, 178, 179)} <= set(data.sensor_fields)
    assert {"surface_forecast_2h", "surface_state_optical"} <= set(data.sensor_fields)


def test_a_version_1_store_is_read_and_carried_on(service, tmp_path):
    """The files in `store-v1` are never made anew: every release must open them as they are."""
    store = shutil.copytree(Path(__file__).with_name("store-v1"), tmp_path / "store")
    data = read(store)
    assert (data.state.ravel().tolist(), len(data.frame_paths)) == ([2, 2, 2], 3)
    before = table(store)
    run = service.collect(store, 40, area=None, hours=1)
    assert (run.sites, run.rows) == (1, 1)
    assert table(store).surface_state_optical.iloc[-1] == "ice"
    pd.testing.assert_frame_equal(table(store).loc[before.index, before.columns], before)
