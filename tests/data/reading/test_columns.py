"""Each column is taken for what it is, or named as unused."""

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import roadstate
from roadstate.cli import app
from roadstate.cli.running import run
from roadstate.errors import RoadstateError
from tests.data.reading.tables import each_step, ids, states

NAN = np.nan


def changing(header, *rows):
    """One row at each step, after a column of times."""
    times = pd.date_range("2024-01-20", periods=len(rows), freq="20min")
    return f"time,{header}\n" + "".join(f"{time},{row}\n" for time, row in zip(times, rows, strict=True))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Day Type ID,Total Carriageway Flow,Speed Value,Quality Index", "1,94,50,15"),
        ("frc,currentSpeed,freeFlowSpeed,currentTravelTime,confidence", "FRC2,50,60,89,1"),
        ("mph,vehicles,battery", "50,90,12"),
        ("max_speed,mean speed,speed_85th,speed limit", "70,50,60,55"),
    ],
)
def test_what_stands_beside_one_speed_is_no_site(load, header, row):
    data = load(each_step(header, row))
    assert (ids(data), data.speed_mph[0, 0]) == (["site-1"], 50)
    assert set(data.about.columns) == {"time", *header.split(",")}


def test_roads_are_sites_whatever_their_names_and_the_rain_falls_on_all(load):
    data = load(changing("Gap Rd,Wind River Hwy,Los Feliz,rain_mm", "50,51,52,0", "50,51,52,3"))
    assert ids(data) == ["Gap Rd", "Wind River Hwy", "Los Feliz"]
    assert data.numbers["rain_mm"].tolist() == [[0, 0, 0], [3, 3, 3]]


@pytest.mark.parametrize("header", ["N_speed,S_speed", "speed1,speed2", "Windsor,Rainier"])
def test_columns_of_like_names_are_a_site_each(load, header):
    assert ids(load(each_step(header, "50,51"))) == header.split(",")


def test_neither_a_mean_of_the_sites_nor_counts_by_speed_are_a_site(load):
    assert ids(load(each_step("A (mph),B (mph),Average (mph)", "50,52,51"))) == ["A", "B"]
    assert load(each_step("site,0 - 10 mph,11 - 15 mph,Avg mph", "A,3,4,50")).speed_mph[0].tolist() == [50]


def test_the_weather_is_no_state_of_the_road(load):
    assert states(load(changing("road_condition,road_weather,predicted_surface", "dry,snow,ice"))) == [0]


def test_a_site_with_no_counter_keeps_its_speeds(load):
    assert (
        load(each_step("site,speed,flow", "A,50,9") + "2024-01-20,B,40,0\n2024-01-20 00:05,B,45,0\n").present.sum()
        == 14
    )


def test_columns_of_other_quantities_are_never_labelled_as_speeds(refusal):
    assert "no speed" in refusal(each_step("Lane 1 Flow (Veh/5 Minutes),# Lane Points,% Observed", "34,1,100"))
    assert "no speed" in refusal(each_step("cars,trucks", "60,30"))
    assert "no speed" in refusal(each_step("site,Volume", "A,60"), speed_column="volume")
    assert "no speed" in refusal(each_step("0-10 mph,11-20 mph", "20,30"))
    assert "no speed" in refusal(each_step("Route 1 (min),Route 2 (min)", "20,30"))
    assert "neither a speed" in refusal(each_step("site,speed_ratio", "A,80"))
    assert "differ too much" in refusal(each_step("v,q,b", "60,900,5", steps=30))
    assert "no speeds" in refusal(changing("101,102", *(f"{9 * n},{11 * n}" for n in range(60))), unit="kmh")
    assert "--speed-column truck_speed" in refusal(each_step("site,car_speed,truck_speed", "A,60,50"))


