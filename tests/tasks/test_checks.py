"""New data is held against what the model was fitted on. A doubt is a refusal or a status; ordinary data is none."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import roadstate
from roadstate.errors import Question, RoadstateError
from roadstate.models.fitting import fit_model
from roadstate.models.registry import model_settings
from roadstate.tasks.preparation import prepare

DAY = 288
SITES = [f"{number}" for number in range(101, 111)]
STORED = Path(__file__).parents[1] / "training/models-v1"
TEMPERATURES = ["air_temp", "road_temp"]


def freeway(steps, start="2024-03-18", seed=0):
    """Ten sites with bare numbers and bare times, jammed from 07:00 to 09:00."""
    times = pd.date_range(start, periods=steps, freq="5min")
    mph = np.where(times.hour.isin([7, 8]), 25, 65)[:, None] + np.random.default_rng(seed).normal(0, 2, (steps, 10))
    return pd.DataFrame(mph.round(1), columns=SITES).assign(time=times)


def winter(steps, start="2024-01-20", mean_c=0.0):
    """Six stations with bare temperatures, icy below -2 °C. The last has no wind gauge."""
    random = np.random.default_rng(0)
    times = pd.date_range(start, periods=steps, freq="20min").repeat(6)
    air = mean_c - 4 * np.cos(times.hour / 24 * 2 * np.pi).to_numpy() + random.normal(0, 1, len(times))
    table = pd.DataFrame({"site": list("abcdef") * steps, "time": times, "air_temp": air})
    table["road_temp"] = air + random.normal(0, 1, len(table))
    table["visibility_m"] = random.uniform(500, 2000, len(table))
    table["wind_speed"] = np.where(table["site"] == "f", np.nan, random.uniform(1, 9, len(table)))
    table["weather"] = random.choice(["clear", "cloudy"], len(table))
    table["surface"] = np.where(table["road_temp"] + random.normal(0, 2, len(table)) < -2, "ice", "dry")
    return table.round(dict.fromkeys(TEMPERATURES, 1))


def fahrenheit(table):
    return table.assign(**{name: table[name] * 1.8 + 32 for name in TEMPERATURES})


def fitted(table, name="persistence", settings=None, **options):
    data = roadstate.inspect(table, **options).data
    return fit_model(prepare(data), name, model_settings(name, data.task, settings))


def now(model, table, **options):
    """Each site's answer at the nearest horizon."""
    return roadstate.predict(model, table, latest=True, **options).to_pandas().groupby("site", observed=True).head(1)


@pytest.fixture(scope="module")
def speeds():
    return fitted(freeway(5 * DAY, "2024-03-04"))


@pytest.fixture(scope="module")
def surface():
    return fitted(winter(720, "2024-01-01"), "gradient-boosting", {"rounds": 3, "supplements": False})


# Units


@pytest.mark.parametrize("steps", [1, 12])
def test_kmh_with_no_unit_is_asked_about(speeds, steps):
    table = freeway(steps)
    table[SITES] *= 1.609
    with pytest.raises(Question, match="--unit kmh"):
        now(speeds, table)
    assert set(now(speeds, table, unit="kmh")["label"]) == {"low"}


def test_a_feed_that_has_just_changed_to_kmh_is_asked_about(speeds):
    table = freeway(2 * DAY)
    table.loc[len(table) - 12 :, SITES] *= 1.609
    with pytest.raises(Question, match="--unit kmh"):
        now(speeds, table)


def test_mph_for_a_model_of_kmh_is_asked_about_and_a_jam_is_not():
    table = freeway(3 * DAY, "2024-03-04")
    table[SITES] *= 1.609
    model = fitted(table, unit="kmh")
    with pytest.raises(Question, match="--unit mph"):
        now(model, freeway(12))
    assert set(now(model, table.iloc[84:96])["label"]) == {"high"}


def test_stated_kmh_shows_that_the_models_own_data_was_not_mph():
    city = freeway(3 * DAY, "2024-03-04")
    stated = city.tail(12).melt("time", var_name="site", value_name="speed_kmh")
    with pytest.raises(RoadstateError, match="again with --unit kmh"):
        now(fitted(city), stated)


@pytest.mark.parametrize("mean_c", [0, 5])
def test_fahrenheit_with_no_unit_is_asked_about(surface, mean_c):
    table = winter(9, mean_c=mean_c)
    with pytest.raises(Question, match="--temperature-unit f"):
        now(surface, fahrenheit(table))
    risks = (now(surface, fahrenheit(table), temperature_unit="f")["risk"], now(surface, table)["risk"])
    np.testing.assert_allclose(*risks, atol=0.02)


