from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import roadstate
from roadstate.cli import app
from roadstate.data.forecasts.channels import UNDATED, has_forecast
from roadstate.data.options import ReadOptions
from roadstate.data.reading import read
from roadstate.errors import RoadstateError
from roadstate.features.blocks import side_by_side
from roadstate.features.weather.hindsight import with_hindsight
from roadstate.models.supplements.practice import practice_features
from roadstate.tasks.preparation import prepare

NOW = pd.Timestamp("2024-01-20 12:20")
LOCATIONS = "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation"


@pytest.fixture(scope="module")
def today(readings):
    return readings[readings.time.between(NOW - pd.Timedelta(days=2), NOW)]


@pytest.fixture(scope="module")
def hourly(readings):
    """The network's true weather on the hour, from a day before now to a day after."""
    around = readings[(readings.time - NOW).abs() <= pd.Timedelta(days=1)]
    means = around.groupby("time")[["air_temp_c", "precipitation_mm"]].mean().round(2)
    return means[means.index.minute == 0].reset_index()


@pytest.fixture
def attach(model, today, tmp_path):
    def attached(forecast, purpose="latest", data=today, **options):
        path = tmp_path / "forecast.csv"
        text = forecast if isinstance(forecast, str) else forecast.to_csv(index=False)
        path.write_text(text, encoding="utf-8")
        return model.with_forecast(read(data, ReadOptions(**options)), path, purpose)

    return attached


def last(table, name="forecast_3h_air_temp_c"):
    return table.numbers[name][-1]


def open_meteo(hourly, zone="7200,Europe/Helsinki,EET", shift_h=0):
    rows = (
        f"{time + pd.Timedelta(hours=shift_h):%Y-%m-%dT%H:%M},{1.8 * air + 32:.3f},40,{amount / 25.4:.6f}"
        for time, air, amount in hourly.itertuples(index=False)
    )
    header = "time,temperature_2m (°F),precipitation_probability (%),precipitation (inch)"
    daily = "time,temperature_2m_max (°F)\n2024-01-20,30\n2024-01-21,31"
    return f"{LOCATIONS}\n60.2,24.9,9.0,{zone}\n\n{header}\n" + "\n".join(rows) + f"\n\n{daily}\n"


def test_a_forecast_is_read_between_its_hours_and_stands_at_the_last_time_only(attach, hourly):
    table = attach(hourly, "every step")
    expected = np.interp((NOW + pd.Timedelta(hours=3)).value, hourly.time.map(lambda t: t.value), hourly.air_temp_c)
    np.testing.assert_allclose(last(table), expected, atol=1e-4)
    assert has_forecast(table, np.arange(table.grid.size)).sum() == table.grid.sites


@pytest.mark.parametrize("role", ["air_temp_c", "precipitation_mm"])
def test_open_meteo_and_other_units_zones_and_spellings_give_the_same(attach, hourly, role):
    name = f"forecast_2h_{role}"
    hourly = hourly.assign(precipitation_mm=np.arange(len(hourly)) / 10)
    expected = last(attach(hourly), name)
    in_utc = open_meteo(hourly, "0,GMT,GMT", shift_h=-2)
    tables = [
        attach(open_meteo(hourly)),
        attach(open_meteo(hourly).replace("\n", "\r\n")),
        attach("Forecast for Espoo\n\n" + open_meteo(hourly).replace("time,", "Time,")),
        attach(hourly.to_csv(index=False) + "Total,,1\n"),
        attach(in_utc, time_zone="Europe/Helsinki"),
        attach(hourly, time_zone="Europe/Helsinki"),
        attach(hourly[::-1].to_csv(index=False, sep=";", decimal=",")),
    ]
    for table in tables:
        np.testing.assert_allclose(last(table, name), expected, atol=1e-3)


def test_amounts_over_three_hours_are_spread_over_them(attach, hourly):
    coarse = hourly[::3].assign(precipitation_mm=6.0)
    np.testing.assert_allclose(last(attach(coarse), "forecast_1h_precipitation_mm"), 2)


