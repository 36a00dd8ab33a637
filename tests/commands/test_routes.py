"""Travel times, bottlenecks, and the formats of --out."""

import json

import numpy as np
import pandas as pd
import pytest

import roadstate as api
from roadstate.data.routes import read_routes
from roadstate.evaluation.driving import forecast_trips, measured_trips

MILE = 1.609344
SITES = [f"0{number}" for number in range(8)]


def exact(speeds):
    """Forecasts [n, H] with no doubt, as quantiles [1, n, H, 3]."""
    return np.array(speeds, float)[None, :, :, None].repeat(3, axis=-1)


@pytest.fixture
def road(tmp_path):
    """Eight sites a mile apart at a steady 60 mph, but for the third at 20."""
    table = pd.DataFrame(60.0, pd.date_range("2024-03-04 06:00", periods=24, freq="5min", name="time"), SITES)
    table["02"] = 20.0
    sites = pd.DataFrame({"site": SITES, "latitude": 34 + np.arange(8) / 69, "longitude": -118.0, "free_flow_mph": 60})
    sites.to_csv(tmp_path / "sites.csv", index=False)
    routes = pd.DataFrame({"route": ["=whole"] * 8 + ["short"] * 2, "site": SITES + SITES[2:4], "length_miles": 1})
    routes.to_csv(tmp_path / "routes.csv", index=False)
    return table


@pytest.fixture
def arguments(tmp_path):
    def arguments(table, out="now.csv", model="pretrained"):
        table.to_csv(tmp_path / "speeds.csv")
        files = ["--sites", tmp_path / "sites.csv", "--routes", tmp_path / "routes.csv", "--out", tmp_path / out]
        return ["predict", model, tmp_path / "speeds.csv", "--unit", "mph", *files]

    return arguments


def test_a_driver_meets_the_speeds_of_the_time_of_arrival():
    # The second site jams within 15 min, and the driver gets there after 30.
    trips = forecast_trips(MILE * np.array([30, 1]), (15, 60), np.array([[60, 60]]), exact([[60, 60], [10, 10]]))
    assert trips == pytest.approx(np.full((1, 3, 3), 36))
    readings = np.full((12, 2), 60.0)
    readings[3:, 1] = 10
    assert measured_trips(MILE * np.array([30, 1]), 300, readings)[0] == pytest.approx(36)


def test_a_long_site_is_driven_as_its_speed_changes():
    # From 20 to 60 mph in 15 min covers 10 miles, and the other 10 take 10 min.
    trips = forecast_trips(np.array([20 * MILE]), (15,), np.array([[20]]), exact([[60]]))
    assert trips[0, :, 1] == pytest.approx([25, 20], rel=0.01)


def test_one_site_keeps_its_interval_and_far_sites_partly_cancel():
    quantiles = np.array([[[[30.0, 50, 60]]]])
    assert forecast_trips(np.array([MILE]), (15,), np.array([[50]]), quantiles)[0, 1] == pytest.approx([1, 1.2, 2])
    low, median, high = forecast_trips(np.full(30, MILE), (15,), np.full((1, 30), 50), quantiles.repeat(30, 1))[0, 1]
    assert 33 < low < median < high < 55
    assert median > 30 * 1.2


def test_travel_times_are_written_beside_the_forecasts(roadstate, road, arguments, tmp_path):
    roadstate(*arguments(road), "--latest")
    times = pd.read_csv(tmp_path / "now-routes.csv")
    assert times["route"].tolist() == ["'=whole"] * 4 + ["short"] * 4
    assert times["departure"].str[11:16].tolist() == ["07:55", "08:10", "08:25", "08:55"] * 2
    assert times["free_flow_min"].tolist() == times["length_miles"].tolist() == [8] * 4 + [2] * 4
    assert times.loc[times["horizon_min"] == 0, "travel_min"].tolist() == pytest.approx([10, 4], rel=0.1)
    assert ((times["travel_lo_min"] < times["travel_min"]) & (times["travel_min"] < times["travel_hi_min"])).all()
    assert set(times["status"]) == {"ok"}

    flags = {"sites": tmp_path / "sites.csv", "routes": tmp_path / "routes.csv", "unit": "mph"}
    every = api.predict("pretrained", tmp_path / "speeds.csv", **flags).travel_times().to_pandas()
    assert len(every) == 2 * 24 * 4
    last = every[every["time"] == road.index[-1]]
    assert last["travel_min"].tolist() == pytest.approx(times["travel_min"].tolist(), abs=0.011)