@pytest.mark.parametrize(("start", "mean_c"), [("2024-01-20", -25), ("2024-01-20", 9), ("2024-06-20", 22)])
def test_a_cold_snap_a_thaw_and_a_summer_are_answered(surface, start, mean_c):
    assert set(now(surface, winter(72, start, mean_c))["status"]) == {"ok"}


@pytest.mark.parametrize("column", ["visibility_m", "weather"])
def test_a_field_in_another_unit_or_other_codes_is_refused_unless_it_is_left_out(surface, column):
    table = winter(9)
    table[column] = table[column] / 1000 if column == "visibility_m" else table[column].str[:3]
    with pytest.raises(Question, match=f"--ignore-columns {column}"):
        now(surface, table)
    assert set(now(surface, table, ignore_columns=[column])["status"]) == {"ok"}


# Fields


def test_renamed_dropped_and_emptied_fields_are_named(surface):
    table = winter(9)
    with pytest.raises(RoadstateError, match=r"fitted with: 'road_temp_c'\. It has 'pavement_temp_c'"):
        now(surface, table.rename(columns={"road_temp": "pavement_temp"}))
    with pytest.raises(RoadstateError, match="fitted with: 'wind_speed'"):
        now(surface, table.drop(columns="wind_speed").query("site == 'a'"))
    with pytest.raises(Question, match="no value of 'air_temp_c'"):
        now(surface, table.assign(air_temp=np.nan))


def test_persistence_reads_no_field_and_asks_for_none():
    assert set(now(fitted(winter(300)), winter(9)[["site", "time", "surface"]])["status"]) == {"ok"}


def test_a_station_may_lack_what_it_never_had_and_one_may_fail(surface):
    table = winter(9)
    assert now(surface, table.query("site == 'f'").drop(columns="wind_speed"))["status"].tolist() == ["ok"]
    assert now(surface, table.query("site == 'a'").assign(wind_speed=np.nan))["status"].tolist() == ["ok"]
    assert len(now(surface, table.head(1).drop(columns="wind_speed"))) == 1


def test_a_model_of_format_1_checks_its_fields_its_unit_and_its_zone():
    table = pd.read_csv(STORED / "surface/new.csv").drop(columns="frame", errors="ignore")
    with pytest.raises(RoadstateError, match="fitted with: 'air_temp_c'"):
        now(STORED / "surface/mmtransformer", table.drop(columns="air_temp_c"))
    model = roadstate.load(STORED / "congestion/gradient-boosting")
    table = freeway(12).rename(columns=dict(zip(SITES, model.task.sites, strict=False)))
    with pytest.raises(Question, match="--time-zone"):
        now(model, table.assign(time=table["time"].dt.tz_localize("UTC")))
    with pytest.raises(Question, match="--unit kmh"):
        now(model, (table.set_index("time") * 1.609).reset_index())


# Zones


def test_utc_for_a_model_of_local_times_is_asked_about(speeds):
    table = freeway(12)
    local = table.assign(time=table["time"].dt.tz_localize("America/Chicago"))
    utc = table.assign(time=local["time"].dt.tz_convert("UTC"))
    with pytest.raises(Question, match="--time-zone REGION/CITY"):
        now(speeds, utc)
    assert set(now(speeds, utc, time_zone="America/Chicago")["time"]) == {"2024-03-18 00:55:00-05:00"}
    assert set(now(speeds, local)["status"]) == {"ok"}


def test_local_times_for_a_model_of_utc_are_asked_about():
    table = freeway(3 * DAY)
    utc = table.assign(time=table["time"].dt.tz_localize("UTC"))
    model = fitted(utc)
    assert set(now(model, utc)["status"]) == {"ok"}
    for other in (table, utc.assign(time=utc["time"].dt.tz_convert("Europe/Helsinki"))):
        with pytest.raises(Question, match="--time-zone UTC"):
            now(model, other)


def test_bare_times_whose_rush_hour_is_hours_off_are_asked_about_and_a_holiday_is_not(speeds):
    table = freeway(DAY)
    with pytest.raises(Question, match="about 5 hours earlier"):
        now(speeds, table.assign(time=table["time"] + pd.Timedelta(hours=5)))
    holiday = freeway(24).assign(time=table["time"][84:108].to_numpy())
    assert set(now(speeds, holiday)["status"]) == {"ok"}


