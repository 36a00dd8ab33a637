"""The words that go with a warning of congestion."""

from dataclasses import replace

import numpy as np
import pytest

import roadstate
from roadstate.data.types import About, Site, TimeTable
from roadstate.tasks.preparation import prepare

DAY = 288
FIVE_PM = 17 * 12


@pytest.fixture(scope="module")
def road():
    """From a Monday. The first site is at 30 mph from 17:00 to 18:00, and the second half an hour earlier."""
    speeds = np.full((4, DAY, 2), 68.0)
    speeds[:, FIVE_PM : FIVE_PM + 12, 0] = 30
    speeds[:, FIVE_PM - 6 : FIVE_PM + 6, 1] = 30
    times = np.datetime64("2024-01-01", "s") + 300 * np.arange(4 * DAY)
    sites = tuple(Site(id=name, free_flow_mph=65) for name in "ab")
    return TimeTable.of_speeds(speeds.reshape(-1, 2), about=About(name="road"), times=times, step_s=300, sites=sites)


def reason(task, data, step):
    return task.reasons(data, data.grid.at_step(step))[0]


def test_it_tells_the_trend_the_usual_day_and_the_neighbours(road):
    task = roadstate.load("pretrained").task
    five_pm = 3 * DAY + FIVE_PM
    assert reason(task, road, five_pm - 3) == "usually 30 mph by 17:00, congested at 1 of 1 related sites"
    assert reason(task, road, five_pm).startswith("down from 68 to 30 mph in 15 min, usually 30 mph at this time")
    assert reason(task, road, five_pm + 16) == "congested 25 min ago"
    assert reason(task, road, 3 * DAY) == "no single reading stands out"


def test_nothing_after_t_is_in_it(road):
    task = roadstate.load("pretrained").task
    for step in (FIVE_PM - 3, DAY + FIVE_PM - 3):
        assert reason(task, road, step) == reason(task, road.during(slice(step + 1)), step)


def test_a_fitted_model_knows_the_usual_day_with_one_hour_in_the_file_and_speaks_in_its_unit(road):
    hour = road.during(slice(3 * DAY + FIVE_PM - 14, 3 * DAY + FIVE_PM - 2))
    metric = replace(hour, about=About(name="road", metric=True, options={"unit": "kmh"}))
    assert " km/h by 17:" in reason(prepare(road).task, metric, -1)
