import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.data.reading.tables import ids

NAN = np.nan


def table(header, *rows):
    """Rows five minutes apart, with the time first."""
    times = pd.date_range("2024-01-20", periods=len(rows), freq="5min")
    return header + "\n" + "".join(f"{time},{row}\n" for time, row in zip(times, rows, strict=True))


def test_zeros_text_and_impossible_speeds_are_masked_and_counted(load):
    content = table(",001,002", "0,50", "broken,-1", "999,n/a", "61,")
    data = load(content)
    assert ids(data) == ["001", "002"]
    assert_array_equal(data.speed_mph, [[NAN, 50], [NAN, NAN], [NAN, NAN], [61, NAN]])
    assert data.about.masked == {"speed of 0": 1, "speed out of range": 2, "text in place of a speed": 1}
    assert load(content, zero_is_standstill=True).speed_mph[0, 0] == 0


@pytest.mark.parametrize(
    "content",
    [
        table("time,speed_kmh", 64.37376, 96.56064),
        table("time,SpeedKPH", 64.37376, 96.56064),
        table("time,A (km/h)", 64.37376, 96.56064),
        table("time,A", "64.37376 km/h", "96.56064 km/h"),
        table("time,speed,unit", "64.37376,km/h", "60,mph"),
        table("time,speed [m/s]", 17.8816, 26.8224),
        "Mean speeds in km/h\n" + table("time,A", 64.37376, 96.56064),
    ],
)
def test_a_stated_unit_is_converted_and_a_class_bound_stays_exact(load, content):
    assert load(content).speed_mph.ravel().tolist() == [40, 60]


def test_speeds_too_fast_for_mph_ask_for_their_unit(load, refusal):
    content = table("time,A", *[100] * 5)
    assert "--unit kmh" in refusal(content)
    assert load(content, unit="kmh").speed_mph[0, 0] == pytest.approx(62.137, abs=1e-3)
    assert load(content, unit="mph").speed_mph[0, 0] == 100
    assert "--unit says mph" in refusal(table("time,speed_kmh", 50), unit="mph")


def test_a_later_file_falls_back_on_the_models_unit_unless_it_states_its_own(load, refusal):
    flagged, assumed = load(table("time,A", 100), unit="kmh"), load(table("time,A", 60))
    assert load(table("time,A", 64.37376), like=flagged).speed_mph[0, 0] == 40
    assert load(table("time,A (mph)", 64), like=flagged).speed_mph[0, 0] == 64
    assert load(table("time,A", 88), like=assumed).speed_mph[0, 0] == 88
    assert "--unit" in refusal(table("time,A", *[110] * 100), like=assumed)
    assert "--unit" in refusal(table("time,A", 50), like=load(table("time,A (km/h)", 100)))


def test_flags_name_columns_and_later_files_need_not_have_them(load, refusal):
    content = "Zeit,Ort,v\n" + "".join(f"2024-01-20 00:{m}0,{s},5{m}\n" for m in range(4) for s in ("01", "02"))
    assert "--site-column" in refusal(content)
    assert "'Ort'" in refusal(content, site_column="place")
    fitted = load(content, site_column="ort", speed_column="V")
    assert (ids(fitted), fitted.step_s) == (["01", "02"], 600)
    assert_array_equal(load(content, like=fitted).speed_mph, fitted.speed_mph)
    later = load("site,time,speed\n2,2024-02-01 08:01,33\n", like=fitted)
    assert (ids(later), str(later.times[0]), later.step_s) == (["02"], "2024-02-01T08:10:00", 600)


def test_columns_that_are_no_sites_are_left_out(load):
    data = load(table("time,Weekday,Augusta Rd,Airport C,Total,Remark", "Sat,50,51,101,ok", "Sat,52,53,105,ok"))
    assert (data.task, ids(data)) == ("congestion", ["Augusta Rd", "Airport C"])


def test_a_column_of_row_numbers_is_no_site(load):
    assert ids(load(table("time,id,speed", "1,50", "2,51", "3,52"))) == ["site-1"]


def test_a_site_named_twice_is_refused(refusal):
    assert "more than one column" in refusal(table("time,A,A", "1,2"))


def test_wide_files_may_differ_in_their_sites(load, write, tmp_path):
    write(table("time,A,B", "10,20", "11,21"), "1.csv")
    write(table("time,C,A", "30,", "31,12"), "2.csv")
    data = load(tmp_path)
    assert ids(data) == ["A", "B", "C"]
    assert_array_equal(data.speed_mph, [[10, 20, 30], [12, 21, 31]])


def test_files_with_no_site_column_are_a_site_each_only_if_they_share_times(load, write, tmp_path):
    write(table("timestamp,value", 50, 51), "north.csv")
    write(table("timestamp,value", 30, 31), "south.csv")
    assert ids(load(tmp_path)) == ["north", "south"]
    write(table("timestamp,value", 30, 31).replace("01-20", "01-21"), "south.csv")
    assert ids(load(tmp_path)) == ["site-1"]


