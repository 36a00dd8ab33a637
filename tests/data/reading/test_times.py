import h5py
import numpy as np
import pandas as pd
import pytest


def long(times, sites="A"):
    """Speeds that count the rows, so that their order on the grid shows."""
    rows = (f'{site},"{time}",{1 + n % 80}\n' for n, time in enumerate(times) for site in sites)
    return "site,time,speed_mph\n" + "".join(rows)


def runs_on(data, count):
    return data.speed_mph[:, 0].tolist() == [1 + n % 80 for n in range(count)]


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024-01-31 14:05", "2024-01-31T14:05:00.000", "2024/1/31 14:05:00", "2024-01-31T14:04:59.5"),
        *("31/01/2024 14:05", "1/31/2024 2:05 PM", "1/31/24 2:05:00 p.m.", "31.1.2024 klo 14.05", "31-01-24 14h05"),
        *("31 Jan 2024 14:05", "31-JAN-24 14:05", "January 31st, 2024 at 2:05pm", "Wed, 31 Jan 2024 14:05:00 GMT"),
        *("Wed 1/31/2024 14:05", "14:05 31/01/2024", "2024年1月31日 14:05", "Wed Jan 31 14:05:00 2024"),
        *("20240131T140500Z", "202401311405", "20240131 14:05", "45322.586806", "1706709900", "1706709900000"),
        *("2024-01-31T14:05:00+02:00", "2024-01-31 14:05:00-0500", "2024-01-31 14:05 EST", "2024-01-31 14:05+01"),
    ],
)
def test_spellings_of_one_time(load, spelling):
    assert str(load(long([spelling]), step_min=1 / 60).times[0]) == "2024-01-31T14:05:00"


def test_midnight_and_noon(load):
    assert runs_on(load(long(["2024-01-31 12:00 AM", "2024-01-31 12 PM", "2024-01-31 24:00", "2024-02-01 12:00"])), 4)
    assert runs_on(load(long(["2024-01-31 23:55", "2024-02-01", "2024-02-01 0:05"])), 3)


def test_an_ambiguous_date_needs_a_flag_or_the_models_order(load, refusal):
    doubtful = long(["01/02/2024 00:00"])
    assert "--day-order" in refusal(doubtful)
    assert str(load(doubtful, day_order="mdy").times[0]).startswith("2024-01-02")
    fitted = load(long(["13/02/2024 00:00"]))
    assert str(load(doubtful, like=fitted).times[0]).startswith("2024-02-01")
    assert str(load(long(["02/14/2024 00:00"]), like=fitted).times[0]).startswith("2024-02-14")
    assert "does not fit" in refusal(long(["13/02/2024 00:00"]), day_order="mdy")
    assert "mix two orders" in refusal(long(["13/02/2024 00:00", "02/14/2024 00:00"]))


def test_a_few_unreadable_times_are_counted_and_many_are_refused(load, refusal):
    times = list(pd.date_range("2024-01-20", periods=30, freq="5min"))
    assert load(long([*times, "2024-02-30 00:00"])).about.masked == {"unreadable time": 1}
    assert "'2024-02-30 00:00'" in refusal(long(times + ["2024-02-30 00:00"] * 9))


@pytest.mark.parametrize("stray", ["1970-01-01 00:00", "2099-12-31 23:59", "0001-01-01 00:00", "2024-06-01 00:00"])
@pytest.mark.parametrize("zone", [None, "America/Chicago"])
def test_one_stray_time_is_left_out(load, stray, zone):
    data = load(long([*pd.date_range("2024-01-20", periods=6, freq="5min"), stray]), time_zone=zone)
    assert runs_on(data, 6)
    assert data.about.masked == {"stray time": 1}


def test_two_winters_are_no_strays(load):
    times = [time for year in (2022, 2024) for time in pd.date_range(f"{year}-01-20", periods=24, freq="h")]
    assert np.count_nonzero(load(long(times)).speed_mph > 0) == 48


