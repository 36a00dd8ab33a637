"""The painter on a toy road: a dark band that turns white with snow, and striped with slush."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from roadstate.data.types import About, Site, TimeTable
from roadstate.errors import RoadstateError
from roadstate.previews.folder import kept_painter, save_painter
from roadstate.previews.painter import PainterSettings
from roadstate.previews.painting import fit_painter

SETTINGS = PainterSettings(width=8, steps=200, learning_rate=6e-3)
ROADS = {"left": slice(4, 20), "right": slice(12, 28)}


def scene(site, state, random):
    picture = np.full((32, 32, 3), (70.0, 130, 60))
    picture[:8] = 120, 160, 220
    picture[8:, ROADS[site]] = (60, np.tile([60, 60, 180, 180], 4)[:, None], 230)[state]
    return (picture + random.normal(0, 3, picture.shape)).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("frames"), np.random.default_rng(0)
    state = np.arange(18, dtype=np.int8).repeat(2).reshape(18, 2) % 3
    paths = tuple(str(folder / f"{number}.png") for number in range(state.size))
    for path, code, site in zip(paths, state.ravel(), list(ROADS) * 18, strict=True):
        Image.fromarray(scene(site, code, random)).save(path)
    (folder / "5.png").write_text("no picture")
    return TimeTable(
        task="surface",
        about=About(name="toy"),
        times=np.datetime64("2024-01-01", "s") + np.arange(18) * 1200,
        step_s=1200,
        sites=tuple(Site(id=name) for name in ROADS),
        present=state >= 0,
        state=state,
        frames=np.arange(state.size, dtype=np.int32).reshape(state.shape),
        frame_paths=paths,
    )


@pytest.fixture(scope="module")
def painter(data):
    return fit_painter(data, SETTINGS)


@pytest.mark.parametrize("site", ROADS)
@pytest.mark.parametrize(("source", "target", "name"), [(0, 1, "slush"), (0, 2, "snow_ice"), (2, 0, "dry_wet")])
def test_the_road_takes_the_class_and_the_rest_stays(painter, site, source, target, name):
    """Stripes are something that no tint can add."""
    random = np.random.default_rng(1)
    frame, wanted = scene(site, source, random), scene(site, target, random)
    drawn = np.asarray(painter.draw(Image.fromarray(frame), name, site)).astype(float)
    road = np.zeros((32, 32), bool)
    road[8:, ROADS[site]] = True
    assert np.abs(drawn - wanted)[road].mean() < 20
    assert np.abs(drawn - frame)[~road].mean() < 8


def test_a_larger_frame_keeps_its_size_and_its_fine_detail(painter):
    frame = np.array(Image.fromarray(scene("left", 0, np.random.default_rng(1))).resize((200, 150)))
    frame[:30, ::2] -= 30
    drawn = np.asarray(painter.draw(Image.fromarray(frame), "snow_ice", "left")).astype(float)
    assert drawn.shape == frame.shape
    assert (drawn[:25, 1::2] - drawn[:25, ::2]).mean() > 15


def test_a_state_that_a_camera_saw_only_at_night_is_no_style_for_the_day(data, tmp_path):
    paths = list(data.frame_paths)
    for number in np.flatnonzero(data.state.ravel() == 1):
        paths[number] = str(tmp_path / f"{number}.png")
        Image.fromarray(scene("left", 1, np.random.default_rng(number)) // 8).save(paths[number])
    painter = fit_painter(replace(data, frame_paths=tuple(paths)), PainterSettings(width=4, steps=1))
    day, night = Image.open(paths[0]), Image.open(paths[2])
    assert painter.has_style(night, "slush", "left")
    assert painter.has_style(day, "snow_ice", "left")
    assert not painter.has_style(day, "slush", "left")
    assert not painter.has_style(day, "snow_ice", "another camera")


def test_the_seed_fixes_the_painter(data):
    frame = Image.open(data.frame_paths[0])
    first, again, other = (fit_painter(data, PainterSettings(width=4, steps=5, seed=seed)) for seed in (0, 0, 1))
    assert first.draw(frame, "slush") == again.draw(frame, "slush") != other.draw(frame, "slush")


def test_a_kept_painter_serves_until_there_is_more_to_learn(data, painter, tmp_path):
    save_painter(painter, tmp_path)
    frame = Image.open(data.frame_paths[0])
    assert kept_painter(tmp_path, data, None).draw(frame, "slush", "left") == painter.draw(frame, "slush", "left")
    assert kept_painter(tmp_path, data, PainterSettings()) is None
    assert kept_painter(tmp_path, replace(data, sites=(Site(id="left"), Site(id="new"))), None) is None
    (tmp_path / "painter-weights.safetensors").write_bytes(b"cut")
    assert kept_painter(tmp_path, data, None) is None


def test_cameras_that_each_saw_one_state_teach_nothing(data):
    with pytest.raises(RoadstateError, match="two surface states"):
        fit_painter(replace(data, state=np.tile(np.int8([0, 2]), (18, 1))), SETTINGS)
