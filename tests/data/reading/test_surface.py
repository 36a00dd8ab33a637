import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from roadstate.data.surface_classes import describe_class_map
from roadstate.records import digest, load_record, save_record
from tests.data.reading.tables import states

NAN = np.nan


def table(header, *rows):
    """One site's rows, 20 minutes apart."""
    lines = (f"A,2024-01-20 {n // 3:02}:{n % 3 * 20:02},{row}\n" for n, row in enumerate(rows))
    return f"site,time,{header}\n" + "".join(lines)


def words(category):
    return [category.names[code] if code >= 0 else None for code in category.codes.ravel()]


def test_rows_before_a_grid_point_complete_each_other(load):
    rows = "A,2024-01-20 00:20,,\nA,2024-01-20 00:01,ice,-3\nA,2024-01-20 00:41,wet,179\nB,2024-01-20 00:20,snow,1\n"
    data = load("site,time,surface,air_temp_c\n" + rows)
    assert str(data.times[0]) == "2024-01-20T00:20:00"
    assert data.present.tolist() == [[True, True], [False, False], [True, False]]
    assert data.state.tolist() == [[2, 2], [-1, -1], [0, -1]]
    assert_array_equal(data.numbers["air_temp_c"], [[-3, 1], [NAN, NAN], [NAN, NAN]])
    assert data.about.masked == {"air temperature out of range": 1}


def test_the_papers_classes_and_common_sensor_states(load):
    names = "Dry,wet,black sherbet,White_Sherbet,snow,compacted snow,ICE,frost,iceWatch,snow_ice,No Report,N/A"
    assert states(load(table("surface", *names.split(",")))) == [0, 0, 1, 1, 2, 2, 2, 2, 2, 2, -1, -1]


def test_an_unknown_state_lists_the_known_ones_and_a_class_map_adds_it(load, refusal, write):
    content = table("surface", "圧雪", "frost", "dry")
    assert all(part in refusal(content) for part in ("圧雪", "--class-map", "black sherbet"))
    for header in ("surface,class\n", ""):
        fitted = load(content, class_map=write(header + "圧雪,snow_ice\nFrost,dry_wet\n", "map.csv"))
        assert states(fitted) == states(load(content, like=fitted)) == [2, 0, 0]
    dry, _, icy, _ = describe_class_map(fitted.about.options)
    assert ("Frost" in dry, "frost," in icy, "圧雪" in icy) == (True, False, True)
    assert "no class" in refusal(content, class_map=write("surface,class\n圧雪,bad\n", "map.csv"))


def test_numbered_states_are_ntcip_only_by_column_name_or_flag(load, refusal, write):
    codes, expected = range(1, 15), [-1, -1, 0, 0, 0, 0, 2, 2, 2, 2, 0, 0, 2, 0]
    assert states(load(table("essSurfaceStatus", *codes))) == expected
    assert "--surface-codes ntcip" in refusal(table("surface", *codes))
    assert states(load(table("surface", *codes), surface_codes="ntcip")) == expected
    assert states(load(table("surface", 1, "2.0"), class_map=write("1,slush\n2,ice\n", "map.csv"))) == [1, 2]


def test_fields_are_continuous_or_discrete(load):
    content = table(
        "surface,Sky,flow,plough_code,lanes,unused", "dry,None,10,1,2,", "dry,Snow,bad,2,2,", "dry,snow,30,,3,"
    )
    data = load(content, discrete_fields=("Lanes",))
    assert_array_equal(data.numbers["flow"].ravel(), [10, NAN, 30])
    found = {name: words(category) for name, category in data.categories.items()}
    assert found == {"sky": ["none", "snow", "snow"], "plough_code": ["1", "2", None], "lanes": ["2", "2", "3"]}
    later = load(table("flow,lanes,sky", "bad,2,7"), like=data, task="surface")
    assert (list(later.numbers), list(later.categories), states(later)) == (["flow"], ["lanes", "sky"], [-1])


