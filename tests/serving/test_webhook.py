"""The webhook gets each warning once, and its end."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import roadstate
from roadstate.serving import webhook
from tests.operations.processes import wait_for

DAWN = 8 * 288 + 66


@pytest.fixture
def hook(monkeypatch):
    """It answers with its `statuses` in turn, and the last one for ever."""
    monkeypatch.setattr(webhook, "FIRST_WAIT_S", 0.001)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.statuses.pop(0) if len(server.statuses) > 1 else server.statuses[0]
            (server.taken if status == 200 else server.refused).append(message)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.statuses, server.taken, server.refused = [200], [], []
        server.address = f"http://127.0.0.1:{server.server_port}/secret"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def drained(client):
    wait_for(lambda: client.get("/health").json()["webhook_waiting"] == 0, pause=0.02)


def warned_sites(speeds, stop):
    return set(roadstate.predict(speeds.model, speeds.table[:stop], latest=True).warnings()["site"])


@pytest.fixture(scope="module")
def warned_step(speeds):
    """The length of a table that ends with a warning in force."""
    return next(stop for stop in range(DAWN, DAWN + 48, 2) if warned_sites(speeds, stop))


def test_each_warning_of_a_morning_comes_once_with_its_end(start, speeds, hook):
    hook.statuses = [503, 429, 200]
    client = start(speeds.model, webhook=hook.address)
    in_force, expected, sent = set(), [], 0
    for stop in range(DAWN, DAWN + 80, 8):
        for _ in range(2):
            client.deliver(speeds.table[sent:stop])
        sent, now = stop, warned_sites(speeds, stop)
        expected += [("warning", site) for site in now - in_force] + [
            ("warning_ended", site) for site in in_force - now
        ]
        in_force = now
    drained(client)
    assert sorted((message["event"], message["site"]) for message in hook.taken) == sorted(expected)
    assert hook.refused == [hook.taken[0]] * 2
    ends = [message for message in hook.taken if message["event"] == "warning_ended"]
    assert "happened" in {message["because"] for message in ends}
    for end in ends:
        earlier = hook.taken[: hook.taken.index(end)]
        assert [one["site"] for one in earlier if one["warning_id"] == end["warning_id"]] == [end["site"]]


def test_messages_wait_through_an_outage_and_a_restart(start, speeds, hook, warned_step, clock, tmp_path):
    hook.statuses, sites = [500], warned_sites(speeds, warned_step)
    (tmp_path / "sites.csv").write_text("site,name\n" + "".join(f"{site},<!channel>\n" for site in sites))
    client = start(speeds.model, {"sites": tmp_path / "sites.csv"}, webhook=hook.address)
    client.deliver(speeds.table[:warned_step])
    (problem,) = wait_for(lambda: client.get("/health").json()["problems"], pause=0.02)
    assert "HTTP 500" in problem
    assert "secret" not in problem
    start.stop()
    hook.statuses = [200]
    client = start(speeds.model, webhook=hook.address)
    drained(client)
    assert sorted(message["site"] for message in hook.taken) == sorted(sites)
    assert hook.taken[0]["text"].startswith("&lt;!channel&gt;: ")

    clock.now += 3600
    wait_for(lambda: len(hook.taken) == 2 * len(sites), pause=0.02)
    assert {message["because"] for message in hook.taken[len(sites) :]} == {"unknown"}


def test_a_message_that_is_refused_for_good_holds_up_no_other(start, speeds, hook, warned_step, clock):
    hook.statuses = [400, 200]
    client = start(speeds.model, webhook=hook.address)
    client.deliver(speeds.table[:warned_step])
    clock.now += 3600
    wait_for(lambda: len(hook.taken) == 2 * len(warned_sites(speeds, warned_step)) - 1)
    assert len(hook.refused) == 1
