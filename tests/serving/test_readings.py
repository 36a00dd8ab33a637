"""However readings are sent, the forecasts are those of `predict --latest` on one file of them."""

import gzip

import numpy as np
import pandas as pd
import pytest

import roadstate
from roadstate.serving.history import window
from tests.serving.conftest import fit

MORNING = 8 * 288 + 96
"""08:00 on the second Tuesday."""


def test_a_backfill_and_then_single_steps_are_forecast_as_one_file(start, speeds, assert_as_predicted, monkeypatch):
    monkeypatch.setattr(window, "SPARE_STEPS", 2)
    client = start(speeds.model)
    table = speeds.table[:MORNING].assign(newcomer=[np.nan] * (MORNING - 4) + [61, 64, 58, 62])
    client.deliver(table[: MORNING - 7].dropna(axis=1, how="all"))
    for step in range(MORNING - 7, MORNING):
        receipt = client.deliver(table[step : step + 1].dropna(axis=1))
    assert receipt["as_of"] == "2024-04-09 07:55"
    assert_as_predicted(client, speeds.model, table)


def test_late_repeated_and_shuffled_readings(start, speeds, assert_as_predicted):
    table = speeds.long[6 * (MORNING - 30) : 6 * MORNING]
    random = np.random.default_rng(0)
    shuffled = table.sample(frac=1, random_state=0)
    parts = [shuffled[first : first + 30] for first in range(0, 180, 30)]
    client = start(speeds.model)
    for part in [*parts, table.sample(50, random_state=random)]:
        client.deliver(part)
    assert client.deliver(parts[2])["changed_steps"] == 0
    assert_as_predicted(client, speeds.model, table)


def test_road_weather_sent_by_station_survives_a_restart(start, surfaces, assert_as_predicted):
    table = surfaces.table.drop(columns="frame")[: 4 * 300]
    client = start(surfaces.model)
    client.deliver(table[:-8])
    for row in range(-8, 0):
        client.deliver(table.iloc[[row]])
    assert_as_predicted(start(surfaces.model), surfaces.model, table)


def reading(time, speed, site="sim-01", **more):
    return pd.DataFrame([{"site": site, "time": f"2024-04-09 {time}", "speed_mph": speed} | more])


def test_minutes_of_one_step_sent_apart_give_the_step_s_mean(start, fitted):
    client = start(fitted)
    for time, speed in (("08:01", 10), ("08:05", 70), ("08:03", 10), ("08:01", 10)):
        client.deliver(reading(time, speed))
    assert client.stored(1).speed_mph.tolist() == [[30]]


@pytest.mark.parametrize("minutes", [1, 15])
def test_single_steps_show_the_pretrained_model_their_step(start, speeds, assert_as_predicted, minutes):
    table = speeds.table[:14].assign(time=pd.date_range("2024-04-01", periods=14, freq=f"{minutes}min"))
    client = start(speeds.model, {"free_flow": "65"})
    for step in range(3):
        client.deliver(table[step : step + 1])
    client.deliver(table[3:])
    assert_as_predicted(client, speeds.model, table, "--free-flow", 65)


def test_a_step_of_nothing_but_zeros_moves_the_time_on(start, speeds, assert_as_predicted):
    table = speeds.table[MORNING - 300 : MORNING].copy()
    table.iloc[-2:, 1:] = 0.0
    table.iloc[-3, 2] = 0.0
    table.iloc[-1, 1] = 60.0
    client = start(speeds.model)
    for part in (table[:-2], table[-2:-1], table[-1:]):
        assert client.deliver(part)["as_of"] == part["time"].iloc[-1][:16]
    assert_as_predicted(client, speeds.model, table)


def test_hourly_road_weather_is_held_as_in_one_file(start, surfaces, assert_as_predicted):
    table = surfaces.table.drop(columns="frame")[: 4 * 300].query("time.str.endswith(':00')")
    client = start(surfaces.model)
    for part in (table[:-8], table[-8:-4], table[-4:]):
        client.deliver(part)
    assert_as_predicted(client, surfaces.model, table)


def test_lanes_sent_apart_are_weighed_by_their_flow(start, speeds):
    client = start(speeds.model)
    client.deliver(reading("08:05", 20, lane=1, flow=30))
    client.deliver(reading("08:05", 60, lane=2, flow=10))
    stored = client.stored(1)
    assert (stored.speed_mph.tolist(), stored.numbers["flow"].tolist()) == ([[30]], [[40]])