def test_travel_times_become_speeds_by_length_or_by_the_free_flow_time(load, refusal, write):
    assert load(each_step("link,Travel Time (min),Length (mi)", "A,2,1")).speed_mph[0, 0] == 30
    times = each_step("tmc_code,travel_time_seconds", "A,120")
    assert "--sites" in refusal(times)
    sites = write("tmc,road,direction,end_latitude,end_longitude,miles\nA,I-40,WEST,36,-84,1\n", "links.csv")
    data = load(times, sites=sites, speed_column="travel_time_seconds")
    assert (data.speed_mph[0, 0], data.sites[0].length_km, data.sites[0].end_latitude) == (30, 1.609344, 36)
    data = load(changing("section,travel_s,free_flow_s", "A,160,80", "A,-1,80"))
    assert_array_equal(data.speed_mph.ravel() / data.sites[0].free_flow_mph, [0.5, NAN])


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        *(("cvalue", 90, ""), ("pct_observed", 80, 0), ("vehicleCount", 3, 0), ("sample_size", 3, 0)),
        *(("is_imputed", False, True), ("valid", "Y", "N"), ("data_source", "real-time", "Historical")),
    ],
)
def test_a_speed_that_was_filled_in_is_missing(load, name, good, bad):
    data = load(changing(f"site,speed,{name}", f"A,50,{good}", f"A,51,{bad}", f"A,52,{good}"))
    assert_array_equal(data.speed_mph.ravel(), [50, NAN, 52])
    assert sum(data.about.left_out.values()) == 1


def test_many_missing_travel_times_are_just_missing(load):
    rows = [f"A,-1,{80 + n}" for n in range(30)]
    assert load(changing("section,travel_s,free_flow_s", "A,80,80", *rows)).about.readings_used == 1


def test_a_field_in_doubt_does_not_stop_the_speeds(load):
    data = load(changing("site,speed,temp", "A,50,61", "A,50,63"))
    assert (list(data.numbers), "--temperature-unit" in data.about.columns["temp"]) == (["speed_mph"], True)


def test_a_zero_from_a_sensor_is_told_from_an_empty_road(load):
    assert load(changing("site,speed,flow", "A,50,5", "A,0,5", "A,0,0")).zeros.ravel().tolist() == [False, True, False]
    assert load(changing("A,B", "50,0", ",60")).zeros.tolist() == [[False, True], [False, False]]
    assert load(changing("A", "50", "0"), zero_is_standstill=True).zeros is None


def test_a_speed_takes_the_unit_of_the_speeds_beside_it(load, write, refusal):
    bare = each_step("site,speed", "A,48.28032")
    data = load(each_step("Segment ID,Speed(km/hour),Ref Speed(km/hour)", "A,48.28032,64.37376"))
    assert (data.speed_mph[0, 0], data.sites[0].free_flow_mph, data.about.metric) == (30, 40, True)
    assert load(bare, sites=write("site,free_flow_kmh\nA,60\n", "sites.csv")).speed_mph[0, 0] == 30
    assert load(each_step("site,speed,speed_limit_kmh", "A,48.28032,50")).speed_mph[0, 0] == 30
    assert "--unit kmh" in refusal(each_step("site,Geschwindigkeit", "A,48"))


def test_free_flow_sets_every_site_s(load, refusal):
    content = each_step("site,speed_mph,free_flow_mph", "A,50,55", "B,50,")
    assert [site.free_flow_mph for site in load(content, free_flow=65).sites] == [65, 65]
    assert load(content, free_flow="96.56064kmh").sites[1].free_flow_mph == 60
    with pytest.raises(RoadstateError, match="90kmh"):
        roadstate.inspect(pd.DataFrame(), free_flow="fast")


def test_what_was_stated_is_told_from_what_was_assumed(load):
    bare = each_step("site,speed", "A,50")
    flagged = load(bare, unit="kmh", time_zone="Europe/Berlin")
    assert load(bare).about.origins == {"speed_unit": "assumed", "time_zone": "assumed"}
    assert flagged.about.origins == {"speed_unit": "flag", "time_zone": "flag"}
    assert load(bare, like=flagged).about.origins == {"speed_unit": "model", "time_zone": "model"}
    assert load("time,surface,air_temp_f\n2024-01-20T00:00Z,dry,30\n").about.origins == {
        "temperature_unit": "file",
        "time_zone": "file",
    }


