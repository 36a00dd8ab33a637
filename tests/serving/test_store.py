"""What the store keeps, through crashes, full disks and bad bodies."""

import gzip
import re
import sqlite3
from contextlib import closing

import httpx
import pytest

from roadstate.errors import RoadstateError
from roadstate.serving.store import FILE_NAME, open_store
from tests.operations.processes import started


def content(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as database:
        return list(database.iterdump())


def test_an_acknowledged_reading_survives_kill_9(start, speeds, tmp_path, assert_as_predicted):
    command = ["roadstate", "serve", speeds.model, "--store", tmp_path / "store", "--port", 0]
    with started(command, tmp_path / "log") as process:
        address = process.until(lambda: re.search(r"http://127\.0\.0\.1:\d+/", process.output()))[0]
        for first in (0, 24, 25):
            part = speeds.table[first : max(first + 1, 24)].to_csv(index=False)
            httpx.post(f"{address}readings", content=part, trust_env=False, timeout=60).raise_for_status()
        process.kill_group()
    assert_as_predicted(start(speeds.model), speeds.model, speeds.table[:26])


def test_a_full_disk_is_a_clear_error_and_harms_nothing(start, speeds, tmp_path, assert_as_predicted):
    client = start(speeds.model)
    client.deliver(speeds.table[:24])
    before, forecasts, database = content(tmp_path / "store"), client.forecasts(), client.service.store._writer
    # SQLite then answers as it does when the disk is full. Each limit lets the update get further.
    pages = database.execute("PRAGMA page_count").fetchone()[0]
    for limit in range(pages, pages + 100):
        database.execute(f"PRAGMA max_page_count = {limit}")
        reply = client.post("/readings", content=speeds.table[24:60].to_csv(index=False))
        if reply.is_success:
            break
        assert (reply.status_code, "disk is full" in reply.json()["detail"]) == (507, True)
        assert client.get("/health").json()["problems"] == [reply.json()["detail"]]
        assert content(tmp_path / "store") == before
        assert client.forecasts().equals(forecasts)
    assert limit > pages
    assert client.get("/health").json()["problems"] == []
    assert_as_predicted(client, speeds.model, speeds.table[:60])


BAD_BODIES = [
    ("text/csv", b"", 422, "empty"),
    ("text/csv", b"site,time,speed_mph\n", 422, "no rows"),
    ("text/csv", b"site,time,speed_mph\nA,yesterday,60\n", 422, "time"),
    ("text/csv", b"site,time,speed_mph\nA,2024-04-01T03:00Z,60\n", 422, "zone"),
    ("text/csv", b"site,time,surface\nA,2024-04-01 03:00,ice\n", 422, "surface"),
    ("text/csv", bytes(range(256)) * 9, 422, ""),
    ("text/csv", b"\x1f\x8b broken", 422, "gzip"),
    ("application/json", b"[{", 422, "not JSON"),
    ("application/json", b"[" * 50_000, 422, "not JSON"),
    ("application/json", b'{"site": ["A"]}', 422, "records"),
    ("application/json", b"[]", 422, ""),
    ("application/vnd.apache.parquet", b"PAR1 no", 422, "cannot be read"),
    ("image/png", b"x", 415, "text/csv"),
    ("text/csv", b"0" * 100_001, 413, "0.1 MB"),
    ("text/csv", gzip.compress(b"0" * 10_000_000), 413, "0.1 MB"),
    ("text/csv", iter([b"0" * 60_000] * 2), 413, "0.1 MB"),
]


def test_a_bad_body_is_a_clear_error_and_harms_nothing(start, speeds, tmp_path):
    client = start(speeds.model, max_body_mb=0.1)
    client.deliver(speeds.table[:24])
    before = content(tmp_path / "store")
    for kind, body, status, cause in BAD_BODIES:
        reply = client.post("/readings", content=body, headers={"Content-Type": kind})
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text
    assert content(tmp_path / "store") == before
    assert f"roadstate_refused_posts_total {len(BAD_BODIES)}.0" in client.get("/metrics").text


def test_old_data_goes_only_by_a_retention(start, speeds):
    def times(client, table):
        return client.service.store.rows(f"SELECT DISTINCT date(time, 'unixepoch') FROM {table}")

    client = start(speeds.model)
    client.deliver(speeds.table[:12].assign(time=lambda table: table["time"].str.replace("2024", "2022")))
    client.deliver(speeds.table[:24])
    assert times(client, "steps") == times(client, "forecasts") == [("2022-04-01",), ("2024-04-01",)]
    client = start(speeds.model, keep_days=365)
    assert times(client, "steps") == times(client, "forecasts") == [("2024-04-01",)]
    assert client.service.store.value("SELECT count(*) FROM bodies") == 1
    with pytest.raises(RoadstateError, match=r"Give --keep-days \d+ or more"):
        start(speeds.model, keep_days=0.01)


def test_a_store_that_cannot_be_used_is_refused_untouched(tmp_path):
    def refusal():
        before = (tmp_path / FILE_NAME).read_bytes()
        with pytest.raises(RoadstateError) as caught, open_store(tmp_path):
            pass
        assert (tmp_path / FILE_NAME).read_bytes() == before
        return str(caught.value)

    with open_store(tmp_path):
        assert "Another service" in refusal()
    for pragma, cause in (("user_version = 2", "format version 2"), ("application_id = 7", "not a store")):
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
            database.execute(f"PRAGMA {pragma}")
        assert cause in refusal()
    (tmp_path / FILE_NAME).write_bytes(b"not a database" * 99)
    assert "damaged" in refusal()


def test_a_store_refuses_a_model_of_another_task(start, speeds, surfaces):
    start(speeds.model).deliver(speeds.table[:24])
    with pytest.raises(RoadstateError, match="model is for surface"):
        start(surfaces.model)
