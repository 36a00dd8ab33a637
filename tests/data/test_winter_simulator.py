import numpy as np
import pandas as pd
from PIL import Image

from roadstate.data.simulators import winter
from roadstate.data.simulators.winter_camera import Camera
from roadstate.data.simulators.winter_physics import simulate_road, simulate_weather


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_the_seed_decides_every_byte(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        winter.write(tmp_path / name, sites=1, days=1, seed=seed, size=(32, 24))
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")


def test_the_table_has_18_fields_and_its_frames(tmp_path):
    winter.write(tmp_path, sites=2, days=1)
    table = pd.read_csv(tmp_path / "surface.csv")
    assert table.drop(columns=["time", "surface", "frame"]).shape == (2 * 72, 18)
    assert set(pd.read_csv(tmp_path / "sites.csv").site) == set(table.site)
    for name in table.frame.dropna():
        with Image.open(tmp_path / name) as picture:
            assert picture.size == (128, 96)


def test_the_road_follows_the_weather_and_the_salt():
    random = np.random.default_rng(0)
    weather = simulate_weather(random, 1000, 8)
    road = simulate_road(random, weather)
    surface = road.surface()
    assert len(np.unique(surface)) == 7
    assert weather.road_c[surface == "ice"].mean() < 0 < weather.road_c[surface == "wet"].mean()
    cold = weather.road_c < -2
    assert road.salt[cold & (surface == "wet")].mean() > 0.5 > road.salt[cold & (surface == "ice")].mean()


def test_snow_shows_unless_the_lens_is_covered():
    random = np.random.default_rng(0)
    weather = simulate_weather(random, 1000, 4)
    road = simulate_road(random, weather)
    camera = Camera(random, (64, 48))

    def brightness(surface, covered):
        places = np.argwhere((road.surface() == surface) & (weather.daylight == 1))[:10]
        frames = [np.asarray(camera.frame(weather, road, tuple(at), covered)) for at in places]
        return np.mean(frames, axis=0)[camera.road == 1].mean()

    assert brightness("snow", False) > brightness("wet", False) + 50
    assert abs(brightness("snow", True) - brightness("wet", True)) < 5
