from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from roadstate.data.images import files as frame_files
from roadstate.data.images.files import load_frame
from roadstate.data.types import About, Site, TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.frames.encoder import VIT_TINY, pinned
from roadstate.features.frames.encoding import Encoding
from roadstate.features.frames.modality import Frames
from roadstate.models.registry import model_settings
from tests.images.pictures import scene

STEPS, SIZE = 30, (48, 32)
SETTINGS = model_settings("mmtransformer", "surface", {"window": 3, "bfloat16": False})
RAMP = Image.linear_gradient("L").resize((300, 200))


@pytest.fixture
def data(tmp_path):
    random, paths = np.random.default_rng(0), tuple(str(tmp_path / f"{step}.png") for step in range(STEPS))
    for path in paths:
        Image.fromarray(random.integers(256, size=(*SIZE[::-1], 3), dtype=np.uint8)).save(path)
    return TimeTable(
        task="surface",
        about=About(name="made"),
        times=np.datetime64("2024-01-01", "s") + 1200 * np.arange(STEPS),
        step_s=1200,
        sites=(Site(id="a"),),
        present=np.ones((STEPS, 1), bool),
        state=np.zeros((STEPS, 1), np.int8),
        frames=np.arange(STEPS, dtype=np.int32)[:, None],
        frame_paths=paths,
    )


@pytest.fixture
def cache(tmp_path):
    return EmbeddingCache((tmp_path / "cache",))


@pytest.fixture
def encoded(monkeypatch):
    """The numbers of the frames that go through the encoder."""
    numbers, encode = [], Encoding.encode

    def counting(encoding, shots):
        numbers.extend(int(Path(shot.path).stem) for shot in shots)
        return encode(encoding, shots)

    monkeypatch.setattr(Encoding, "encode", counting)
    return numbers


def fit(data, cache):
    return Frames.fit(data, None, np.arange(10), SETTINGS, cache)


def batch(modality, data, cache, *index):
    return modality.attach(data, lambda _: {}, cache)(np.array(index))


def test_a_frame_is_encoded_once_and_only_if_a_sample_needs_it(data, cache, encoded):
    modality = fit(data, cache)
    first = batch(modality, data, cache, 5, 28, 29)
    assert encoded == [*range(10), 26, 27, 28, 29]
    np.testing.assert_array_equal(first["frames"][1, 1:], first["frames"][2, :-1])
    np.testing.assert_array_equal(batch(replace(modality), data, cache, 5, 28, 29)["frames"], first["frames"])
    assert len(encoded) == 14


def test_the_cache_goes_by_content(data, cache, encoded):
    modality = fit(data, cache)
    Path(data.frame_paths[3]).write_bytes(Path(data.frame_paths[2]).read_bytes())
    window = batch(modality, data, cache, 3)["frames"][0]
    assert (window[1] == window[2]).all()
    assert (window[0] != window[1]).any()
    assert len(encoded) == 10


def test_missing_and_corrupt_frames_are_counted_missing_steps(data, cache, caplog):
    Path(data.frame_paths[0]).unlink()
    Path(data.frame_paths[4]).write_text("<html>camera offline</html>")
    Path(data.frame_paths[5]).write_bytes(Path(data.frame_paths[5]).read_bytes()[:300])
    arrays = batch(fit(data, cache), data, cache, 1, 6)
    assert arrays["frame_seen"].tolist() == [[False, False, True], [False, False, True]]
    np.testing.assert_array_equal(arrays["frames"].any(axis=-1), arrays["frame_seen"])
    assert "missing steps: 3 so far" in caplog.text


def test_data_without_frames(data, cache):
    bare = replace(data, frames=None, frame_paths=())
    assert fit(bare, cache) is None
    assert fit(replace(data, frame_paths=("absent.jpg",) * STEPS), cache) is None
    assert not batch(fit(data, cache), bare, cache, 20)["frame_seen"].any()


@pytest.mark.parametrize(("own", "used"), [((640, 480), (256, 192)), ((128, 96), (128, 96)), ((8, 8), (32, 32))])
def test_frames_are_scaled_down_but_hardly_up(data, cache, own, used):
    scene(1).resize(own).save(data.frame_paths[0])
    settings = SETTINGS.model_copy(update={"fine_tune": True})
    assert Frames.fit(data, None, np.arange(10), settings, cache).size == used


def test_grey_deep_large_and_turned_files_look_the_same(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    RAMP.convert("RGB").save(tmp_path / "plain.png")
    RAMP.resize((2000, 900)).save(tmp_path / "grey.jpg")
    Image.fromarray(np.asarray(RAMP).astype(np.uint16) << 8).save(tmp_path / "deep.png")
    RAMP.rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif)
    plain = load_frame(str(tmp_path / "plain.png"), SIZE)
    for name in ("grey.jpg", "deep.png", "turned.jpg"):
        np.testing.assert_allclose(load_frame(str(tmp_path / name), SIZE).astype(int), plain, atol=4, err_msg=name)


def test_too_many_pixels_are_refused(data, monkeypatch):
    monkeypatch.setattr(frame_files, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(RoadstateError, match="over 1,000 pixels"):
        load_frame(data.frame_paths[0], SIZE)


def test_an_encoder_gets_a_revision_and_an_unknown_one_an_error():
    name = VIT_TINY.partition("@")[0]
    assert len(pinned(name).removeprefix(f"{name}@")) == 40
    with pytest.raises(RoadstateError, match="not one of timm's"):
        pinned("resnet18.a1_in1k")
