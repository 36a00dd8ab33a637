from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadstate.data.types import About, Site, TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.blocks import InputSettings
from roadstate.features.speeds.neighbours import find_neighbours
from roadstate.models.fitting import fit_model
from roadstate.models.registry import model_settings
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.congestion.task import CongestionTask
from roadstate.tasks.preparation import prepare


def table(speeds, step_s=300, free_flow=None):
    times = np.datetime64("2024-03-04T00:00:00") + np.arange(len(speeds)) * np.timedelta64(step_s, "s")
    sites = tuple(Site(id=f"s{number}", free_flow_mph=free_flow) for number in range(speeds.shape[1]))
    return TimeTable.of_speeds(about=About(name="road"), times=times, step_s=step_s, sites=sites, speed_mph=speeds)


def noisy(steps=600, sites=3, top=70, seed=0):
    random = np.random.default_rng(seed)
    speeds = random.uniform(0.3 * top, top, (steps, sites))
    return np.where(random.random(speeds.shape) < 0.15, np.nan, speeds)


def test_free_flow_comes_from_the_training_span_alone():
    speeds = noisy(top=35)
    faster = speeds.copy()
    faster[420:] *= 2
    assert np.array_equal(*(prepare(table(part)).task.free_flow_mph for part in (speeds, faster)))


@given(steps=st.integers(200, 400), seed=st.integers(0, 100))
def test_the_split_is_the_protocols(steps, seed):
    data = table(noisy(steps, 2, seed=seed), free_flow=65)
    labels = CongestionTask.label(data)
    split, a, b = CongestionTask.split(data, labels, TaskSettings()), int(0.7 * steps), int(0.8 * steps)
    for part, start, stop in [(split.train, 0, a), (split.validation, a, b), (split.test, b + 11, steps)]:
        for column, ahead in enumerate([3, 6, 12]):
            expected = {
                2 * t + site: labels.codes[t + ahead, site]
                for t in range(start, stop - ahead)
                for site in range(2)
                if labels.codes[t, site] >= 0 and labels.codes[t + ahead, site] >= 0
            }
            assert {i: y for i, y in zip(part.index, part.labels[:, column], strict=True) if y >= 0} == expected


@pytest.mark.parametrize(("step_s", "horizons"), [(30, (15, 30, 60)), (600, (20, 30, 60)), (3600, (60,))])
def test_default_horizons_fall_on_the_grid(step_s, horizons):
    assert prepare(table(noisy(2000), step_s)).task.horizons_min == horizons


def test_a_horizon_off_the_grid_a_short_record_and_a_single_class_are_refused():
    with pytest.raises(RoadstateError, match="not whole steps"):
        prepare(table(noisy()), TaskSettings(horizons_min=(7,)))
    with pytest.raises(RoadstateError, match="longer record"):
        prepare(table(noisy(60)))
    with pytest.raises(RoadstateError, match="only the class 'low'"):
        fit_model(prepare(table(np.full((600, 2), 66.0))), "mtp", model_settings("mtp", "congestion"))


def test_a_window_ends_at_t_and_a_gap_keeps_the_last_reading():
    speeds = noisy()
    speeds[100:112, 1] = [65, 52, np.nan, np.nan, 39, 39, 39, 39, 39, 39, 39, 26]
    data = table(speeds, free_flow=65)
    batch = prepare(data).task.inputs(data, InputSettings())(np.array([111 * 3 + 1]))
    np.testing.assert_allclose(batch["values"][0, 0] * 0.2 + 0.9, [1, 0.8, 0.8, 0.8, *[0.6] * 7, 0.4], atol=1e-6)
    assert (batch["site"][0], batch["current"][0], batch["start"][0]) == (2, 2, pytest.approx(100))


@pytest.mark.parametrize("top", [70, 35])
@pytest.mark.parametrize("t", [0, 5, 300, 2100])
def test_no_input_depends_on_anything_after_t(t, top):
    data = table(noisy(2400, top=top))
    task = prepare(data).task
    data = replace(data, sites=(*data.sites[:2], Site(id="new")))
    changed = data.speed_mph.copy()
    changed[t + 1 :] = noisy(2400, seed=1)[t + 1 :]
    cut = data.during(slice(t + 1))
    versions = (data, data.with_speeds(changed), cut)
    first, *others = (task.inputs(version, InputSettings())(3 * t + np.arange(3)) for version in versions)
    for other in others:
        for name in first:
            np.testing.assert_array_equal(first[name], other[name])
            assert np.isfinite(first[name]).all()


def test_the_order_of_the_sites_changes_no_input():
    data = table(noisy())
    task, order = prepare(data).task, [2, 0, 1]
    moved = data.at_sites(order)
    before = task.inputs(data, InputSettings())(1500 + np.array(order))
    after = task.inputs(moved, InputSettings())(1500 + np.arange(3))
    for name in before:
        np.testing.assert_allclose(before[name], after[name], atol=1e-6)


def test_a_training_days_usual_speed_does_not_know_that_day():
    speeds = noisy(288 * 10)
    jammed = speeds.copy()
    jammed[288:576] = 5
    usual = [prepare(table(part, free_flow=65)).task.usual for part in (speeds, jammed)]
    free, slow = (day.at(day.rows(table(speeds).times), np.array([1]))[:, 0, 0] for day in usual)
    np.testing.assert_allclose(free[288:576], slow[288:576], atol=1e-3)
    assert (slow[:288] < free[:288]).all()


def test_the_first_neighbour_is_the_site_that_leads():
    ratio = np.random.default_rng(0).normal(size=(2000, 12)).astype(np.float32)
    ratio[6:, 3] += ratio[:-6, 8]
    assert find_neighbours(ratio, np.zeros_like(ratio), ahead=6)[3, 0] == 8
