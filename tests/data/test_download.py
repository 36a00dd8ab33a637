import hashlib
import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest

from roadstate import retries
from roadstate.data import download
from roadstate.data.source_entry import File, Source
from roadstate.data.sources import SOURCES, fetch
from roadstate.data.types import About
from roadstate.errors import RoadstateError
from tests.data.digitraffic_service import Clock
from tests.data.local_server import Answer, serve

BODY = b"time,a\n" + b"2024-01-01 00:00,61.5\n" * 500
MD5 = hashlib.md5(BODY).hexdigest()


@pytest.fixture
def upstream(monkeypatch):
    """A server that gives the queued answers, and then the right file."""
    monkeypatch.delenv("ROADSTATE_MIRROR", raising=False)
    monkeypatch.setattr(download, "FIRST_WAIT_S", 0)
    server = SimpleNamespace(queue=[], paths=[], agents=set())

    def answer(path, headers):
        server.paths.append(path)
        server.agents.add(headers["User-Agent"])
        return server.queue.pop(0) if server.queue else Answer(BODY)

    with serve(answer) as server.url:
        server.file = File("a.csv", MD5, f"{server.url}/a.csv")
        yield server


def get(file, folder):
    source = Source(task="congestion", about=About(name="mine"), steps_per_day=288, credit="", files=(file,))
    download.fetch_source(source, folder)


def test_a_file_is_downloaded_once_and_again_when_it_is_damaged(upstream, tmp_path):
    get(upstream.file, tmp_path)
    get(upstream.file, tmp_path)
    assert len(upstream.paths) == 1
    (tmp_path / "a.csv").write_bytes(BODY[:-1])
    get(upstream.file, tmp_path)
    assert (tmp_path / "a.csv").read_bytes() == BODY


FAULTS = {
    "HTTP 503": Answer(status=503),
    "HTTP 429": Answer(status=429),
    "complete message": Answer(BODY, cut_off=True),
    "MD5": Answer(BODY.replace(b"61.5", b"16.5")),
}


@pytest.mark.parametrize("fault", [*FAULTS.values(), Answer(status=302, headers={"Location": "/moved"})])
def test_a_passing_fault_is_outlasted(upstream, tmp_path, fault):
    upstream.queue += [fault, fault]
    get(upstream.file, tmp_path)
    assert (tmp_path / "a.csv").read_bytes() == BODY


@pytest.mark.parametrize("cause", FAULTS)
def test_a_lasting_fault_is_named_and_leaves_no_file(upstream, tmp_path, cause):
    upstream.queue += [FAULTS[cause]] * download.ATTEMPTS
    with pytest.raises(RoadstateError, match=rf"\A.*a\.csv.*{cause}.*ROADSTATE_MIRROR.*\Z"):
        get(upstream.file, tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_limit_of_requests_a_minute_is_outlasted(upstream, tmp_path, monkeypatch):
    clock = Clock()
    monkeypatch.undo()
    monkeypatch.delenv("ROADSTATE_MIRROR", raising=False)
    monkeypatch.setattr(retries, "time", clock)
    upstream.queue += [Answer(status=429)] * (download.ATTEMPTS - 1)
    get(upstream.file, tmp_path / "unasked")
    assert clock.seconds > 60
    in_two_minutes = format_datetime(datetime.now(UTC) + timedelta(minutes=2), usegmt=True)
    clock.seconds = 0
    upstream.queue += [Answer(status=429, headers={"Retry-After": asked}) for asked in ("90", in_two_minutes)]
    get(upstream.file, tmp_path / "asked")
    assert clock.seconds == pytest.approx(90 + 120, abs=10)


def test_files_keep_their_folders_upstream_and_in_the_mirror(upstream, tmp_path, monkeypatch):
    nested = File("401137/1.csv", MD5, upstream.file.url)
    get(nested, tmp_path / "mirror/mine")
    monkeypatch.setenv("ROADSTATE_MIRROR", str(tmp_path / "mirror"))
    get(nested, tmp_path / "out")
    assert (tmp_path / "out/401137/1.csv").read_bytes() == BODY
    assert len(upstream.paths) == 1


def test_a_missing_file_is_not_asked_for_twice(upstream, tmp_path):
    upstream.queue.append(Answer(status=404))
    with pytest.raises(RoadstateError, match="HTTP 404"):
        get(upstream.file, tmp_path)
    assert len(upstream.paths) == 1


def test_a_zenodo_record_gives_the_address_and_the_checksum(upstream, tmp_path):
    entry = {"key": "a.csv", "checksum": f"md5:{MD5}", "links": {"self": f"{upstream.url}/content"}}
    record = Answer(json.dumps({"files": [entry]}).encode())
    upstream.queue += [record, Answer(b"damaged"), record]
    get(File("a.csv", record=f"{upstream.url}/record"), tmp_path)
    assert upstream.paths == ["/record", "/content"] * 2
    assert [agent.split("/")[0] for agent in upstream.agents] == ["roadstate"]
    assert (tmp_path / "a.csv").read_bytes() == BODY
    with pytest.raises(RoadstateError, match="does not list"):
        get(File("b.csv", record=f"{upstream.url}/record"), tmp_path)


def test_the_mirror_comes_first_and_is_checked_too(upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("ROADSTATE_MIRROR", str(tmp_path))
    get(upstream.file, tmp_path / "not-mirrored")
    (tmp_path / "a.csv").write_bytes(BODY)
    get(upstream.file, tmp_path / "mirrored")
    assert (tmp_path / "mirrored/a.csv").read_bytes() == BODY
    (tmp_path / "a.csv").write_bytes(b"other data")
    with pytest.raises(RoadstateError, match="not the published file"):
        get(upstream.file, tmp_path / "wrong")
    assert not list((tmp_path / "wrong").iterdir())
    monkeypatch.setenv("ROADSTATE_MIRROR", str(tmp_path / "typo"))
    with pytest.raises(RoadstateError, match="no folder"):
        get(upstream.file, tmp_path / "out")
    assert len(upstream.paths) == 1


def test_a_set_with_no_address_asks_for_the_mirror(upstream, tmp_path):
    with pytest.raises(RoadstateError, match="no public address"):
        get(File("a.csv", MD5), tmp_path)


def test_an_unknown_name_lists_the_known_ones(tmp_path):
    with pytest.raises(RoadstateError, match="metr-la"):
        fetch("metrla", tmp_path)


def test_every_file_can_be_checked():
    files = [file for source in SOURCES.values() for file in source.all_files]
    assert all(file.bundled or file.record or len(file.md5) == 32 for file in files)
    counts = {"eismoinfo": 202, "aarhus": 150, "pems-urban": 168, "pemsd7m": 34}
    assert {name: len({file.name for file in SOURCES[name].files}) for name in counts} == counts


def test_bundled_sets_come_from_the_package(tmp_path):
    fetch("chinatown", tmp_path)
    assert [len(path.read_text().splitlines()) for path in sorted(tmp_path.iterdir())] == [343, 20]


def test_a_simulation_is_repeated_only_when_a_file_is_gone(tmp_path):
    fetch("simulated-freeway", tmp_path)
    speeds = tmp_path / "speeds.csv"
    first, written = speeds.read_bytes(), speeds.stat().st_ino
    fetch("simulated-freeway", tmp_path)
    assert speeds.stat().st_ino == written
    speeds.unlink()
    fetch("simulated-freeway", tmp_path)
    assert speeds.read_bytes() == first