def test_a_sites_file_brings_facts(load, write, refusal):
    content = table("time,A,B", "50,51")
    sites = write("Site;Name;Latitude;Longitude;Free flow (mph)\nB;Bridge;60,5;999;35\n", "places.csv")
    first, second = load(content, sites=sites).sites
    assert (first.name, second.name, second.latitude, second.longitude) == (None, "Bridge", 60.5, None)
    assert second.free_flow_mph == 35
    assert load(content, sites=write("A,37.5,-121.9\nB,37.6,-121.8\n", "bare.csv")).sites[0].longitude == -121.9
    assert "lists none" in refusal(content, sites=write("site,name\nZ,z\n", "other.csv"))
    assert "no table of sites" in refusal(content, sites=write("a,b\nZ,z\n", "other.csv"))


def test_pems_station_file_drops_ramps_and_imputed_speeds(load):
    rows = [(0, 71, "ML", 100, 65.5), (0, 72, "OR", 100, ""), (5, 71, "ML", 0, 66.0), (5, 72, "OR", 100, "")]
    text = "".join(
        f"03/04/2024 00:0{m}:00,{s},7,5,N,{k},.4,30,{seen},120,.04,{v},10,40,.03,70.1,1\n" for m, s, k, seen, v in rows
    )
    data = load(gzip.compress(text.encode()), "d07_text_station_5min.txt.gz")
    assert (ids(data), str(data.times[0])) == (["71"], "2024-03-04T00:05:00")
    assert_array_equal(data.speed_mph, [[65.5], [NAN]])


def test_pems_web_export_takes_the_speed_of_all_lanes(load):
    header = "5 Minutes,Lane 1 Speed (mph),Flow (Veh/5 Minutes),Speed (mph),# Lane Points,% Observed\n"
    data = load(header + "3/4/2024 0:00,76.5,99,66.4,5,60.00\n3/4/2024 0:05,76.5,99,67.0,5,0.00\n")
    assert (data.about.format, str(data.times[0])) == ("PeMS web export", "2024-03-04T00:05:00")
    assert_array_equal(data.speed_mph, [[66.4], [NAN]])


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("NPMRDS", "tmc_code,measurement_tstamp,speed,average_speed,reference_speed,travel_time_seconds,data_density"),
        (
            "INRIX XD",
            "xd_id,measurement_tstamp,speed,historical_average_speed,reference_speed,travel_time_minutes,cvalue",
        ),
    ],
)
def test_probe_data_has_absent_rows_and_a_reference_speed(load, name, header):
    rows = (f"110+04,2024-01-20 00:{m}:00,{v},33,45,9,A\n" for m, v in (("00", 30), ("15", 0), ("45", 44)))
    data = load(header + "\n" + "".join(rows))
    assert (data.about.format, ids(data), data.step_s, data.sites[0].free_flow_mph) == (name, ["110+04"], 900, 45)
    assert_array_equal(data.speed_mph.ravel(), [30, 0, NAN, 44])


@pytest.mark.parametrize("names", [np.array([b"007", b"8"]), np.array([400001, 400017])])
@pytest.mark.parametrize("unit", ["ns", "us"])
def test_h5_as_pandas_wrote_it(load, tmp_path, names, unit):
    with h5py.File(tmp_path / "metr-la.h5", "w") as store:
        store["df/block0_values"] = [[60.5, 0], [50, 40]]
        store["df/axis0"] = names
        store["df/axis1"] = np.array(["2012-03-01T00:00", "2012-03-01T00:05"], f"M8[{unit}]").astype(np.int64)
    data = load(tmp_path / "metr-la.h5")
    assert (ids(data), str(data.times[1])) == (names.astype(str).tolist(), "2012-03-01T00:05:00")
    assert_array_equal(data.speed_mph, [[60.5, NAN], [50, 40]])


def test_the_output_of_label_reads_back(load):
    data = load("site,time,speed_mph,label\n'=A,2024-01-20 00:00:00,61,low\n'=A,2024-01-20 00:05:00,,\n")
    assert (data.task, ids(data)) == ("congestion", ["=A"])


def test_two_directions_under_one_id_are_two_sites(load):
    rows = (f"A,{way},2024-01-20 0{hour}:00,{speed}\n" for way, speed in ("N5", "S6") for hour in range(4))
    content = "site,direction,time,speed\n" + "".join(rows)
    assert ids(load(content)) == ["A N", "A S"]
    fitted = load(content, site_column="site+direction")
    assert ids(fitted) == ids(load(content, like=fitted)) == ["A N", "A S"]


def test_flows_beside_speeds_are_no_sites(load):
    assert ids(load(table("time,north_speed,north_flow", "50,100"))) == ["north_speed"]


def test_times_across_the_header_are_not_taken_for_series(refusal):
    assert "times in its header" in refusal("site,2024-01-20 00:00,2024-01-20 00:05\nA,50,51\nB,52,53\n")
