from dataclasses import replace

import numpy as np
import pytest

import roadstate
from roadstate.data.reading import read
from roadstate.tasks.preparation import prepare
from roadstate.tasks.surface.freezing import crossings


def test_the_forecast_beats_the_present_temperature_and_its_interval_holds(model, prepared):
    index = prepared.split.test.index
    quantiles = model.forecast(prepared.data, index).quantiles
    truth = model.task.target_values(prepared.data, index)
    np.testing.assert_allclose(quantiles[:, 0], truth[:, :1].repeat(3, axis=1), atol=1e-5)
    known = ~np.isnan(truth[:, 2])
    low, median, high = quantiles[known, 2].T
    assert np.abs(median - truth[known, 2]).mean() < 0.7 * np.abs(truth[known, 0] - truth[known, 2]).mean()
    assert 0.65 < ((low <= truth[known, 2]) & (truth[known, 2] <= high)).mean() < 0.95


def test_no_later_reading_reaches_it_and_a_site_without_a_thermometer_has_none(model, prepared):
    data = prepared.data
    cells = data.grid.at_step(900)
    road = data.numbers["road_temp_c"].copy()
    road[901:] += 9
    before = model.forecast(data, cells).quantiles
    changed = replace(data, numbers=data.numbers | {"road_temp_c": road})
    supplement = model.supplements["road-temperature"]
    after = supplement.apply(model.task, changed, cells, model.forecast(data, cells)).quantiles
    np.testing.assert_allclose(after, before, atol=1e-4)
    road[890:, 0] = np.nan
    assert np.isnan(model.forecast(changed, cells).quantiles).all(axis=(1, 2)).tolist() == [True] + [False] * 4


def test_a_temperature_from_the_surface_sensor_is_forecast_too(readings):
    task = prepare(read(readings.rename(columns={"road_temp_c": "surface_temp_c"}))).task
    assert task.road_field == "surface_temp_c"
    assert "surface_temp_c" not in task.weather.names


def test_crossings_lie_on_the_line_between_the_horizons():
    median = np.array([[1, -1, -2], [2, 1, -1], [3, 2, 1], [-1, -1, 3], [0, -1, -1], [np.nan] * 3])
    quantiles = median[..., None] + [-1.5, 0, 1.5]
    found = crossings(median[:, 0], quantiles, (0, 60, 180))
    never = np.nan
    np.testing.assert_allclose(found["freezes"], [30, 120, never, never, never, never])
    np.testing.assert_allclose(found["may_freeze"], [60 / 3.5, 48, 120, never, never, never])
    np.testing.assert_allclose(found["thaws"], [never, never, never, 90, never, never], atol=1e-3)


@pytest.mark.parametrize("zone", [None, "Europe/Helsinki"])
def test_the_table_says_when_the_road_freezes(model, readings, zone):
    table = roadstate.predict(model, readings[-3000:], time_zone=zone).to_pandas()
    now, later = (table[table.horizon_min == minutes].reset_index() for minutes in (0, 180))
    freezes = (now.road_temp_c > 0.01) & (later.road_temp_c < -0.01)
    assert freezes.any()
    assert now.freezes_at[freezes].notna().all()
    assert now.freezes_at[now.road_temp_c < 0].isna().all()
    times = now[freezes][["time", "may_freeze_at", "freezes_at"]].astype(str).assign(end=later.valid_time.astype(str))
    assert (np.sort(times, axis=1) == times).all(axis=None)