def test_a_correction_replaces_the_reading_even_in_another_layout(start, speeds):
    client = start(speeds.model)
    client.deliver(reading("08:05", 20))
    client.deliver(reading("08:05", 50))
    assert client.stored(1).speed_mph.tolist() == [[50]]
    client.deliver(pd.DataFrame({"time": ["2024-04-09 08:05"], "sim-01": [61.5]}))
    assert client.stored(1).speed_mph.tolist() == [[61.5]]


def test_a_format_whose_latest_row_wins_whole_does_so_across_requests(start, surfaces, tmp_path):
    client = start(fit(surfaces.data, tmp_path / "plain", "persistence"))
    row = {"station_UID": "A", "road_grip_koef": 0.8, "road_surface": 0}
    client.deliver(pd.DataFrame([row | {"timestamp": "2022-01-16 18:05", "air_temp_C": -2, "road_temp_C": -3}]))
    client.deliver(pd.DataFrame([row | {"timestamp": "2022-01-16 18:15", "air_temp_C": None, "road_temp_C": -4}]))
    stored = client.stored(1).numbers
    np.testing.assert_array_equal([stored["air_temp_c"][0, 0], stored["road_temp_c"][0, 0]], [np.nan, -4])


def test_a_feed_that_resends_its_last_minutes_is_right(start, fitted):
    minutes = pd.concat(reading(f"08:{minute:02}", 10 + minute) for minute in range(1, 21))
    client = start(fitted)
    for stop in (8, 11, 14, 17, 20):
        client.deliver(minutes[stop - 8 : stop])
    assert client.stored(4).speed_mph.ravel().tolist() == [13, 18, 23, 28]


def test_the_repeated_hour_of_a_clock_change_is_kept_apart(start, fitted):
    client = start(fitted, {"time_zone": "America/Chicago"})
    for time, speed in (("00:55", 60), ("01:00", 50), ("01:55", 40), ("01:00", 30)):
        receipt = client.deliver(pd.DataFrame({"site": "A", "time": [f"2024-11-03 {time}"], "speed_mph": speed}))
    assert receipt["as_of"] == "2024-11-03 01:00-06:00"
    assert client.stored(14).speed_mph[[0, 1, 12, 13], 0].tolist() == [60, 50, 40, 30]


@pytest.mark.parametrize("form", ["json", "gzip", "parquet", "semicolons"])
def test_every_form_of_body_gives_the_same_readings(start, speeds, form):
    table = speeds.long[6 * 90 : 6 * 92]
    kind, content = {
        "json": ("application/json", table.to_json(orient="records")),
        "gzip": ("text/csv", gzip.compress(table.to_csv(index=False).encode())),
        "parquet": ("application/vnd.apache.parquet", table.to_parquet(index=False)),
        "semicolons": ("text/csv; charset=utf-8", table.to_csv(index=False, sep=";", decimal=",").encode("utf-8-sig")),
    }[form]
    client = start(speeds.model)
    assert client.post("/readings", content=content, headers={"Content-Type": kind}).status_code == 200
    np.testing.assert_array_equal(client.stored(2).speed_mph, speeds.table.iloc[90:92, 1:].replace(0, np.nan))


def test_the_three_formats_hold_one_table_and_old_forecasts_are_kept(start, speeds, fitted):
    client = start(fitted)
    assert client.get("/forecasts").json() == []
    client.deliver(speeds.table[MORNING - 24 : MORNING])
    first = client.forecasts()
    records = pd.DataFrame(client.get("/forecasts").json())
    pd.testing.assert_frame_equal(records, first, check_dtype=False)
    features = client.get("/forecasts?format=geojson").json()["features"]
    assert [feature["properties"]["label"] for feature in features] == first["label"].tolist()
    assert features[0]["geometry"] == {"type": "Point", "coordinates": [-100, 40]}

    client.deliver(speeds.table[MORNING : MORNING + 1])
    pd.testing.assert_frame_equal(client.forecasts(time="2024-04-09 07:55"), first, atol=0.051)
    assert client.get("/forecasts?time=2024-04-09 07:50").status_code == 404


