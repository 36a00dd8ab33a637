import numpy as np
import pandas as pd
import pytest

from roadstate.artifacts.folder import load_model, save_model
from roadstate.data.reading import read
from roadstate.data.simulators.winter_physics import simulate_road, simulate_weather
from roadstate.models.fitting import fit_model
from roadstate.models.registry import model_settings
from roadstate.tasks.preparation import prepare
from roadstate.tasks.surface.task import SurfaceTask

SITES, DAYS = 5, 16
BRIEF = {"epochs": 1, "min_steps": 60, "batch_size": 128, "members": 1, "rounds": 30, "leaf_samples": 20}


@pytest.fixture(scope="package")
def readings():
    """A simulated winter without cameras."""
    random = np.random.default_rng(0)
    weather = simulate_weather(random, 72 * DAYS, SITES)
    columns = {
        "surface": simulate_road(random, weather).surface(),
        "air_temp_c": weather.air_c.round(1),
        "road_temp_c": weather.road_c.round(1),
        "precipitation_mm": (3 * (weather.snowfall + weather.rain)).round(2),
    }
    keys = {
        "site": [f"S{number}" for number in range(SITES)] * 72 * DAYS,
        "time": pd.date_range("2024-01-08", periods=72 * DAYS, freq="20min").repeat(SITES),
    }
    return pd.DataFrame(keys | {name: values.ravel() for name, values in columns.items()})


@pytest.fixture(scope="package")
def prepared(readings):
    return prepare(read(readings))


@pytest.fixture(scope="package")
def fitted(prepared):
    name = SurfaceTask.default_model
    return fit_model(prepared, name, model_settings(name, "surface", BRIEF))


@pytest.fixture(scope="package")
def folder(fitted, tmp_path_factory):
    path = tmp_path_factory.mktemp("winter") / "model"
    save_model(fitted, path)
    return path


@pytest.fixture(scope="package")
def model(folder):
    return load_model(folder)
