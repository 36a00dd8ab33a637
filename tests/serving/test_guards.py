"""Who may use the service."""

import socket

import pytest

from roadstate.errors import RoadstateError
from roadstate.serving.running import listening
from roadstate.serving.settings import ServeSettings

TOKEN = "a-long-enough-token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
ADDRESSES = (
    "/",
    "/forecasts",
    "/scores",
    "/health",
    "/metrics",
    "/docs",
    "/openapi.json",
    "/api/state",
    "/static/icon.svg",
)
BODY = "site,time,speed_mph\nA,2024-04-01 03:00,60\n"


def test_it_listens_on_loopback_and_says_when_the_port_is_taken(tmp_path):
    with listening(ServeSettings(store=tmp_path, port=0)) as listener:
        host, port = listener.getsockname()
        assert (listener.family, host) == (socket.AF_INET, "127.0.0.1")
        with pytest.raises(RoadstateError, match="Give another --port"):
            listening(ServeSettings(store=tmp_path, port=port))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"host": ""}, "needs a token"),
        ({"host": "::", "token": ""}, "needs a token"),
        ({"host": "0.0.0.0", "token": "short"}, "too weak"),
        ({"webhook": "file:///tmp/x"}, "no web address"),
        ({"tiles": "http://localhost/map.png"}, "names no tile"),
        ({"watch": "nowhere"}, "There is no nowhere"),
        ({"watch": ".", "replay": "metr-la"}, "not both"),
        ({"keep_days": 0}, "greater than 0"),
    ],
)
def test_unsafe_or_unusable_settings_are_refused(settings, cause):
    with pytest.raises(RoadstateError, match=cause):
        ServeSettings.parse({"store": "store"} | settings).checked()


def test_a_page_of_another_origin_can_neither_read_nor_write(start, speeds):
    client = start(speeds.model)
    for headers in (
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
    ):
        assert {client.get(address, headers=headers).status_code for address in ADDRESSES} == {403}
        assert client.post("/readings", content=BODY, headers=headers).status_code == 403
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert client.post("/readings", content=BODY, headers=link).status_code == 403
    assert client.get("/health").json()["status"] == "waiting"
    assert client.get("/", headers=link).status_code == 200
    assert client.post("/readings", content=BODY, headers={"Origin": str(client.base_url)}).status_code == 200


def test_a_token_guards_every_address_and_its_cookie_can_only_read(start, speeds):
    client = start(speeds.model, token=TOKEN)
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é".encode("latin-1")}):
        assert {client.get(address, headers=headers).status_code for address in ADDRESSES} == {401}
        assert client.post("/readings", content=BODY, headers=headers).status_code == 401
    assert client.get("/?token=wrong").status_code == 401
    assert client.post("/readings", content=BODY, headers=BEARER).status_code == 200

    assert client.get(f"/?token={TOKEN}").url.raw_path == b"/"
    assert TOKEN not in dict(client.cookies).values()
    assert {client.get(address).status_code for address in ADDRESSES} == {200}
    assert client.post("/readings", content=BODY).status_code == 401


def test_a_sender_cannot_name_a_picture_outside_the_folder_of_frames(start, surfaces, tmp_path):
    rows = surfaces.table.dropna(subset="frame").drop_duplicates("site").assign(time="2024-01-08 12:00")
    inside = surfaces.data.parent / rows["frame"].iloc[0]
    (tmp_path / "frames").mkdir()
    for path in (tmp_path / "frames" / "own.jpg", tmp_path / "private.jpg"):
        path.write_bytes(inside.read_bytes())
    client = start(surfaces.model, frames=tmp_path / "frames")
    receipt = client.deliver(rows.assign(frame=["own.jpg", "../private.jpg", tmp_path / "private.jpg", inside]))
    assert [client.get(f"/api/sites/{site}/frame").status_code for site in range(4)] == [200, 404, 404, 404]
    assert any("Left out 3 frames" in note for note in receipt["notes"])