def test_fields_of_the_surface_sensor_are_marked(load, refusal):
    content = table("surface,Road Grip,friction,surface_water_mm,road_condition,salt,air_temp_c", "dry,.8,.7,0,dry,1,2")
    marked = ("friction", "road_condition", "road_grip", "salt", "surface_water_mm")
    assert load(content, sensor_fields=("Salt",)).sensor_fields == marked
    assert "no field 'slat'" in refusal(content, sensor_fields=("slat",))


@pytest.mark.parametrize("header", ["air_temp_f", "Air Temp (°F)", "airTempF", "air temp [deg F]"])
def test_fahrenheit_becomes_the_same_field_as_celsius(load, header):
    data = load(table(f"surface,{header},road_temp", "ice,23,14"))
    assert {name: values.item() for name, values in data.numbers.items()} == {"air_temp_c": -5, "road_temp_c": -10}


def test_a_temperature_too_warm_for_celsius_asks_for_its_unit(load, refusal):
    assert "--temperature-unit" in refusal(table("surface,air_temp", "dry,41"))
    assert "--temperature-unit" in refusal(table("surface,air_temp", "ice,20"))
    assert load(table("surface,air_temp", "dry,20")).numbers["air_temp_c"] == 20
    fitted = load(table("surface,air_temp", "dry,41"), temperature_unit="f")
    assert load(table("surface,air_temp", "dry,14"), like=fitted).numbers["air_temp_c"] == -10
    assert load(table("surface,air_temp_c", "dry,14"), like=fitted).numbers["air_temp_c"] == 14


def test_frames_are_relative_to_their_table_and_tables_may_differ(load, write, tmp_path):
    write(table("surface,frame", "dry,frames\\a.jpg", "wet,"), "days/1.csv")
    write(table("frame,wind_dir", "b.jpg,90").replace("00:00", "00:40"), "days/2.csv")
    data = load(tmp_path)
    assert data.frames.ravel().tolist() == [0, -1, 1]
    assert data.frame_paths == (str(tmp_path / "days/frames/a.jpg"), str(tmp_path / "days/b.jpg"))
    assert_array_equal(data.numbers["wind_dir"].ravel(), [NAN, NAN, 90])
    save_record(data, tmp_path / "stored")
    assert digest(load_record(type(data), tmp_path / "stored")) == digest(data)


def test_weather_with_no_state_is_still_a_surface_table(load):
    assert states(load(table("air_temp_c,road_temp_c", "1,2"))) == [-1]
    assert states(load(table("label,air_temp_c", "ice,2"))) == [2]
    assert states(load(table("condition,air_temp_c", "ice,2"))) == [2]
    assert states(load(table("condition,air_temp_c", "cloudy,2"))) == [-1]
    assert states(load(table("Tila,x", "ice,2"), label_column="tila")) == [2]


def test_iowa_rwis(load):
    header = "station,obtime,tmpf,sknt,tfs0,tfs1,tfs0_text,tfs1_text,subf\n"
    rows = ("23,10,14,-99,Ice Watch,Wet,32", "-99,-99,32,32,No Report,Chemically Wet,", "41,3,,,Error,Other,")
    data = load(header + "".join(f"RAMI4,2024-01-20 00:{n * 20:02},{row}\n" for n, row in enumerate(rows)))
    assert states(data) == [2, 0, -1]
    assert_allclose(data.numbers["air_temp_c"].ravel(), [-5, NAN, 5])
    assert_array_equal(data.numbers["wind_speed_kn"].ravel(), [10, NAN, 3])
    assert data.sensor_fields == ("surface_0_temp_c", "surface_1_state", "surface_1_temp_c")


def test_eismoinfo(load):
    header = "timestamp,station_UID,road_temp_C,prcp_type,road_surface,road_grip_koef\n"
    rows = ("998,10.0,5,0.5", "-2,Sniegas,209,0.8", "+010.8C,0,4,10")
    data = load(header + "".join(f"2022-03-27 0{2 + 2 * n}:00,1166,{row}\n" for n, row in enumerate(rows)))
    assert (len(data.times), states(data)[::6], data.sensor_fields) == (13, [1, -1, 2], ("road_grip_koef",))
    assert words(data.categories["prcp_type"])[::6] == ["light snow", None, "none"]
    assert_array_equal(data.numbers["road_temp_c"].ravel()[::6], [NAN, -2, NAN])