def test_a_site_s_place_along_its_road(load, write):
    site = load(each_step("A", "50"), sites=write("site,road,postmile\nA,I405-N,10\n", "sites.csv")).sites[0]
    assert (site.road, site.position_km) == ("I405-N", 16.09344)


def test_codes_are_decoded_only_by_a_table_that_is_known_to_apply(load, refusal):
    codes = ("7", "8", "10", "11", "12", "13")
    assert states(load(changing("NTCIPPavementSensorSurfaceCondition", *codes))) == [0, 0, 1, 2, 2, -1]
    assert "--surface-codes ntcip or --surface-codes j2735" in refusal(changing("ntcip_code", *codes))
    assert states(load(changing("x", *codes), label_column="x", surface_codes="j2735")) == [0, 0, 1, 2, 2, -1]
    assert states(load(changing("SurfaceStatus", "3", "3", "5", "7"))) == [0, 0, 0, 2]
    assert "no known table" in refusal(changing("SurfaceStatus", "1", "1", "3", "7"))
    worded = load(changing("SurfaceStatus,SurfaceStatusText", "9,Dry", "3,Snow"))
    assert (states(worded), worded.sensor_fields) == ([0, 2], ("surface_status",))


def test_ntcip_s_own_units(load):
    data = load(changing("essAirTemperature,essSurfaceStatus", "1001,3", "-35,3"))
    assert_array_equal(data.numbers["ess_air_temperature_c"].ravel(), [NAN, -3.5])
    assert load(changing("essAirTemperature,essSurfaceStatus", "-3.5,3")).numbers["ess_air_temperature_c"] == -3.5


def test_weather_with_no_state_is_not_labelled(write):
    with pytest.raises(RoadstateError, match="--label-column"):
        roadstate.label(write(each_step("site,air_temp_c", "A,-3")))


def test_a_matrix_with_no_times_needs_its_start_and_step(load, refusal, write, tmp_path):
    speeds = 60.5 + np.arange(120).reshape(60, 2) / 8
    rows = "".join(f"{first},{second}\n" for first, second in speeds)
    np.savez(tmp_path / "pems.npz", data=np.stack([speeds + 100, speeds / 1000, speeds], axis=-1))
    np.save(tmp_path / "speeds.npy", speeds)
    with h5py.File(tmp_path / "rows.h5", "w") as store:
        store["df/block0_values"], store["df/axis0"], store["df/axis1"] = speeds, [0, 1], np.arange(60)
    write(rows, "bare.csv")
    write("700100,700101\n" + rows, "ids.csv")
    for path in sorted(tmp_path.iterdir()):
        assert "--start" in refusal(path)
        data = load(path, start="2016-07-01", step_min=5)
        assert str(data.times[-1]) == "2016-07-01T04:55:00"
        assert ids(data) == (["700100", "700101"] if path.stem == "ids" else ["0", "1"])
        assert_array_equal(data.speed_mph, speeds)


def test_an_empty_row_of_a_matrix_is_a_step_and_an_empty_line_is_none(load):
    data = load("A,B\n50,51\n\n,\n52,53\n", start="2024-01-20", step_min=5)
    assert_array_equal(data.speed_mph[:, 0], [50, NAN, 52])


def test_a_file_for_each_weekday_runs_on_in_the_order_of_their_numbers(load, write, tmp_path):
    for day in (9, 10):
        write(f"{day}.5,50.5\n" * 24, f"train/{day}.csv")
    write("0,7.5\n7.5,0\n", "distance.csv")
    data = load(tmp_path, start="2024-01-19", step_min=60, weekdays_only=True)
    assert_array_equal(data.speed_mph[::24, 0], [9.5, NAN, NAN, 10.5])


def test_inspect_shows_every_column_and_counts_every_reading(write):
    content = changing("site,speed,flow,rain_mm,record_id,note", "A,50,9,0,1,", "A,0,8,2,2,", "A,52,7,1,3,")
    shown = str(roadstate.inspect(write(content)))
    for line in ("'speed': speed", "'flow': flow", "'rain_mm': continuous field", "'record_id': unused: it is an id"):
        assert line in shown
    assert "'note': unused: it is empty" in shown
    assert "3 in, 2 used\n  1 left out: speed of 0" in shown


