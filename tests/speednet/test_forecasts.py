"""What holds for speednet's forecasts, pretrained or fitted."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import roadstate
from roadstate.data.types import Site
from roadstate.errors import RoadstateError
from roadstate.features.speednet import groups
from roadstate.models.networks.speednet import cities
from roadstate.models.networks.speednet.distribution import chance_below, class_logits, put_in_order
from roadstate.models.networks.speednet.module import Size
from roadstate.models.networks.speednet.network import LEVELS
from roadstate.models.networks.speednet.predictor import SHIPPED, Speednet
from roadstate.models.networks.speednet.pretraining import pretrain
from roadstate.models.networks.speednet.settings import SpeednetSettings


def speeds_at(model, table, step=-1):
    """[S, H, 3]"""
    return model.for_data(table).forecast(table, table.grid.at_step(step)).quantiles


def with_sign(table):
    return replace(table, numbers=table.numbers | {"sign": np.zeros(table.grid.shape, np.float32)})


@pytest.fixture(params=["pretrained", "fitted"])
def model(request):
    if request.param == "fitted":
        return request.getfixturevalue("fitted")
    return roadstate.load("pretrained", {"horizons_min": [15, 30, 60, 1440]})


@pytest.mark.parametrize("step", [3, 95, 96, 130, 1500, 3000])
def test_nothing_after_t_reaches_a_forecast(model, road, step):
    table = with_sign(road(33, sites=6))
    alone = table.during(slice(step + 1))
    np.testing.assert_allclose(speeds_at(model, table, step), speeds_at(model, alone), atol=1e-3)


@pytest.mark.parametrize("step_s", [60, 300, 420, 3600])
@pytest.mark.parametrize("change_s", [0, 3600, -3600])
def test_a_day_ahead_reads_no_later_reading_on_any_grid_or_clock(road, step_s, change_s):
    model = roadstate.load("pretrained", {"horizons_min": [86_400 // step_s * step_s // 60]})
    table = road(4, sites=2, step_s=step_s)
    change = table.grid.steps // 2 + 7200 // step_s
    table = replace(table, times=table.times + change_s * (np.arange(table.grid.steps) >= change))
    for step in (change - 1, change + 1, change + 40_000 // step_s):
        alone = table.during(slice(step + 1))
        np.testing.assert_allclose(speeds_at(model, table, step), speeds_at(model, alone), atol=1e-3)


def test_nothing_before_the_look_back_reaches_a_forecast(model, road):
    table = with_sign(road(45.4, sites=6))
    recent = table.during(slice(-1 - model.for_data(table).look_back, None))
    assert recent.grid.steps < 31 * 96
    np.testing.assert_allclose(speeds_at(model, table), speeds_at(model, recent), atol=1e-3)


def test_neither_column_order_nor_sites_that_report_later_change_the_groups(pretrained, road, monkeypatch):
    monkeypatch.setattr(groups, "GROUP", 4)
    table = road(3.35, sites=11)
    speeds = table.speed_mph.copy()
    speeds[:, 5] = np.nan
    others = [10, 2, 7, 0, 9, 1, 3, 8, 4, 6]
    whole = speeds_at(pretrained, table.with_speeds(speeds))
    np.testing.assert_allclose(whole[others], speeds_at(pretrained, table.at_sites(others)), atol=1e-3)


def test_sites_with_coordinates_are_grouped_by_them(monkeypatch):
    monkeypatch.setattr(groups, "GROUP", 3)
    sites = [Site(id=str(number), latitude=50.0, longitude=float(number % 2)) for number in range(6)]
    assert [group.tolist() for group in groups.group_sites(sites, np.arange(6))] == [[0, 2, 4], [1, 3, 5]]


@pytest.mark.parametrize(("free_flow", "crawl"), [(65, 8), (65, 15), (35, 4)])
@pytest.mark.parametrize("days", [1 / 24, 0.6, 9.15, 20, 20.5])
def test_an_hour_of_crawling_is_high_on_a_road_that_never_jammed(pretrained, road, free_flow, crawl, days):
    table = road(days, step_s=300, free_flow=free_flow, jams=False)
    table.speed_mph[-12:, 0] = crawl + np.random.default_rng(0).normal(0, 0.5, 12)
    answers = roadstate.predict(pretrained, table, latest=True).table()
    assert answers.filter(site="s0")["label"].to_list() == ["high"] * 3
    assert answers.filter(site="s3")["label"].to_list() == ["low"] * 3


@pytest.mark.parametrize("days", [20, 20.2, 20.6])
def test_an_hour_of_crawling_is_high_after_a_fit(fitted, road, days):
    table = with_sign(road(days))
    table.speed_mph[-4:, 0] = 8
    answers = roadstate.predict(fitted, table, latest=True).table().filter(pl.col("horizon_min") <= 60, site="s0")
    assert answers["label"].to_list() == ["high"] * 3


@pytest.mark.parametrize("step_s", [60, 300, 900, 3600])
def test_pretrained_sees_the_morning_jam_coming_at_any_step(pretrained, road, step_s):
    table = road(15 + 6.5 / 24 + step_s / 86_400, step_s=step_s)
    truth = road(16, step_s=step_s).speed_mph[table.grid.steps - 1 + 3600 // step_s, 0]
    assert table.speed_mph[-1, 0] - truth > 10
    assert abs(speeds_at(pretrained, table)[0, -1, 1] - truth) < 0.5 * (table.speed_mph[-1, 0] - truth)


def test_a_holiday_is_forecast_as_a_sunday(road):
    # At 08:00 on the day before Martin Luther King Day.
    table = road(13 + 8.25 / 24)
    plain, holiday = (
        speeds_at(roadstate.load("pretrained", {"horizons_min": [1440], "holidays": country}), table)[0, 0, 1]
        for country in (None, "US")
    )
    assert plain < 45 < 60 < holiday


def test_the_classes_and_the_speeds_agree(model, road):
    table = with_sign(road(8))
    forecast = model.for_data(table).forecast(table, np.arange(2000, 3000))
    low, median, high = np.moveaxis(forecast.quantiles, -1, 0)
    jammed = forecast.probabilities()[..., 2]
    assert ((low < median) & (median < high)).all()
    for speed, level in ((low, 0.1), (median, 0.5), (high, 0.9)):
        clear_cut = np.abs(speed - 40) > 0.01
        np.testing.assert_array_equal((jammed > level)[clear_cut], (speed < 40)[clear_cut])
        assert (speed < 40).any()


def test_the_distribution_passes_through_its_quantiles():
    quantiles = put_in_order(np.random.default_rng(0).normal(0, 3, (13, 50)).astype("f4") + 4 * np.arange(13)[:, None])
    for level, speed in zip(LEVELS, quantiles, strict=True):
        np.testing.assert_allclose(chance_below(quantiles, speed), level, atol=1e-4)
    np.testing.assert_allclose(np.exp(class_logits(quantiles, np.array([[15], [30]]))).sum(axis=0), 1, atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "step_s", "message"),
    [
        ({}, 7200, "every 1 to 60 min"),
        ({"horizons_min": [1500]}, 900, "up to a day"),
        ({"holidays": "Atlantis"}, 900, "No holidays are known"),
        ({"epochs": 3}, 900, "horizons_min"),
    ],
)
def test_pretrained_refuses_in_one_line(road, settings, step_s, message):
    with pytest.raises(RoadstateError, match=message):
        roadstate.predict(roadstate.load("pretrained", settings), road(2, step_s=step_s))


def test_pretrained_is_not_scored_on_what_it_learned_from(pretrained, road):
    table = road(3, sites=2)
    in_2012 = table.times - table.times[0] + np.datetime64("2012-05-22")
    sites = (replace(table.sites[0], id="773869"), table.sites[1])
    # METR-LA's first sensor, until its training span ends at 07:05 on the second day.
    assert roadstate.evaluate(pretrained, replace(table, times=in_2012, sites=sites)).left_out == 96 + 29
    assert roadstate.evaluate(pretrained, replace(table, sites=sites)).left_out == 0


def test_pretraining_from_nothing_beats_persistence(pretrained, road, monkeypatch):
    monkeypatch.setattr(cities, "EPISODES", 10)
    monkeypatch.setattr(cities, "BATCH_CELLS", 300)
    table = road(10, step_s=300)
    settings = SpeednetSettings(epochs=1, lr=0.02)
    made = pretrain([table.during(slice(9 * 288))], [1], [settings, settings], Size(16, 32, 8, 16, 16, 1))
    cells = np.arange(9 * 288 * 4, table.grid.size - 12 * 4)
    truth = pretrained.task.target_values(table, cells)[:, -1]
    median = Speednet(settings, made.weights).predict(pretrained.task, table, cells).quantiles[:, -1, 1]
    assert np.abs(median - truth).mean() < 0.8 * np.abs(table.speed_mph.take(cells) - truth).mean()


def test_the_command_needs_neither_a_fit_nor_torch(road, tmp_path):
    table = road(1 / 24, step_s=300)
    columns = {site.id: table.speed_mph[:, column] for column, site in enumerate(table.sites)}
    pl.DataFrame({"time": table.times.astype(str)} | columns).write_csv(tmp_path / "speeds.csv")
    arguments = ["predict", "pretrained", "speeds.csv", "--latest", "--out", "now.csv", "--unit", "mph"]
    script = f"import sys; sys.modules['torch'] = None; from roadstate.cli import app; app({arguments})"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert pl.read_csv(tmp_path / "now.csv")["label"].to_list() == ["low"] * 12
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 10e6