def test_a_stale_site_never_silently_shortens_a_route(roadstate, road, arguments, tmp_path):
    road.iloc[-6:, 3] = np.nan
    said = roadstate(*arguments(road), "--latest").err
    whole, short = (row for _, row in pd.read_csv(tmp_path / "now-routes.csv", dtype=str).iloc[[0, 4]].iterrows())
    assert (whole["status"], whole["missing_sites"]) == ("bridged", "03")
    assert float(whole["travel_min"]) == pytest.approx(12, rel=0.12)
    assert (short["status"], short["missing_sites"]) == ("stale", "03")
    assert short[["travel_min", "travel_lo_min", "travel_hi_min"]].isna().all()
    assert "no travel time, for want of forecasts at the `missing_sites`: 'short'" in said
    assert "slower neighbour's speed: '=whole'" in said


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffRoute;Site;Length (km)\r\nA;007;1,609344\r\nB;x;3,218688\r\nA;y;0,804672\r\n\r\n",
        "length_m,site_id,route_name\n1609.344,007,A\n804.672,y,A\n3218.688,x,B\n",
        "route,site,length_miles,remark\n A , 007 ,1,\nA,y,0.5,bridge\nB,x,2,\n",
    ],
)
def test_a_file_of_routes_as_people_save_it(tmp_path, content):
    (tmp_path / "r.csv").write_text(content, encoding="utf-8", newline="")
    first, second = read_routes(tmp_path / "r.csv")
    assert (first.name, first.sites, second.sites) == ("A", ("007", "y"), ("x",))
    assert first.lengths_km / MILE == pytest.approx([1, 0.5])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("route,site,length_km\nA,1,2\nA,99,1\n", "The route 'A' passes '99', which the data does not have"),
        ("route,site,length\nA,01,2\n", "gives no unit"),
        ("route,site\nA,01\n", "no column for the length"),
        ("route,site,length_km\nA,01,0\n", "no length"),
        ("route,site,length_km\nA,01,2\nA,02,\n", "the site '02' of the route 'A' no length"),
        ("route,site,length_km\nA,01,2\n,02,1\n", "a row with no route"),
        ("route,site,length_km\n", "lists no route"),
    ],
)
def test_a_bad_file_of_routes_gets_one_line(roadstate, road, arguments, tmp_path, content, cause):
    (tmp_path / "routes.csv").write_text(content)
    assert cause in roadstate.refusal(*arguments(road))
    assert not (tmp_path / "now.csv").exists()


@pytest.mark.parametrize(("model", "cause"), [("congestion/mtp", "only classes"), ("surface/mmtransformer", "surface")])
def test_routes_need_a_model_of_speeds(roadstate, road, arguments, request, model, cause):
    line = roadstate.refusal(*arguments(road, model=request.config.rootpath / "tests/training/models-v1" / model))
    assert "Routes need speeds" in line
    assert cause in line


