"""The dashboard in headless Chromium, following replays, against a tile server of the tests' own."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import roadstate
from roadstate.serving import running
from roadstate.serving.feeds.replay import Replay
from tests.commands.test_page import CHROMIUM, PHONE
from tests.data.local_server import Answer, serve

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="There is no Chromium on PATH.")
DESKTOP = {"width": 1300, "height": 800}
EVIL = "<img src=x onerror=alert(1)>"
COLOURS = {"low": [61, 151, 207], "moderate": [232, 164, 0], "high": [156, 28, 0]}
MARK = """async (id) => {
  const { canvas } = (await import("./static/js/dashboard.js")).siteMap;
  const { centre, ends } = canvas.painted.find((item) => item.site.id === id) ?? {};
  const frame = canvas.canvas.getBoundingClientRect();
  const colour = centre && [...canvas.pen.getImageData(centre.x, centre.y, 1, 1).data].slice(0, 3);
  return centre && { x: frame.left + centre.x, y: frame.top + centre.y, colour, ends };
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=60_000)
        # No name but this machine's own address resolves, whatever a page asks for.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[rules])


@pytest.fixture
def tiles():
    stream, asked = io.BytesIO(), []
    Image.new("RGB", (256, 256), "beige").save(stream, "PNG")

    def answer(path, headers):
        asked.append(path)
        return Answer(stream.getvalue(), headers={"Content-Type": "image/png"})

    with serve(answer) as address:
        yield {"tiles": address + "/{z}/{x}/{y}.png", "tiles_credit": f"© Tests {EVIL}"}, asked