@pytest.mark.parametrize("minutes", [0.5, 1, 2, 10, 15, 60, 1440])
def test_the_step_is_that_of_the_readings_despite_gaps(load, minutes):
    times = pd.date_range("2024-01-20", periods=20, freq=f"{minutes}min").delete([3, 8, 9, 15])
    data = load(long(times))
    assert (data.step_s, len(data.times)) == (60 * minutes, 20)


def test_irregular_times_get_a_round_step(load):
    seconds = np.random.default_rng(0).integers(60, 600, 200).cumsum()
    assert load(long(np.datetime64("2024-01-20T00:00:00") + seconds)).step_s == 300


CHANGES = [
    ("America/Los_Angeles", "2024-03-10"),
    ("America/Los_Angeles", "2024-11-03"),
    ("Europe/Berlin", "2024-03-31"),
    ("Europe/Helsinki", "2024-10-27"),
    ("Australia/Sydney", "2024-04-07"),
]


@pytest.mark.parametrize(("zone", "day"), CHANGES)
@pytest.mark.parametrize("step", ["15min", "60min"])
def test_steps_run_on_through_a_clock_change_however_it_is_written(load, zone, day, step):
    times = pd.date_range(day, periods=30, freq=step, tz=zone)
    naive = times.tz_localize(None)
    header, *rows = long(naive, "AB").splitlines(keepends=True)
    wide = pd.DataFrame({"A": np.arange(1, 31)}, naive)
    with_zone = [load(long(times)), load(long(naive), time_zone=zone), load(wide.set_axis(times))]
    with_zone.append(load(long(times.tz_convert("UTC")), time_zone=zone))
    without = [load(header + "".join(order)) for order in (rows, rows[::-1])] + [load(wide.sort_index(kind="stable"))]
    for data in with_zone + without:
        assert runs_on(data, 30)
        assert (data.times == naive).all()
    for data in with_zone:
        assert data.utc_offsets_s.tolist() == [time.utcoffset().total_seconds() for time in times]


def test_an_hour_absent_on_any_other_day_is_a_gap(load):
    times = pd.date_range("2024-03-09", periods=16, freq="15min").delete([8, 9, 10, 11])
    assert len(load(long(times)).times) == 16


def test_repeated_rows_on_the_night_of_a_clock_change_are_no_clock_change(load):
    times = pd.date_range("2024-11-03", periods=16, freq="15min")
    assert len(load(long(times, "AA")).times) == 16


def test_zones_that_cannot_be_settled_name_the_flag(load, refusal):
    mixed = long(["2024-01-20 10:00+02:00", "2024-01-20 10:05"])
    assert "--time-zone" in refusal(mixed)
    assert runs_on(load(mixed, time_zone="Europe/Helsinki"), 2)
    assert "Unknown time zone" in refusal(mixed, time_zone="Mars/Olympus")


def test_flags_set_the_spans(load, refusal):
    content = long(["2024-01-20 10:00"])
    cuts = load(content, validation_from="2024-01-05", test_from="2024-01-15 12:00").cuts
    assert cuts == ("2024-01-05T00:00:00", "2024-01-15T12:00:00")
    assert "--test-from" in refusal(content, validation_from="2024-01-05")
    assert "--test-from" in refusal(content, validation_from="2024-01-05", test_from="soon")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Report Date,speed,Period Ending", "20/01/2024 00:00:00,{speed},{hour}:00:00"),
        ("time,speed,date", "{hour}.00,{speed},20240120"),
        ("date,hour,speed", "2024-01-20,{hour},{speed}"),
        ("date,hour,A", "2024-01-20,{hour},{speed}"),
        ("year,month,day,hour,minute,speed", "2024,1,20,{hour},0,{speed}"),
        ("Zeit,valid,speed", "2024-01-20 {hour}:00,1,{speed}"),
    ],
)
def test_a_time_spread_over_columns(load, header, row):
    data = load("\n".join([header, *(row.format(hour=8 + n, speed=1 + n) for n in range(4))]))
    assert (str(data.times[0]), data.step_s, data.speed_mph.shape) == ("2024-01-20T08:00:00", 3600, (4, 1))
    assert runs_on(data, 4)