def test_parquet_and_geojson_hold_the_table_of_the_csv(roadstate, road, arguments, tmp_path):
    sites = pd.read_csv(tmp_path / "sites.csv", dtype={"site": str})
    sites.loc[0, ["end_latitude", "end_longitude"]] = 34.01, -118.0
    sites.loc[7, ["latitude", "longitude"]] = np.nan
    sites.assign(name='"</script>').to_csv(tmp_path / "sites.csv", index=False)
    road.iloc[-6:, 3] = np.nan
    for out in ("now.csv", "now.PARQUET", "now.geojson"):
        said = roadstate(*arguments(road, out), "--latest").err
    assert "no geometry: '07'" in said
    table = pd.read_csv(tmp_path / "now.csv", dtype={"site": str})
    stored = pd.read_parquet(tmp_path / "now.PARQUET").astype({"time": str, "valid_time": str})
    pd.testing.assert_frame_equal(stored, table, check_dtype=False)
    features = json.loads((tmp_path / "now.geojson").read_text(), parse_constant=pytest.fail)["features"]
    pd.testing.assert_frame_equal(pd.DataFrame([one["properties"] for one in features]), table, check_dtype=False)
    shapes = {one["properties"]["site"]: one["geometry"] for one in features}
    assert shapes["00"] == {"type": "LineString", "coordinates": [[-118, 34], [-118, 34.01]]}
    assert shapes["01"] == {"type": "Point", "coordinates": pytest.approx([-118, 34 + 1 / 69])}
    assert shapes["07"] is None
    lines = json.loads((tmp_path / "now-routes.geojson").read_text())["features"]
    assert [len(one["geometry"]["coordinates"]) for one in lines] == [8] * 4 + [2] * 4


def test_another_suffix_is_refused_before_the_data_is_read(roadstate, tmp_path):
    assert ".csv or .parquet or .geojson" in roadstate.refusal(
        "predict", "pretrained", "no.csv", "--out", tmp_path / "p.xlsx"
    )
    assert "End it in .csv or .parquet." in roadstate.refusal("label", "no.csv", "--out", tmp_path / "p")


def test_geojson_without_any_coordinate_is_refused(roadstate, road, arguments, tmp_path):
    pd.DataFrame({"site": SITES, "free_flow_mph": 60}).to_csv(tmp_path / "sites.csv", index=False)
    assert "no site has any" in roadstate.refusal(*arguments(road, "now.geojson"))


def test_the_report_ranks_the_bottlenecks_by_delay_and_draws_the_road(tmp_path):
    times = pd.date_range("2024-03-04", periods=5 * 96, freq="15min")
    rush = times.hour == 8
    parts = [
        pd.DataFrame({"site": site, "time": times, "speed_mph": np.where(rush, mph, 60), "flow": flow})
        for site, mph, flow in (("slowest", 10, 10), ("busiest", 30, 300), ("free", 60, 300))
    ]
    sites = pd.DataFrame({"site": ["slowest", "busiest", "free"], "road": "I-5", "postmile": [1, 2, 3]})
    sites.to_csv(tmp_path / "sites.csv", index=False)
    api.fit(pd.concat(parts), tmp_path / "m", model="usual", sites=tmp_path / "sites.csv", free_flow="60")
    report = (tmp_path / "m/report.md").read_text(encoding="utf-8").partition("## Bottlenecks")[2]
    # 1,200 vehicles lose a minute each, and 40 lose five.
    assert "| busiest | 20.0 | 85.7% | 1.0 | 08:00 |\n| slowest | 3.3 | 14.3% | 1.0 | 08:00 |\n\n" in report
    assert "### I-5" in report
    assert (tmp_path / "m/figures/time_space_1.png").exists()


@pytest.mark.parametrize("posts", [[1, 2, 3, 4], [4, 3, 2, 1]], ids=["rising posts", "falling posts"])
def test_a_queue_is_laid_to_its_head_whichever_way_the_posts_run(tmp_path, posts):
    times = pd.date_range("2024-03-04", periods=6 * 96, freq="15min", name="time")
    hours = times.hour + times.minute / 60
    table = pd.DataFrame(60.0, times, ["tail", "middle", "head", "beyond"])
    for site, start in (("head", 7), ("middle", 7.5), ("tail", 8)):
        table.loc[(hours >= start) & (hours < 9), site] = 20
    pd.DataFrame({"site": table.columns, "postmile": posts}).to_csv(tmp_path / "sites.csv", index=False)
    flags = {"sites": tmp_path / "sites.csv", "free_flow": "60", "unit": "mph"}
    api.fit(table.reset_index(), tmp_path / "m", model="usual", **flags)
    assert f"| head | 100.0% | {posts[2]}.0 | 2.0 | 2.2 |\n\n" in (tmp_path / "m/report.md").read_text(encoding="utf-8")