def test_a_question_prints_the_whole_command_that_settles_it(write, tmp_path, monkeypatch, capsys):
    write(each_step("A", "110"), "my road.csv")
    monkeypatch.chdir(tmp_path)
    assert run(app, ["label", "my road.csv", "--out", "labels.csv"]) == 1
    assert "`roadstate label 'my road.csv' --out labels.csv --unit kmh`" in capsys.readouterr().err


@pytest.mark.parametrize(("header", "row"), [("id,carga,vmed", "1001,30,80"), ("路段,गति", "甲,50")])
def test_the_quantities_of_one_site_are_no_sites(refusal, header, row):
    assert "--speed-column" in refusal(each_step(header, row))


def test_a_speed_column_named_in_another_script_needs_its_unit(load, refusal):
    content = each_step("site,गति", "A,50")
    assert "--unit kmh" in refusal(content, speed_column="गति")
    assert load(content, speed_column="गति", unit="kmh").speed_mph[0, 0] == pytest.approx(31.07, abs=0.01)


def test_counts_beside_columns_with_a_unit_of_speed_are_no_sites(load):
    assert ids(load(each_step("v_a (km/h),v_b (km/h),q_a,q_b", "100,80,50,30"))) == ["v_a", "v_b"]


def test_a_speed_that_its_detector_marks_as_faulty_is_missing(load):
    data = load(each_step("site,speed_mph,detector_status", "A,60,OK", "B,5,FAULT", "C,40,No fault"))
    assert_array_equal(data.speed_mph[0], [60, np.nan, 40])


def test_the_lengths_of_vehicles_are_not_that_of_their_site(load):
    data = load(each_step("site,lane,speed_mph,length_ft", "A,1,60,14", "A,2,60,16", "A,3,60,40"))
    assert data.sites[0].length_km is None


def test_a_loggers_row_of_sampling_methods_is_no_reading(load):
    content = "time,air_temp,surface\n,C,\n,Avg,Smp\n2024-01-20 00:00,-3,ice\n2024-01-20 00:20,-3,dry\n"
    assert states(load(content)) == [2, 0]


@pytest.mark.parametrize(
    ("title", "name"), [("Hourly volume report\n", "data.csv"), ("# Travel times\n", "data.csv"), ("", "counts.csv")]
)
def test_a_wide_table_whose_title_or_name_tells_of_another_quantity_is_asked_about(load, refusal, title, name):
    content = title + each_step("1001,1002", "40,50")
    assert "--task congestion" in refusal(content, name)
    assert ids(load(content, name, task="congestion")) == ["1001", "1002"]


@pytest.mark.parametrize(
    ("header", "row", "flag"),
    [
        ("car_speed_kmh,truck_speed_kmh", "100,80", "--speed-column car_speed_kmh"),
        ("Prędkość,Natężenie", "60,50", "--unit kmh"),
        ("site,speed,length_km", "A,60,1.2", "--unit kmh"),
        ("site,speed (0.1 km/h)", "A,150", "tenths"),
        ("site,V85 (km/h),count", "A,60,50", "--speed-column"),
    ],
)
def test_a_doubtful_speed_is_asked_about(refusal, header, row, flag):
    assert flag in refusal(each_step(header, row))


@pytest.mark.parametrize(("name", "yes", "no"), [("num_obs", 5, 0), ("is_realtime", "true", "false")])
def test_a_speed_with_no_observation_behind_it_is_missing(load, name, yes, no):
    data = load(each_step(f"site,speed_mph,{name}", f"A,30,{yes}", f"B,65,{no}"))
    assert_array_equal(data.speed_mph[0], [30, np.nan])


def test_a_mark_for_a_missing_value_is_missing_in_a_field_with_no_known_range(load):
    data = load(each_step("site,surface,salinity", "A,wet,2", "B,wet,-9999", minutes=20))
    assert_array_equal(data.numbers["salinity"][0], [2, np.nan])