# Statuses


def test_a_stuck_sensor_and_a_drop_to_0_are_suspect_and_a_jam_is_not(speeds):
    table = freeway(DAY)
    table.loc[DAY - 72 :, "101"] = 67
    table.loc[DAY - 3 :, "102"] = 0
    table.loc[DAY - 36 :, "103"] = 8
    table.loc[DAY - 2 :, "104"] = np.nan
    table.loc[DAY - 9 :, "105"] = 0
    table.loc[DAY - 2, "106"] = 0
    answers = now(speeds, table).head(6)
    assert answers["status"].tolist() == ["suspect", "suspect", "ok", "short_history", "stale", "ok"]
    assert answers[["label", "measured", "risk", "speed_mph"]].head(2).isna().all(axis=None)
    assert answers["label"].tolist()[2:4] == ["high", "low"]
    assert "(status suspect): '101', '102'." in roadstate.predict(speeds, table, latest=True).notes()[-1]


def test_hours_of_one_value_are_no_fault_where_a_site_often_has_them():
    table = freeway(5 * DAY)
    table.loc[table["time"].dt.hour < 7, "101"] = 65
    model = fitted(table)
    night = table.head(80).assign(**{"102": 65})
    assert now(model, night)["status"].tolist()[:2] == ["ok", "suspect"]
    assert now(model, night, free_flow=65)["status"].tolist()[:2] == ["ok", "ok"]
    assert now(model, table.assign(**{"101": 65}))["status"].tolist()[0] == "suspect"


def test_a_station_that_repeats_its_last_report_is_suspect(surface):
    table = winter(40)
    frozen = table["site"] == "a"
    table.loc[frozen, "air_temp":] = table.loc[0, "air_temp":].to_numpy()
    table.loc[table["site"] == "b", "air_temp"] = 0
    answers = now(surface, table)
    assert answers["status"].tolist() == ["suspect"] + ["ok"] * 5
    assert answers["label"].isna().tolist() == [True] + [False] * 5


def test_one_thermometer_is_suspect_after_two_days_at_one_value(surface):
    table = winter(150)
    table.loc[table["site"] == "b", "road_temp"] = -1
    assert now(surface, table)["status"].tolist() == ["ok", "suspect"] + ["ok"] * 4


def test_a_surface_model_needs_two_hours_and_hourly_readings_will_do(surface):
    table = winter(72)
    hourly = table[table["time"].dt.minute == 0].tail(3 * 6)
    resumed = pd.concat([table.head(6 * 12), table.tail(6 * 4)])
    statuses = [set(now(surface, part)["status"]) for part in (table.tail(6 * 4), resumed, hourly)]
    assert statuses == [{"short_history"}, {"short_history"}, {"ok"}]


def test_that_most_sites_are_stale_is_said_first(speeds):
    table = freeway(24)
    assert roadstate.predict(speeds, table, latest=True).alert() is None
    late = roadstate.predict(speeds, table, latest=True, as_of="2024-03-18 03:00")
    assert late.notes()[0].startswith("At 2024-03-18 03:00, 10 of 10 sites have no answer (10 stale")


def test_the_latest_of_all_answers_is_as_of_the_bulk_of_the_sites(speeds):
    table = freeway(36)
    table.loc[24:34, "101"] = np.nan
    table.loc[24:, SITES[1:]] = np.nan
    assert set(roadstate.predict(speeds, table).latest().to_pandas()["status"]) == {"ok"}


# Cases that the model has seen


@pytest.mark.parametrize(("fitted_digits", "new_digits"), [(15, 4), (15, 1), (2, 15)])
def test_rounded_copies_of_fitted_cases_are_left_out_and_new_cases_are_not(fitted_digits, new_digits):
    cases = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 24))).add_prefix("v")
    cases.insert(0, "label", ["a", "b"] * 75)
    model = fitted(cases.head(100).round(fitted_digits), "gradient-boosting", {"rounds": 2})
    assert roadstate.evaluate(model, cases.round(new_digits)).left_out == 80


def test_fit_does_not_test_on_copies_of_its_training_cases():
    cases = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 24))).add_prefix("v")
    cases.insert(0, "label", ["a", "b"] * 50)
    split = prepare(roadstate.inspect(pd.concat([cases, cases.head(46).round(4)], ignore_index=True)).data).split
    assert len(split.test) > 10
    assert not np.isin(split.test.index % 100, (split.train + split.validation).index % 100).any()