def test_a_header_may_say_that_the_times_are_utc(load):
    data = load("Time (UTC),A\n2024-01-20 08:00,50\n", time_zone="Europe/Helsinki")
    assert str(data.times[0]) == "2024-01-20T10:00:00"


def test_bare_utc_times_are_converted_and_none_is_lost_to_the_clock_change(load):
    content = long(pd.date_range("2024-03-10", periods=36, freq="20min"))
    iowa = content.replace("site,time", "station,obtime")
    for data in (load(content, bare_times="utc", time_zone="America/Chicago"), load(iowa, time_zone="America/Chicago")):
        assert str(data.times[0]) == "2024-03-09T18:00:00"
        assert runs_on(data, 36)


def test_a_gap_on_the_night_of_a_clock_change_is_one_unless_it_is_just_that_hour(load):
    times = pd.date_range("2018-03-10", periods=48, freq="h")
    assert len(load(long(times.delete([26, 27]))).times) == 48
    assert len(load(long(times.delete([5, 26, 40]))).times) == 48
    assert len(load(long(times.delete(26))).times) == 47


def test_an_h5_file_keeps_its_zone(load, tmp_path):
    with h5py.File(tmp_path / "zoned.h5", "w") as store:
        store["df/block0_values"], store["df/axis0"], store["df/axis1"] = [[50.0]], [1], [1678777200_000000]
        store["df/axis1"].attrs["tz"] = np.bytes_(b"America/Los_Angeles")
    data = load(tmp_path / "zoned.h5")
    assert (str(data.times[0]), data.utc_offsets_s[0]) == ("2023-03-14T00:00:00", -7 * 3600)


def test_a_reading_is_stamped_at_the_end_of_its_interval(load):
    times = pd.date_range("2024-01-20", periods=3, freq="15min")
    assert str(load(long(times), stamps="start").times[0]) == "2024-01-20T00:15:00"
    both = "start_time,end_time,speed\n2024-01-20 00:00,2024-01-20 00:15,50\n"
    assert str(load(both).times[0]) == "2024-01-20T00:15:00"


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("von,bis", "{0:%F %R},{1:%F %R}"),
        ("Date,Period", "{0:%F},{0:%R}-{1:%R}"),
        ("Datum,van,tot", "{0:%F},{0:%R},{1:%R}"),
        ("date,hour_ending", "{0:%F},{2}"),
    ],
)
def test_an_interval_counts_at_its_end_however_it_is_written(load, header, row):
    hours = pd.date_range("2024-01-20 20:00", periods=9, freq="h")
    rows = (row.format(hours[n], hours[n + 1], hours[n].hour + 1) + f",{n + 1}\n" for n in range(8))
    data = load(f"{header},speed_mph\n" + "".join(rows))
    assert data.times[0] == np.datetime64("2024-01-20T21:00")
    assert runs_on(data, 8)


def test_am_and_pm_may_have_a_column_of_their_own(load):
    data = load("date,time,half,speed_mph\n2024-01-20,11:00,AM,1\n2024-01-20,12:00,PM,2\n2024-01-20,01:00,PM,3\n")
    assert runs_on(data, 3)


@pytest.mark.parametrize(("title", "cell"), [("All times are in UTC\n", ""), ("", "UTC")])
def test_a_title_or_a_column_may_say_that_the_times_are_utc(load, title, cell):
    rows = "".join(f"A,2024-01-20 12:0{minute},{cell},60\n" for minute in (0, 5))
    data = load(f"{title}site,time,zone,speed_mph\n{rows}", time_zone="America/Chicago")
    assert data.times[0] == np.datetime64("2024-01-20T06:00")