@pytest.fixture
def show(browser):
    """Open a page of a service. It may log no error, and ask nothing of any other machine."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(60_000)
    page.on(
        "request", lambda request: re.match(r"http://127\.0\.0\.1:|data:", request.url) or faults.append(request.url)
    )
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))

    def show(client, path="", size=DESKTOP):
        page.set_viewport_size(size)
        page.goto(f"{client.base_url}/{path}")
        page.faults = faults
        return page

    yield show
    page.close()
    assert faults == []


@pytest.fixture
def replay(start, monkeypatch):
    """Start a replay that moves only when the test calls its `advance`."""
    monkeypatch.setattr(running, "REPLAY_STEP_S", 3600)

    def replay(roads, time, options=None, **settings):
        client = start(roads.model, options, replay=str(roads.data), replay_from=time, **settings)
        return client, Replay(client.service, str(roads.data), None).advance

    return replay


def wait_until_shown(page, time, minutes=0):
    expect(page.locator("body")).to_have_attribute("data-shown", f"{time[:16]} {minutes}")


def names(page, section):
    return page.locator(f"#{section} tbody bdi").all_inner_texts()


def counts(page):
    return [int(text) for text in page.locator("#counts b").all_inner_texts()]


def slide(page, key, times=1):
    for _ in range(times):
        page.locator("#slider").press(key)


def test_a_replayed_morning(replay, speeds, show, tiles, tmp_path):
    sites = [f"sim-0{number}" for number in range(1, 7)]
    places = pd.read_csv(speeds.data.with_name("sites.csv")).drop(columns="name")
    places.to_csv(tmp_path / "sites.csv", index=False)
    pd.DataFrame({"route": EVIL, "site": sites, "length_miles": 1}).to_csv(tmp_path / "routes.csv", index=False)
    options = {"sites": tmp_path / "sites.csv", "free_flow": "65"}
    table = speeds.table.set_index("time")
    day = table.loc["2024-04-09 05:00:00":].replace(0, np.nan)
    jam = table.index.get_loc((day < 40).sum(axis=1).ge(2).idxmax())
    early, late = table.index[jam - 6], table.index[jam]

    client, advance = replay(speeds, early, options, routes=tmp_path / "routes.csv", **tiles[0])
    page = show(client)
    wait_until_shown(page, early)
    at_first, coming_at_first = counts(page), names(page, "coming")
    assert set(coming_at_first) >= set(
        roadstate.predict("pretrained", speeds.table[: jam - 5], latest=True, **options).warnings()["site"]
    )
    assert coming_at_first
    expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
    expect(page.locator(".leaflet-control-attribution")).to_contain_text(f"© Tests {EVIL}")

    # It updates itself, and shows what is measured.
    for _ in range(6):
        advance()
    wait_until_shown(page, late)
    now, served = table.loc[late], client.forecasts().set_index(["horizon_min", "site"])
    assert names(page, "bad") == now[now <= 60].sort_values().index.tolist()
    assert counts(page)[:3] == [served.loc[15, "measured"].eq(name).sum() for name in ("high", "moderate", "low")]
    for site in sites:
        assert page.evaluate(MARK, site)["colour"] == COLOURS[served.loc[(15, site), "measured"]]
    assert page.locator("#bad .guess").count() == 0
    expect(page.locator("#routes td").first).to_have_text(re.compile(r"^≈\s\d+ min$"))

    # The lists can be sorted and searched.
    page.locator("#bad th button", has_text="Site").click(click_count=2)
    assert names(page, "bad") == sorted(now[now <= 60].index, reverse=True)
    page.fill("#search", "SIM-02")
    assert set(page.locator(".list:not(#routes) tbody bdi").all_inner_texts()) == {"sim-02"}
    page.fill("#search", "")

    # The map, the lists and the counts follow the slider. A forecast is an outline, and its percentage is the risk.
    slide(page, "ArrowRight", 2)
    wait_until_shown(page, late, 30)
    ahead = served.loc[30].query("label != 'low'")
    assert sorted(names(page, "bad")) == ahead.index.tolist()
    assert counts(page)[0] == ahead["label"].eq("high").sum()
    for site, risk in ahead["risk"].items():
        shown = page.locator("#bad tr", has_text=site).locator("td").last.inner_text()
        assert int(shown.strip(">%")) == pytest.approx(100 * risk, abs=1)
        assert page.evaluate(MARK, site)["colour"] not in COLOURS.values()
    slide(page, "ArrowLeft", 8)
    wait_until_shown(page, late, -30)
    assert (counts(page), names(page, "coming")) == (at_first, coming_at_first)
    page.click("#now")
    wait_until_shown(page, late)

    # A mark leads to its name and its panel, and a route to its diagram.
    worst = now.idxmin()
    mark = page.evaluate(MARK, worst)
    page.mouse.click(mark["x"], mark["y"])
    expect(page.locator("#bad [aria-current] bdi")).to_have_text(worst)
    expect(page.locator("#panel")).to_contain_text(f"High congestion, {now.min():.0f}\u00a0mph")
    expect(page.locator("#panel .key li")).to_have_text(["Measured", "Forecast", "80% interval", "Usual day"])
    page.locator("#routes tbody tr").click()
    expect(page.locator("#panel h2")).to_have_text(EVIL)
    assert page.locator("#panel .cell.severe:not(.guess)").count() >= 2
    assert page.locator("#panel .cell.guess").count() == 3 * len(sites)

    deepest = max(int(path.split("/")[1]) for path in tiles[1])
    with page.expect_response(re.compile(rf"/{deepest + 1}/\d+/\d+\.png")):
        page.locator(".leaflet-control-zoom-in").click(click_count=2)

    show(client, "scorecard")
    expect(page.locator("#horizons h2")).to_contain_text(["15 min ahead", "30 min ahead"])
    expect(page.locator("#horizons tbody th").nth(2)).to_have_text("Usual")


def test_a_replayed_winter_evening_on_a_phone(replay, surfaces, show, tiles):
    table = roadstate.predict(surfaces.model, surfaces.data).warnings().to_pandas()
    evening = table[table["time"].dt.hour.between(17, 22) & (table["time"].dt.day > 9)].iloc[0]
    time = str(evening["time"])
    client, advance = replay(surfaces, str(evening["time"] - pd.Timedelta(minutes=20)), **tiles[0])
    page = show(client, size=PHONE)
    expect(page.locator("#title")).to_have_text("Road surface")
    advance()
    wait_until_shown(page, time)

    name = f"Simulated camera {int(evening['site'][-2:])}"
    warning = roadstate.predict(surfaces.model, surfaces.data, latest=True, as_of=time).warnings().to_pandas()
    reason = warning[warning["site"] == evening["site"]].sort_values("horizon_min")["reason"].iloc[0]
    row = page.locator("#coming tbody", has_text=name)
    expect(row).to_contain_text(reason)
    row.click()
    expect(page.locator("#panel .notice")).to_contain_text(reason, ignore_case=True)
    expect(page.locator("#panel h2")).to_be_in_viewport()
    expect(page.locator("#panel img")).to_have_js_property("naturalWidth", 32)
    expect(page.locator("#panel")).to_contain_text("Road temperature, °C")
    slide(page, "End")
    wait_until_shown(page, time, 180)
    ahead = client.forecasts().query("horizon_min == 180")
    assert counts(page)[:3] == [ahead["label"].eq(label).sum() for label in ("snow_ice", "slush", "dry_wet")]
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert tiles[1]


def test_lines_bad_coordinates_and_a_feed_that_ends_with_no_tiles(start, speeds, show, clock, tmp_path):
    (tmp_path / "sites.csv").write_text(
        "site,name,latitude,longitude,end_latitude,end_longitude\n"
        "sim-01,East,56.10,10.10,56.10,10.20\nsim-02,West,56.10,10.20,56.10,10.10\nsim-03,Point,56.13,10.15,,\n"
        f"sim-04,{EVIL},10.15,56.12,,\nsim-05,Nowhere,0,0,,\nsim-06,Far corner,56.16,10.30,,\n"
    )
    client = start(speeds.model, {"sites": tmp_path / "sites.csv", "free_flow": "65"})
    page = show(client)
    expect(page.locator("#notices")).to_contain_text("No readings have come yet")
    table = speeds.table[:24].copy()
    table.loc[12:, "sim-03"] = np.nan
    client.deliver(table)
    wait_until_shown(page, table["time"].iloc[-1])

    east, west = (page.evaluate(MARK, site)["ends"] for site in ("sim-01", "sim-02"))
    assert east[1]["x"] - east[0]["x"] == west[0]["x"] - west[1]["x"] > 200
    assert east[0]["y"] - west[0]["y"] >= 6, "Each direction is drawn on its own right."
    assert sorted(names(page, "check")) == [EVIL, "Nowhere", "Point"]
    expect(page.locator("#check tr", has_text="Point")).to_contain_text("silent for 60 min")
    expect(page.locator("#check tr", has_text=EVIL)).to_contain_text("10.15, 56.12")

    # A name leads to its mark, even one that is out of view.
    page.locator(".leaflet-control-zoom-in").click(click_count=3)
    assert page.evaluate(MARK, "sim-06") is None
    page.fill("#search", "corner")
    page.locator("#others tbody tr").click()
    expect(page.locator("#panel h2")).to_contain_text("Far corner")
    assert page.locator("#panel").bounding_box()["x"] + 300 < page.evaluate(MARK, "sim-06")["x"] < 900

    clock.now += 3600
    expect(page.locator("#notices .alarm")).to_contain_text("No new reading has come for 60 min")
    expect(page.locator("#counts b")).to_have_text(["0", "0", "0", "0", "6"])
    assert page.faults == []
    start.stop()
    expect(page.locator("#feed")).to_have_text("No connection")
    page.close()
    page.faults.clear()


def test_the_docs_work_offline_and_another_origin_gets_nothing(start, speeds, show):
    client = start(speeds.model)
    page = show(client, "docs")
    expect(page.locator(".opblock-summary-path").first).to_have_text("/readings")
    assert page.faults == []
    attempt = """async (address) => {
      const body = "site,time,speed_mph\\nA,2024-04-01 03:00,60\\n";
      await fetch(`${address}/readings`, { method: "POST", mode: "no-cors", body }).catch(() => {});
      return fetch(`${address}/forecasts`).then(() => "read", () => "refused");
    }"""
    with serve(lambda path, headers: Answer(b"<p>Another origin", headers={"Content-Type": "text/html"})) as other:
        page.goto(other)
        assert page.evaluate(attempt, str(client.base_url)) == "refused"
    assert client.get("/health").json()["status"] == "waiting"
    page.faults.clear()
