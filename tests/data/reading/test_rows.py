"""Rows that meet on one grid point are combined, become sites, or are asked about. None just vanishes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from roadstate.data.reading import ReadOptions, read
from tests.data.reading.tables import each_step, ids, states

NAN = np.nan


@pytest.mark.parametrize("name", ["lane", "Lane ID", "specificLane", "Rijstrook", "detector"])
def test_lanes_give_their_mean_weighed_by_flow(load, name):
    data = load(each_step(f"site,{name},speed_mph,volume,occupancy", "A,1,20,30,12", "A,2,60,10,4"))
    assert ids(data) == ["A"]
    assert {name: values[0, 0] for name, values in data.numbers.items()} == {
        "speed_mph": 30,
        "flow": 40,
        "occupancy": 8,
    }
    assert load(each_step(f"site,{name},speed_mph", "A,1,20", "A,2,60")).speed_mph[0, 0] == 40


@pytest.mark.parametrize(
    "content",
    [
        each_step("Lane 1 Speed,Lane 1 Flow,Lane 2 Speed,Lane 2 Flow", "20,30,60,10"),
        each_step("station,speed1,speed2,vol1,vol2", "A,20,60,30,10"),
        each_step("site,lane,speed,count", "A,1,20,30", "A,2,60,10", "A,All,30,40"),
        each_step("site,lane,speed,normal_vol,long_vol", "A,1,20,25,5", "A,2,60,10,0", "A,3,70,0,0"),
    ],
)
def test_lanes_in_other_layouts(load, content):
    data = load(content)
    assert (data.speed_mph[0].tolist(), data.numbers["flow"][0].tolist()) == ([30], [40])


@pytest.mark.parametrize(
    "content",
    [
        each_step("site,travel_direction,speed", "A,NB,12", "A,SB,66").replace("NB", "nb.", 1),
        each_step("Zählstelle,Richtung,Spur,speed", "A,NB,1,10", "A,NB,2,14", "A,SB,1,66"),
        each_step("site,lane,speed", "A,NB1,10", "A,NB2,14", "A,SB1,66"),
        each_step("site,NB Speed,SB Speed", "A,12,66"),
    ],
)
def test_each_direction_is_a_site(load, content):
    data = load(content)
    assert ([site.upper() for site in ids(data)], data.speed_mph[0].tolist()) == (["A NB", "A SB"], [12, 66])


def test_the_lanes_of_a_wide_table_are_combined_too(load):
    assert load(each_step("lane,A,B", "1,20,50", "2,60,70")).speed_mph[0].tolist() == [40, 60]


def test_ids_keep_their_direction_only_where_they_need_it_or_the_model_s_did(load):
    one_way = each_step("site,direction,speed", "A,N,12", "B,S,66")
    assert ids(load(one_way)) == ["A", "B"]
    assert ids(load(one_way, like=load(each_step("site,direction,speed", "A,N,12", "A,S,66")))) == ["A N", "B S"]


def test_a_column_of_no_known_name_that_tells_rows_apart_is_asked_about(load, refusal):
    content = each_step("site,approach,speed", "A,in,12", "A,out,66")
    assert "--site-column site+approach or --lane-column approach" in refusal(content)
    assert ids(load(content, site_column="site+approach")) == ["A in", "A out"]
    assert load(content, like=load(content, lane_column="approach")).speed_mph[0, 0] == 39


def test_stations_are_not_merged_for_want_of_a_known_name(load, refusal):
    assert ids(load(each_step("RwisControllerIntId,surface", "21,snow", "22,dry"))) == ["21", "22"]
    assert "--site-column box" in refusal(each_step("box,surface", "X,snow", "Y,dry"))
    times = pd.date_range("2024-01-20", periods=24, freq="5min")
    in_turn = "".join(f"{time},{'XY'[n % 2]},{['snow', 'dry'][n % 2]}\n" for n, time in enumerate(times))
    assert "--site-column box" in refusal("time,box,surface\n" + in_turn)


def test_a_resend_replaces_its_row_but_a_table_full_of_them_is_asked_about(load, refusal):
    data = load(each_step("site,speed", "A,50") + "2024-01-20 00:00:00,A,30\n")
    assert (data.speed_mph[0, 0], data.about.left_out) == (30, {"replaced by a later reading": 1})
    twice = each_step("site,speed", "A,50", "A,30")
    assert "--repeats combine or --repeats last" in refusal(twice)
    assert [load(twice, repeats=rule).speed_mph[0, 0] for rule in ("combine", "last")] == [40, 30]
    assert load(each_step("site,speed,flow", "A,50,9", "A,50,9")).numbers["flow"][0, 0] == 9


@pytest.mark.parametrize("header", ["speed", "A"])
def test_readings_finer_than_the_model_s_step_give_the_step_s_mean(load, header):
    minutes = "".join(f"2024-01-20 07:0{n},{speed}\n" for n, speed in enumerate([20, 22, 18, 25, 65], 1))
    assert load(f"time,{header}\n{minutes}", like=load(each_step(header, "50"))).speed_mph.tolist() == [[30]]


def test_each_field_is_combined_by_its_own_rule(load):
    header = "site,time,surface,air_temp_c,wind_dir,wind_gust,rain_mm,rain_mm_h,grip,sky\n"
    data = load(header + "A,2024-01-20 00:10,ice,-2,350,9,1,6,.3,snow\nA,2024-01-20 00:20,dry,0,20,4,2,12,.8,clear\n")
    expected = {"air_temp_c": -1, "grip": 0.3, "rain_mm": 3, "rain_mm_h": 9, "wind_dir": 5, "wind_gust": 9}
    assert {name: values.item() for name, values in data.numbers.items()} == pytest.approx(expected)
    sky = data.categories["sky"]
    assert (states(data), sky.names[sky.codes.item()]) == ([2], "clear")


@pytest.mark.parametrize(
    "content",
    [
        each_step("site,lane,surface", "A,1,ice", "A,2,dry", minutes=20),
        each_step("station,sensor_id,road_condition", "A,0,dry", "A,1,ice", minutes=20),
        each_step("site,Surface Status 1,Surface Status 2", "A,Dry,Snow", minutes=20),
        each_step("site,road_surface,bridge_surface", "A,Dry,Ice", minutes=20),
        each_step("station,tfs0_text,tfs1_text", "A,Dry,Wet Below Freezing", minutes=20).replace("time", "obtime"),
    ],
)
def test_the_worst_state_of_a_site_s_sensors_counts(load, content):
    assert states(load(content)) == [2] * 12


def test_tables_that_complete_each_other_are_joined(load, write, tmp_path):
    write(each_step("site,surface", "A,ice", minutes=20), "winter/pavement.csv")
    write(each_step("site,air_temp_c", "A,-3", minutes=20), "winter/weather.csv")
    data = load(tmp_path / "winter")
    assert (states(data), data.numbers["air_temp_c"].ravel().tolist()) == ([2] * 12, [-3] * 12)
    write(each_step("site,speed", "A,50"), "road/probes.csv")
    write(each_step("site,volume", "A,80"), "road/loops.csv")
    assert {name: values[0, 0] for name, values in load(tmp_path / "road").numbers.items()} == {
        "speed_mph": 50,
        "flow": 80,
    }


@pytest.mark.parametrize("pattern", ["{site}/{day}.csv", "{day}/{site}.csv", "{site}_2024-01-{day}.csv"])
def test_a_folder_or_a_file_names_the_site_where_no_column_does(load, write, tmp_path, pattern):
    for site, speed in (("A", "30"), ("B", "60")):
        for day in ("20", "21"):
            write(each_step("speed", speed).replace("01-20", f"01-{day}"), pattern.format(site=site, day=day))
    data = load(tmp_path)
    assert (ids(data), data.speed_mph[-1].tolist(), data.present.sum()) == (["A", "B"], [30, 60], 48)


def test_a_row_for_each_parameter_becomes_a_field_for_each(load):
    data = load(each_step("station_id,parameter,value", "X,road_surface_condition,ice", "X,humidity,80", minutes=20))
    assert (data.task, states(data)[0], data.numbers["humidity"][0, 0]) == ("surface", 2, 80)
    data = load(each_step("site,what,value,unit", "A,speed,96.56064,km/h", "A,flow,12,veh"))
    assert (data.speed_mph[0, 0], data.numbers["flow"][0, 0]) == (60, 12)


def test_a_time_of_day_that_is_a_count_is_read_or_refused(load, refusal):
    rows = "".join(f"2024-01-20,{600 * n},d1,50\n" for n in range(30))
    assert load("day,interval,site,speed\n" + rows).speed_mph.shape == (30, 1)
    assert load("day,minute_of_day,site,speed\n2024-01-20,90,A,50\n").times[0] == np.datetime64("2024-01-20T01:30")
    assert "no hour" in refusal("day,slot,site,speed\n" + "".join(f"2024-01-20,{n},A,{n + 9}\n" for n in range(30)))


def test_hourly_weather_stands_until_the_next_report_but_its_state_is_no_new_measurement(load):
    data = load(each_step("site,surface,air_temp_c", "A,ice,-3", minutes=60))
    assert data.present.all()
    assert_allclose(data.numbers["air_temp_c"], -3)
    assert states(data)[:4] == [2, -1, -1, 2]


AHEAD = [
    each_step("site,speed", "A,50", "B,50", "C,50") + "{time},A,9\n",
    each_step("A,B,C", "50,50,50") + "{time},9,,\n",
]


@pytest.mark.parametrize("content", AHEAD, ids=["long", "wide"])
def test_one_clock_that_runs_ahead_moves_neither_the_grid_nor_the_present(load, write, content):
    far = load(content.format(time="2024-02-10 00:00"))
    assert (len(far.times), far.about.left_out) == (12, {"clock far ahead": 1})
    near = read(write(content.format(time="2024-01-20 02:00")), last_s=600)
    assert (str(near.times[-1]), near.speed_mph.shape) == ("2024-01-20T00:55:00", (3, 3))
    assert "2024-01-20 02:00" in " ".join(near.about.notes)


def test_the_look_back_bounds_the_grid_and_keeps_silent_sites(write):
    path = write(each_step("site,speed", "A,50", "B,60") + "2023-12-28 00:00,C,70\n")
    data = read(path, ReadOptions(as_of="2024-01-20 00:31"), last_s=600)
    assert (str(data.times[-1]), ids(data)) == ("2024-01-20T00:30:00", ["A", "B", "C"])
    assert_array_equal(data.speed_mph, [[50, 60, NAN]] * 3)
    assert not read(path, ReadOptions(as_of="2031-01-01"), last_s=600).present.any()


def test_as_of_keeps_the_zone_that_it_is_written_in(load, refusal):
    content = each_step("site,speed", "A,50")
    assert len(load(content, time_zone="Europe/Berlin", as_of="2024-01-19T23:10Z").times) == 3
    assert "no reading up to" in refusal(content, as_of="2020-01-01")
    assert "--as-of" in refusal(content, as_of="soon")


def test_a_part_of_a_feed_may_hold_no_usable_speed(write):
    assert not read(write(each_step("A,B", "0,0")), part=True).present.any()


def test_a_ramp_beside_the_main_line_is_asked_about_by_its_column(refusal):
    content = each_step("station,lane_type,speed_mph", "A,Mainline,65", "A,On Ramp,25")
    assert "--site-column station+lane_type" in refusal(content)


def test_streams_of_one_site_that_report_seconds_apart_are_asked_about(refusal):
    rows = (f"A,2024-01-20 06:{m:02}:00,North,65\nA,2024-01-20 06:{m:02}:20,South,15\n" for m in range(0, 60, 5))
    assert "--site-column site+heading" in refusal("site,time,heading,speed_mph\n" + "".join(rows))


def test_files_of_the_same_hours_are_sites_though_they_report_at_different_moments(write, load):
    for name, minute in (("north", "01"), ("south", "03")):
        rows = "".join(f"2024-01-20 0{hour}:{minute},60\n" for hour in range(8))
        path = write("time,speed_mph\n" + rows, f"roads/{name}.csv")
    assert ids(load(path.parent)) == ["north", "south"]


def test_columns_for_the_left_and_the_right_lane_are_one_site(load):
    assert load(each_step("left_lane_speed_mph,right_lane_speed_mph", "70,50")).speed_mph[0].tolist() == [60]
