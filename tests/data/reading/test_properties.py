"""Round trips, and the grid against its definition worked row by row."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from roadstate.data.reading import ReadOptions, read
from roadstate.records import digest

START = pd.Timestamp("2024-01-20")
IDS = st.sampled_from(["007", "7", "A 1", "Å,b", 'say "hi"', "東", "1e5", "NA", "-1", "<b>", "a;b"])
SPEEDS = st.integers(100, 8000).map(lambda hundredths: hundredths / 100)
DIALECTS = st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (",", ",")])
DATES = st.sampled_from(["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M"])
READINGS = st.lists(st.tuples(st.sampled_from("AB"), st.integers(0, 7200), st.integers(1, 60)), min_size=1, max_size=25)


@settings(max_examples=60)
@given(st.data(), st.lists(IDS, min_size=1, max_size=4, unique=True), st.sampled_from([1, 5, 15]), DIALECTS, DATES)
def test_speeds_come_back_from_any_layout_and_dialect(tmp_path_factory, data, ids, minutes, dialect, dates):
    rows = data.draw(st.lists(st.lists(SPEEDS, min_size=len(ids), max_size=len(ids)), min_size=2, max_size=8))
    wide = pd.DataFrame(rows, pd.date_range(START, periods=len(rows), freq=f"{minutes}min", name="time"), ids)
    table = wide.reset_index()
    if data.draw(st.booleans()):
        table = table.melt("time", var_name="site", value_name="speed_mph")
    table = table.iloc[data.draw(st.permutations(range(len(table))))]
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    table.to_csv(path, sep=dialect[0], decimal=dialect[1], date_format=dates, index=False)
    back = read(path)
    assert_array_equal(back.times, wide.index)
    assert sorted(site.id for site in back.sites) == sorted(ids)
    assert_array_equal(back.speed_mph, wide[[site.id for site in back.sites]])


@settings(max_examples=40)
@given(st.lists(st.tuples(IDS, st.lists(SPEEDS, min_size=2, max_size=6)), min_size=1, max_size=6), DIALECTS)
def test_series_come_back(tmp_path_factory, cases, dialect):
    table = pd.DataFrame([dict(enumerate(values)) for _, values in cases]).add_prefix("t")
    path = tmp_path_factory.getbasetemp() / "round-trip-series.csv"
    table.assign(label=[label for label, _ in cases]).to_csv(path, sep=dialect[0], decimal=dialect[1], index=False)
    back = read(path)
    assert back.labels == tuple(label for label, _ in cases)
    assert_array_equal(back.values[:, 0], table.to_numpy(np.float32))


def gridded(readings, layout):
    """{(site, seconds from START): value} as the reader has it, on a 20-minute grid."""
    table = pd.DataFrame(readings, columns=["site", "time", "speed_mph"])
    table["time"] = START + pd.to_timedelta(table["time"], unit="s")
    if layout == "wide":
        table = table.pivot(columns="site", values="speed_mph").set_axis(table["time"])
    data = read(table, ReadOptions(step_min=20, repeats="last", task="surface" if layout == "surface" else None))
    seconds = (data.times - START.to_datetime64()) // np.timedelta64(1, "s")
    assert (np.diff(seconds) == 1200).all()
    values = data.numbers["speed_mph"] if layout == "surface" else data.speed_mph
    return {(data.sites[s].id, seconds[t]): values[t, s] for t, s in np.argwhere(values > 0)}


@settings(max_examples=60)
@given(READINGS, st.sampled_from(["long", "wide", "surface"]))
def test_each_grid_point_has_the_mean_of_the_readings_up_to_it_and_none_from_after(readings, layout):
    standing = {(site, second): value for site, second, value in readings}
    expected = defaultdict(list)
    for (site, second), value in standing.items():
        expected[site, -(-second // 1200) * 1200].append(value)
    assert gridded(readings, layout) == pytest.approx({cell: np.mean(values) for cell, values in expected.items()})


def dirty_rows(random, layout):
    """A header and rows with lanes, directions, uneven times and every kind of fault. No two share site and time."""
    seconds = random.choice(np.arange(0, 7200, 60), 30, replace=False)
    times = [*(START + pd.to_timedelta(seconds, unit="s")), "never", "2099-01-01 00:00"]

    def speed():
        return random.choice(["0", "999", "broken", "", *map(str, random.uniform(5, 70, 12).round(2))])

    if layout == "wide":
        return "time,A,B,rain_mm", [f"{time},{speed()},{speed()},{random.integers(3)}" for time in times]
    keys = [
        f"{site},{time},{lane}" for time in times for site in ("A", "B", "") for lane in "12" if random.random() < 0.7
    ]
    if layout == "long":
        rest = (f"{random.choice(['N', 'S'])},{speed()},{random.integers(4)},{random.choice([45, 55])}" for _ in keys)
        header = "direction,speed_mph,flow,free_flow_mph"
    else:
        rest = (f"{random.choice(['dry', 'ice', ''])},{speed()},{random.choice(['fog', 'sun', ''])}" for _ in keys)
        header = "surface,wind_dir,sky"
    return f"site,time,lane,{header}", [f"{key},{cells}" for key, cells in zip(keys, rest, strict=True)]


LAYOUTS = pytest.mark.parametrize("layout", ["long", "wide", "surface"])


@LAYOUTS
@pytest.mark.parametrize("seed", range(8))
def test_the_order_of_the_rows_never_changes_the_result(load, layout, seed):
    random = np.random.default_rng(seed)
    header, rows = dirty_rows(random, layout)
    rows += rows[:5]  # exact repeats
    first, second = (load("\n".join([header, *random.permutation(rows)]), step_min=20) for _ in range(2))
    assert (first.sites, first.about.left_out) == (second.sites, second.about.left_out)
    assert digest(replace(first, about=second.about)) == digest(second)


@LAYOUTS
@pytest.mark.parametrize("seed", range(8))
def test_readings_in_are_those_used_plus_those_left_out(load, layout, seed):
    header, rows = dirty_rows(np.random.default_rng(seed), layout)
    rows += rows[:3]
    about = load("\n".join([header, *rows]), step_min=20).about
    columns = {"long": [4], "wide": [1, 2], "surface": [1]}[layout]
    assert about.readings_in == sum(bool(row.split(",")[column]) for row in rows for column in columns)
    assert about.readings_in == about.readings_used + sum(about.left_out.values())
    assert 0 < about.readings_used < about.readings_in