def test_each_site_takes_the_nearest_location(attach, hourly, tmp_path):
    sites = tmp_path / "sites.csv"
    sites.write_text("site,latitude,longitude\nS0,60,25\nS1,61,25\nS2,60.9,25\nS3,69,25\nS4,60.1,25\n")
    rows = [f"{place},{time:%Y-%m-%dT%H:%M},{place}" for place in (0, 1) for time in hourly.time]
    places = [f"{place},{60 + place},25,9,7200,Europe/Helsinki,EET" for place in (0, 1)]
    text = "\n".join([f"location_id,{LOCATIONS}", *places, "", "location_id,time,precipitation (mm)", *rows])
    table = attach(text, sites=sites)
    np.testing.assert_array_equal(last(table, "forecast_1h_precipitation_mm"), [0, 1, 1, np.nan, 0])
    assert "'S3'" in " ".join(table.about.notes)
    with pytest.raises(RoadstateError, match="no coordinates"):
        attach(text)


def test_a_forecast_issued_after_t_is_never_an_input(attach, hourly):
    def run(issued, amount):
        return hourly.assign(issued=NOW + pd.Timedelta(minutes=issued), precipitation_mm=amount, site="S1")

    table = attach(pd.concat([run(1, 9.0), run(-40, 1.0), run(-19, 2.0)]), "every step")
    amounts = table.numbers["forecast_1h_precipitation_mm"]
    np.testing.assert_array_equal(amounts[-4:, 1], [np.nan, 1, 1, 2])
    assert np.isnan(amounts[:, 0]).all()
    too_late = attach(run(1, 9.0))
    assert not has_forecast(too_late, too_late.grid.at_step(-1)).any()
    assert "issued after the last reading" in too_late.about.notes[-1]


def test_an_undated_archive_serves_for_training_and_for_no_answer(attach, hourly, model):
    table = attach(hourly.assign(precipitation_mm=77.0), "fit")
    cells = np.arange(table.grid.size)[-200:]
    assert has_forecast(table, cells, UNDATED).all()
    assert not has_forecast(table, cells).any()
    assert np.isclose(practice_features(model.task, table, cells, 0), np.log1p(5 * 77)).any(axis=1).mean() > 0.6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(air_temp_c=1.8 * rows.air_temp_c + 32), "seems to be in °F"),
        (lambda rows: rows.assign(air_temp_c=rows.air_temp_c + 273.15), "seems to be in kelvin"),
        (lambda rows: rows.assign(time=rows.time + pd.Timedelta(hours=6)), "runs 6 h ahead"),
        (lambda rows: open_meteo(rows, "0,GMT,GMT"), "Give --time-zone"),
        (lambda rows: open_meteo(rows, "-18000,America/New_York,EST"), "Give --time-zone"),
        (lambda rows: rows[rows.time < NOW + pd.Timedelta(hours=2)], "does not cover the 3 h after 2024-01-20 12:20"),
        (lambda rows: rows[rows.time > NOW + pd.Timedelta(hours=2)], "does not cover"),
        (lambda rows: rows[::12], "at most 6 h apart"),
        (lambda rows: rows.assign(site="elsewhere"), "Use the same ids"),
        (lambda rows: rows[["time"]].assign(wind=3), "no air temperature, dew point or precipitation"),
        (lambda rows: rows.drop(columns="time"), "no column `time`"),
        (lambda rows: rows[:0], "no rows"),
        (lambda rows: open_meteo(rows[:0]), "no hourly values"),
    ],
)
def test_a_forecast_that_does_not_fit_gets_one_line(attach, hourly, change, message):
    with pytest.raises(RoadstateError, match=message) as fault:
        attach(change(hourly))
    assert "\n" not in str(fault.value)


