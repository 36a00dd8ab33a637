from dataclasses import replace

import numpy as np
import pytest

import roadstate
from roadstate.data.types import About, Site, TimeTable
from roadstate.models.fitting import fit_model
from roadstate.models.registry import model_settings
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.preparation import prepare

MONDAY = np.datetime64("2024-01-01", "s")


def make_road(days, sites=4, step_s=900, free_flow=65.0, jams=True):
    """A road with a jam around 08:00 on working days, of a depth that differs by day."""
    random = np.random.default_rng(0)
    seconds = np.arange(int(days * 86_400 / step_s)) * step_s
    day, hour = seconds // 86_400, seconds % 86_400 / 3600
    depth = random.uniform(0.5, 0.7, day[-1] + 1)[day] * (day % 7 < 5) * jams
    dip = depth[:, None] * np.exp(-(((hour[:, None] - 8 - np.linspace(0, 0.5, sites)) / 1.2) ** 4))
    speeds = free_flow * (1.03 - dip) * random.lognormal(0, 0.015, dip.shape)
    return TimeTable.of_speeds(
        speeds,
        about=About(name="road"),
        times=MONDAY + seconds,
        step_s=step_s,
        sites=tuple(Site(id=f"s{number}", free_flow_mph=free_flow) for number in range(sites)),
    )


def fit_speednet(table, horizons_min=None, **changes):
    prepared = prepare(table, TaskSettings(horizons_min=horizons_min))
    settings = model_settings("speednet", "congestion", {"epochs": 2, "epoch_share": 1} | changes)
    return fit_model(prepared, "speednet", settings)


@pytest.fixture(scope="session")
def road():
    return make_road


@pytest.fixture(scope="session")
def fit():
    return fit_speednet


@pytest.fixture(scope="session")
def pretrained():
    return roadstate.load("pretrained")


@pytest.fixture(scope="session")
def with_warning():
    """Three weeks in which a sign is lit just before each of many sudden jams."""
    table = make_road(22)
    lit = np.random.default_rng(1).random(table.grid.shape) < 0.04
    jammed = sum(np.roll(lit, later, axis=0) for later in (1, 2, 3)) > 0
    table = table.with_speeds(np.where(jammed, table.speed_mph / 2, table.speed_mph))
    return replace(table, numbers=table.numbers | {"sign": lit.astype(np.float32)})


@pytest.fixture(scope="session")
def fitted(with_warning):
    return fit_speednet(with_warning, (15, 30, 60, 1440), epochs=3, min_steps=150, lr=0.015)
