"""The collector against a service that fails, and on a machine that does."""

import subprocess
import sys

import pytest
from PIL import Image

from roadstate import retries
from roadstate.errors import RoadstateError
from tests.data.digitraffic_service import FINLAND, OPTICAL, Clock, Service, files, table
from tests.data.local_server import Answer


@pytest.fixture
def service():
    with Service().running() as running:
        yield running


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """The store that a run with no fault makes."""
    folder = tmp_path_factory.mktemp("clean")
    with Service().running() as running:
        running.collect(folder)
    return files(folder)


FAULTS = {
    "too many requests": Answer(status=429),
    "server error": Answer(status=503),
    "empty body": Answer(),
    "error page": Answer(b"<html>Maintenance</html>"),
    "dropped connection": Answer(b"x" * 100, cut_off=True),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_costs_nothing(service, tmp_path, clean, fault):
    service.faults = {part: [FAULTS[fault]] for part in ("v2/stations/data", "data/history", "01/history", ".jpg")}
    assert not service.collect(tmp_path).notes
    assert not any(service.faults.values())
    assert files(tmp_path) == clean


def test_a_time_out_is_retried(service, tmp_path, clean):
    service.faults = {"1000/data/history": [Answer(silent=True)]}
    service.collect(tmp_path, timeout_s=1)
    assert not any(service.faults.values())
    assert files(tmp_path) == clean


def test_waits_double_and_obey_retry_after(service, tmp_path, monkeypatch):
    clock = Clock()
    monkeypatch.setattr(retries, "time", clock)
    service.faults = {".jpg": [Answer(status=500)] * 2 + [Answer(status=429, headers={"Retry-After": "100"})]}
    service.collect(tmp_path, backoff_s=4)
    assert clock.seconds == pytest.approx(4 + 8 + 100, abs=0.01)


@pytest.mark.parametrize(
    ("part", "answer"),
    [
        ("1000/data/history", Answer(status=502)),
        ("1000/data/history", Answer(b'{"id": 1000, "sensorValues": []}')),
        ("C01500/history", Answer(b'{"id": "C01500", "presets": []}')),
        ("C01500/history", Answer(status=404)),
        ("C0150001.jpg", Answer(status=403)),
    ],
)
def test_one_failing_site_is_noted_and_caught_up_later(service, tmp_path, clean, part, answer):
    service.faults = {part: [answer] * 50}
    notes = service.collect(tmp_path).notes
    assert {note.split(":")[0] for note in notes} == {"C0150001"}
    assert table(tmp_path).loc["C0150101"][["surface", "frame"]].count().tolist() == [5, 5]
    service.faults = {}
    service.collect(tmp_path)
    assert files(tmp_path) == clean


def test_an_outage_ends_the_run_and_loses_nothing(service, tmp_path, clean):
    service.faults = {".jpg": [Answer(status=503)] * 1000}
    for _ in range(4):
        with pytest.raises(RoadstateError, match=r"5 requests in a row \(HTTP 503\)"):
            service.collect(tmp_path)
    assert table(tmp_path).surface.count() == 10
    service.faults = {}
    service.collect(tmp_path)
    assert files(tmp_path) == clean


def test_a_run_that_gets_no_answer_at_all_fails(service, tmp_path):
    service.collect(tmp_path)
    service.faults = {"/": [Answer(status=410)] * 100}
    with pytest.raises(RoadstateError, match=r"HTTP 410.*Nothing was collected"):
        service.collect(tmp_path, 20)


def test_a_faulty_sensor_blanks_its_own_cell(service, tmp_path):
    by_minute = {19: {27: 0.0}, 39: {27: (7.0, "FAULTY")}, 59: {1: (85.0, "SUSPICIOUS"), 27: (2.0, "OK")}}
    service.sensors = lambda _, time: {1: -3.0, 27: 7.0} | by_minute.get(time.minute, {})
    service.collect(tmp_path)
    rows = table(tmp_path).loc["C0150001"].tail(3)[["surface", "air_temp_c"]].astype(object).fillna("")
    assert rows.to_numpy().tolist() == [["", -3.0], ["", -3.0], ["dry_wet", ""]]


def test_the_label_comes_from_the_first_sound_sensor(service, tmp_path):
    by_minute = {19: {}, 39: {27: 0.0}, 59: {27: (1.0, "FAULTY"), 28: 0.0}}
    service.sensors = lambda _, time: {27: 1.0, 28: 9.0, OPTICAL: 7.0} | by_minute.get(time.minute, {})
    service.collect(tmp_path)
    assert list(table(tmp_path).loc["C0150001"].surface.tail(3)) == ["dry_wet", "slush", "snow_ice"]


def test_the_picture_for_an_absent_frame_is_never_stored(service, tmp_path):
    public = service.picture
    service.picture = lambda view, time: None if time.minute == 17 else public(view, time)
    assert "image not available" in service.collect(tmp_path).notes[0]
    assert table(tmp_path).frame.count() == len(list(tmp_path.rglob("*.jpg"))) == 8
    assert table(tmp_path).surface.count() == 10


def test_a_run_that_is_refused_every_frame_fails(service, tmp_path, clean):
    service.faults = {"/bucket/": [Answer(status=403)] * 10}
    with pytest.raises(RoadstateError, match=r"None of 10 frames.*HTTP 403"):
        service.collect(tmp_path)
    service.collect(tmp_path)
    assert files(tmp_path) == clean


def test_a_cut_off_image_is_never_stored_and_not_asked_for_for_ever(service, tmp_path):
    whole = service.picture
    service.picture = lambda view, time: whole(view, time)[: -200 if time.minute == 17 else None]
    assert "cut off" in service.collect(tmp_path).notes[0]
    for path in tmp_path.rglob("*.jpg"):
        with Image.open(path) as image:
            image.load()
    assert table(tmp_path).frame.count() == 8
    assert [bool(service.collect(tmp_path).notes) for _ in range(3)] == [True, True, False]


def test_a_frozen_camera_gives_one_frame(service, tmp_path):
    live, stuck = service.picture, service.now
    service.picture = lambda view, time: live(view, stuck if view == "C0150001" else time)
    assert "frozen" in service.collect(tmp_path).notes[0]
    service.log = []
    assert service.collect(tmp_path, 20).frames == 1
    assert sum(".jpg" in path for path, _ in service.log) == 2
    assert table(tmp_path).groupby("site").frame.count().tolist() == [1, 6]


def test_ids_that_are_no_safe_file_names_stay_apart_and_inside(tmp_path):
    with Service(cameras=5).running() as service:
        service.cameras = ["../../up", "a/b", "a_b", '=1,"x"?#\n', "ä" * 300]
        assert service.collect(tmp_path / "a/b/store", hours=0.5).frames == 5
    assert {path.parent for path in tmp_path.rglob("*.jpg")} == {tmp_path / "a/b/store/frames/2026-12-01"}
    assert table(tmp_path / "a/b/store").index.unique("site").str.fullmatch(r"view-\w{12}").sum() == 5


KILLED_RUN = """
import os, signal, sys
from datetime import datetime
from pathlib import Path
from roadstate.data.digitraffic.collect import collect
from roadstate.data.digitraffic.options import CollectOptions

folder, options, now, victim = sys.argv[1:]
replace = Path.replace

def die_in_mid_write(draft, target):
    if target.name == victim and any(Path(folder).rglob("*_0000.jpg")):
        os.truncate(draft, 100)
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(draft, target)

Path.replace = die_in_mid_write
collect(folder, CollectOptions.model_validate_json(options), now=datetime.fromisoformat(now))
"""


def run_until_killed(service, folder, victim):
    arguments = [folder, service.options(area=FINLAND).model_dump_json(), service.now.isoformat(), victim]
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, *arguments], timeout=120).returncode == -9
    assert list(folder.rglob(".*.part*"))


@pytest.mark.parametrize("victim", ["C0150101_0020.jpg", "2026-12-01.csv"])
def test_a_kill_in_mid_write_loses_and_doubles_nothing(service, tmp_path, clean, victim):
    run_until_killed(service, tmp_path, victim)
    assert table(tmp_path).surface.count() == 10
    service.collect(tmp_path)
    assert files(tmp_path) == clean


def test_frames_from_before_a_kill_are_entered_even_days_later(service, tmp_path):
    run_until_killed(service, tmp_path, "C0150101_0020.jpg")
    assert service.collect(tmp_path, 3 * 24 * 60).frames == 10
    assert table(tmp_path).frame.count() == len(list(tmp_path.rglob("*.jpg"))) == 15