def test_the_collectors_forecasts_take_the_same_path(model, readings):
    air = readings.air_temp_c
    data = read(readings.assign(forecast_2h_air_temp_c=air - 2, forecast_4h_air_temp_c=air - 6))
    assert "forecast_2h_air_temp_c" not in prepare(data).task.weather.names
    blocks = model.task.coming_blocks()
    features = side_by_side(blocks, model.task.road_record(data), data.grid.at_step(500))
    for name, change in (("air's change in 60 min", -1), ("air's change in 180 min", -4)):
        np.testing.assert_allclose(features[:, blocks[0].names.index(name)], change, atol=0.01)


def test_with_no_forecast_the_answers_are_those_of_a_model_that_knows_none(model, prepared):
    plain = replace(model, supplements={"road-temperature": model.supplements["road-temperature"]})
    ours, theirs = (one.forecast(prepared.data, prepared.split.test.index) for one in (model, plain))
    np.testing.assert_array_equal(ours.logits, theirs.logits)
    np.testing.assert_array_equal(ours.quantiles, theirs.quantiles)


def test_knowing_the_coming_weather_helps_and_leaves_horizon_0_alone(model, prepared):
    test = prepared.split.test[prepared.split.test.labels[:, 2] >= 0]
    told = with_hindsight(model.task.road_record(prepared.data), 3, error=0, seed=0)
    without, knowing = (model.probabilities(data, test.index) for data in (prepared.data, told))
    np.testing.assert_array_equal(knowing[:, 0], without[:, 0])
    brier = [((answers[:, 2, 0] - (test.labels[:, 2] == 0)) ** 2).mean() for answers in (without, knowing)]
    assert brier[1] < brier[0]


def test_predict_takes_the_file_and_gives_it_as_a_reason(folder, today, hourly, tmp_path):
    clear = today.assign(surface="dry")
    clear.to_csv(tmp_path / "today.csv", index=False)
    hourly.assign(precipitation_mm=3.0).to_csv(tmp_path / "coming.csv", index=False)
    paths = {flag: str(tmp_path / f"{flag}.csv") for flag in ("out", "warnings")}
    arguments = ["predict", str(folder), str(tmp_path / "today.csv"), "--latest", "--false-alarm-rate", "0.9"]
    arguments += ["--out", paths["out"], "--warnings", paths["warnings"], "--forecast", str(tmp_path / "coming.csv")]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 0, result.output
    told = pd.read_csv(paths["out"]).query("horizon_min == 180")
    untold = roadstate.predict(folder, clear, latest=True).to_pandas().query("horizon_min == 180")
    assert told.p_dry_wet.mean() < untold.p_dry_wet.mean()
    reasons = pd.read_csv(paths["warnings"]).reason
    assert len(reasons)
    assert reasons.str.contains("precipitation forecast within 3 h").all()


def test_a_model_that_cannot_use_a_forecast_says_so(model, prepared):
    with pytest.raises(RoadstateError, match="cannot use a weather forecast"):
        replace(model, supplements={}).with_forecast(prepared.data, "any.csv")


def test_fit_learns_from_an_archive_and_keeps_its_gains_in_a_refit(readings, tmp_path):
    few = readings[readings.site.isin(["S0", "S1"])][:1200]
    hours = few[(few.site == "S0") & (few.time.dt.minute == 0)][["time", "air_temp_c"]]
    runs = [hours[start : start + 12].assign(issued=hours.time.iloc[start]) for start in range(0, len(hours), 6)]
    pd.concat(runs).to_csv(tmp_path / "archive.csv", index=False)
    brief = {"epochs": 1, "min_steps": 5, "members": 1, "rounds": 3}
    fitted = roadstate.fit(few, tmp_path / "model", settings=brief, refit=True, forecast=tmp_path / "archive.csv")
    model = roadstate.load(tmp_path / "model")
    assert model.task.fields() == ("air_temp_c", "precipitation_mm", "road_temp_c")
    assert (model.supplements["coming-weather"].gains.risk[1:] != 1).all()
    assert "archive.csv has no dew_point_c and no precipitation_mm, and is used without." in fitted.notes
    assert roadstate.predict(model, few, latest=True).table()["road_temp_c"].is_not_null().all()