def test_travel_times_are_those_of_predict_and_a_bad_route_stops_nothing(start, speeds, tmp_path, clock):
    routes = pd.DataFrame({"route": "East", "site": speeds.table.columns[1:], "length_km": 1.6})
    routes.to_csv(tmp_path / "east.csv", index=False)
    pd.concat([routes, routes.assign(route="Typo", site="sim-99")]).to_csv(tmp_path / "routes.csv", index=False)
    client, table = start(speeds.model, routes=tmp_path / "routes.csv"), speeds.table[:MORNING]
    client.deliver(table)
    expected = roadstate.predict(speeds.model, table, latest=True, routes=tmp_path / "east.csv").travel_times()
    assert [row["travel_min"] for row in client.get("/routes").json()] == pytest.approx(
        expected["travel_min"].to_list()
    )
    assert "'Typo' passes 'sim-99'" in client.get("/health").json()["problems"][0]
    clock.now += 3600
    assert {(row["travel_min"], row["status"]) for row in client.get("/routes").json()} == {(None, "stale")}


def test_a_record_that_the_model_refuses_is_still_stored_and_can_mend(start, surfaces):
    """Under three days of a few stations cannot show that a field has another unit. The whole record does."""
    table = surfaces.table.drop(columns="frame")[: 4 * 400]
    name = "mean_vehicle_speed"
    wrong = table.assign(**{name: table[name] / 100})
    client = start(surfaces.model)
    client.deliver(wrong[: 4 * 200])
    assert name in client.deliver(wrong[4 * 200 :], status=202)["refusal"]
    client = start(surfaces.model)
    assert "cannot be forecast" in client.get("/health").json()["problems"][0]
    assert client.deliver(table)["as_of"] == table["time"].iloc[-1]
    assert client.get("/health").json()["problems"] == []


def test_a_wrong_clock_does_not_carry_the_service_into_the_future(start, speeds):
    client = start(speeds.model, keep_days=400)
    client.deliver(speeds.table[MORNING - 24 : MORNING])
    for time in ("2024-04-09 13:00", "2025-01-01 00:00"):
        assert client.deliver(reading("", 60).assign(time=time))["as_of"] == "2024-04-09 07:55"
    client.deliver(speeds.table[:1].assign(time="2099-01-01 00:00"))
    assert client.deliver(speeds.table[MORNING : MORNING + 1])["as_of"] == "2024-04-09 08:00"
    assert client.forecasts()["speed_mph"].notna().all()


def test_a_feed_that_returns_after_days_is_followed_and_a_backfill_is_not(start, speeds):
    client = start(speeds.model)
    client.deliver(speeds.table[600:624])
    assert client.deliver(speeds.table[MORNING : MORNING + 1])["as_of"] == "2024-04-09 08:00"
    assert client.deliver(speeds.table[100:124])["as_of"] == "2024-04-09 08:00"


def test_a_silent_feed_turns_stale_by_the_real_clock(start, speeds, clock):
    client = start(speeds.model)
    assert client.get("/health").json()["status"] == "waiting"
    client.deliver(speeds.table[MORNING - 24 : MORNING])
    clock.now += 19 * 60
    assert client.forecasts()["speed_mph"].notna().all()
    clock.now += 2 * 60
    client.deliver(speeds.table[MORNING - 3 : MORNING])
    client = start(speeds.model)
    stale, health = client.forecasts(), client.get("/health").json()
    assert (stale["status"] == "stale").all()
    assert stale.filter(regex="label|p_|risk|speed").isna().all(axis=None)
    assert (health["status"], health["silent_s"]) == ("stale", 21 * 60)
    assert 'roadstate_sites{status="stale"} 6.0' in client.get("/metrics").text
    client.deliver(speeds.table[MORNING : MORNING + 1])
    assert client.get("/health").json()["status"] == "ok"


@pytest.mark.parametrize(
    ("late_min", "settings", "status"), [(0, {}, "ok"), (90, {}, "stale"), (90, {"stale_after": 120}, "ok")]
)
def test_a_live_feed_that_runs_late_is_stale(start, speeds, clock, late_min, settings, status):
    last = pd.Timestamp(clock.now - 60 * late_min, unit="s", tz="UTC").floor("5min")
    client = start(speeds.model, {"time_zone": "UTC"}, **settings)
    client.deliver(speeds.table[:24].assign(time=pd.date_range(end=last, periods=24, freq="5min")))
    health = client.get("/health").json()
    assert health["status"] == status
    assert 0 <= health["data_age_s"] - 60 * late_min <= 301
