"""The page of `predict --html`, in headless Chromium."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import roadstate as api
from roadstate.reporting.page import write_page
from roadstate.reporting.words import percent

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PHONE = {"width": 360, "height": 740}

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="There is no Chromium on PATH.")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, predict, tmp_path):
    """Open the page for a table on a phone that is offline. It must ask for nothing, and fit the screen."""
    page, events = browser.new_page(viewport=PHONE, offline=True), []
    page.on("request", lambda request: request.url.startswith("file:") or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))

    def show(case, table, *flags):
        page.answers = predict(case, table, "--html", tmp_path / "p.html", *flags)
        page.goto((tmp_path / "p.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert page.locator("script, img, link, bdi *").count() == 0
        assert events == []
        return page

    yield show
    page.close()


def cells(page):
    return [row.locator("td:visible").all_inner_texts() for row in page.locator("#sites tbody tr").all()]


def before_a_queue(congestion):
    """The table up to a quarter of an hour before the last site first slows down on the third day."""
    table = congestion.table().replace(0, np.nan).ffill()
    return table.head(576 + int((table.iloc[576:, -1] <= 60).argmax()) - 2)


def test_the_switch_shows_each_horizon_s_answers_as_of_the_last_time(show, congestion):
    table = before_a_queue(congestion)
    page = show(congestion, table)
    assert table["time"].iloc[-1].startswith(page.locator("time").inner_text())
    assert page.locator("#map use.guess:visible").count() == 0
    last = page.answers[page.answers["time"] == table["time"].iloc[-1]]
    for minutes in (60, 15, 30):
        page.get_by_text(f"+{minutes} min").first.click()
        rows = last[last["horizon_min"] == minutes]
        for (_, shown), (_, row) in zip(cells(page), rows.iterrows(), strict=True):
            assert shown.lower().startswith(row["label"])
            assert f"risk {percent(row['risk'])}" in shown
        titles = page.locator("#map g:visible > title").all_text_contents()
        assert sorted(title.rpartition(": ")[2].split()[0].lower() for title in titles) == sorted(rows["label"])
        assert page.locator("#map use.guess:visible").count() == 4
    page.get_by_text("Now").first.click()
    assert cells(page)[0] == [f"Low congestion\nmeasured: {table.iloc[-1, 1]:.0f} mph"]


def test_onsets_are_those_of_the_warnings_file_most_likely_first(show, congestion, tmp_path):
    flags = ("--latest", "--warnings", tmp_path / "w.csv", "--false-alarm-rate", 0.3)
    page = show(congestion, before_a_queue(congestion), *flags)
    warnings = pd.read_csv(tmp_path / "w.csv").sort_values("horizon_min").drop_duplicates("site")
    assert len(warnings) > 1
    shown = [float(meter.get_attribute("value")) for meter in page.locator("#onsets meter").all()]
    assert shown == sorted(shown, reverse=True)
    for _, warning in warnings.iterrows():
        entry = page.locator("#onsets li", has=page.locator(f"meter[value='{warning['p_onset']:.3f}']"))
        assert warning["reason"] in entry.locator(".reason").all_inner_texts()
    page.locator("#onsets a").first.click()
    assert page.locator("tr:target").count() == 1


def test_names_stay_text_and_coordinates_come_from_the_model(show, congestion):
    page = show(congestion, congestion.table().head(30))
    names = page.locator("#sites tbody th").all_inner_texts()
    assert names == ["<script>alert(1)</script>\n007", "=1+1", "<img src=x onerror=alert(1)>", "東京 | *A*"]
    boxes = [page.locator(f"#map a[href='#site-{number}']:visible").bounding_box() for number in range(4)]
    # The simulated road runs to the north-east.
    assert (np.diff([(box["x"], -box["y"]) for box in boxes], axis=0) > 20).all()


def test_a_stale_site_shows_no_state(show, congestion):
    table = congestion.table().head(60)
    table.iloc[-30:, 1] = np.nan
    page = show(congestion, table)
    assert cells(page)[0] == ["Stale\nlast measured 2.5 h earlier: low congestion"]
    assert page.locator("#doubtful li").count() == 1
    assert page.locator("#alert").count() == 0
    assert page.locator("#map use[href='#stale']:visible").count() == 1


def test_the_surface_is_shown_as_measured_where_it_was_and_else_as_estimated(show, surface):
    table = surface.table().head(60).assign(surface=["ice", "slush", None] * 20)
    page = show(surface, table)
    now = [row[0].partition(":")[0] for row in cells(page)]
    assert now[:2] == ["Snow or ice\nmeasured", "Slush\nmeasured"]
    assert "estimated" in now[2]
    assert "no site has coordinates" in page.inner_text("main")


def test_a_guess_is_marked_as_one_beside_the_last_measured_state(show, surface):
    table = surface.table().head(60).assign(surface=["ice", "dry", "dry"] * 20)
    table.loc[45::3, "surface"] = None
    page = show(surface, table)
    assert "estimated, risk" in cells(page)[0][0]
    assert "last measured 100 min earlier: snow or ice" in cells(page)[0][0]
    assert page.locator("#sites tbody td:visible use").evaluate_all("all => all.map(use => use.matches('.guess'))") == [
        True,
        False,
        False,
    ]


def test_it_is_never_as_of_later_than_the_last_reading(show, surface):
    table = surface.table().head(60)
    table["time"] = pd.to_datetime(table["time"]) + pd.Timedelta(minutes=3)
    assert show(surface, table).locator("time").inner_text() == f"{table['time'].max():%Y-%m-%d %H:%M}"


def test_mostly_stale_is_said_first(show, congestion):
    table = before_a_queue(congestion).head(60)
    page = show(congestion, table, "--as-of", pd.Timestamp(table["time"].iloc[-1]) + pd.Timedelta(hours=2))
    assert "stale" in page.inner_text("body").splitlines()[0]
    assert table["time"].iloc[-1].startswith(page.locator("time").inner_text())
    assert "4 of 4 sites cannot tell" in page.inner_text("main")


def test_the_lists_the_routes_and_a_bad_coordinate(show, tmp_path):
    speeds = {"free": [64] * 13, "jammed": [20] * 13, "falling": np.linspace(75, 40.5, 13), "lost": [65] * 13}
    table = pd.DataFrame(speeds) + np.arange(13)[:, None] % 2 / 10
    table.insert(0, "time", pd.date_range("2024-03-04 16:00", periods=13, freq="5min"))
    sites = pd.DataFrame({"site": list(speeds), "latitude": [34, 34.05, 34.1, 43.1], "longitude": -118})
    sites.to_csv(tmp_path / "sites.csv", index=False)
    (tmp_path / "routes.csv").write_text("route,site,length_miles\n<b>A</b>,free,32\n")
    flags = ("--sites", tmp_path / "sites.csv", "--routes", tmp_path / "routes.csv", "--free-flow", 65, "--unit", "mph")
    page = show(SimpleNamespace(model="pretrained"), table, *flags)
    assert page.locator("#bad a").all_inner_texts() == ["jammed", "falling"]
    assert "down from 49 to 40 mph in 15 min" in page.inner_text("#bad")
    assert "High congestion in" in page.locator("#onsets li", has_text="falling").inner_text()
    assert "<b>A</b>\t30 min\t3" in page.inner_text("#routes")
    assert "lost, since 43.1, -118 is far from the other sites" in page.inner_text(".misplaced")
    tops = [page.locator(f"#map a[href='#site-{number}']:visible").bounding_box()["y"] for number in range(3)]
    assert (np.diff(tops) < -50).all()


@pytest.mark.parametrize("count", [1, 207])
def test_new_sites_lie_inside_the_map(show, congestion, tmp_path, count):
    random, ids = np.random.default_rng(0), [f"s{number}" for number in range(count + 1)]
    places = {"latitude": random.uniform(34, 34.2, count), "longitude": random.uniform(-118.5, -118.2, count)}
    pd.DataFrame({"site": ids[1:], **places}).to_csv(tmp_path / "sites.csv", index=False)
    table = pd.DataFrame(random.uniform(20, 70, (12, count + 1)), columns=ids)
    table.insert(0, "time", congestion.table()["time"])
    page = show(congestion, table, "--sites", tmp_path / "sites.csv")
    frame = page.locator("#map").bounding_box()
    boxes = pd.DataFrame(
        page.locator("#map a:visible").evaluate_all("all => all.map(a => a.getBoundingClientRect().toJSON())")
    )
    assert len(boxes) == count
    assert frame["x"] < boxes["left"].min() < boxes["right"].max() < frame["x"] + frame["width"]
    assert frame["y"] < boxes["top"].min() < boxes["bottom"].max() < frame["y"] + frame["height"]
    assert f"lack of coordinates: 1 of {count + 1} sites" in page.inner_text("main")


def test_series_get_a_plain_table(show, series):
    page = show(series, series.table())
    assert page.locator("#cases tbody th").all_inner_texts() == page.answers["label"].str.lstrip("'").tolist()


def test_simulated_data_is_called_simulated(congestion, tmp_path):
    write_page(api.predict(congestion.model, "simulated-freeway", latest=True), tmp_path / "p.html")
    assert "This data is simulated" in (tmp_path / "p.html").read_text(encoding="utf-8")
