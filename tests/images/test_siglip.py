"""The default encoder, with its real weights."""

import numpy as np
import pytest
import torch
import transformers

from roadstate.data.images.files import load_frame
from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.frames import encoding
from roadstate.features.frames.encoder import SIGLIP, VIT_TINY, frozen_encoder
from roadstate.features.frames.encoding import Encoding, Shot
from roadstate.features.frames.modality import FrameSettings, choose_encoding
from roadstate.features.frames.views import ViewChecks, captions_of
from tests.images import pictures
from tests.images.pictures import save, scene

SIZE = (64, 64)


@pytest.fixture(scope="module", autouse=True)
def free_memory():
    yield
    frozen_encoder.cache_clear()


@pytest.fixture
def cache(tmp_path):
    return EmbeddingCache((tmp_path / "cache",))


@pytest.mark.parametrize(
    ("changes", "size", "encoder"),
    [({}, (640, 360), SIGLIP), ({}, (128, 96), VIT_TINY), ({"fine_tune": True}, (640, 360), VIT_TINY)],
)
def test_the_default_encoder(changes, size, encoder):
    assert choose_encoding(FrameSettings(**changes), *size).encoder == encoder


def test_it_agrees_with_the_publishers_model_and_finds_no_road_on_a_card(tmp_path, cache):
    path = str(save(pictures.placeholder(), tmp_path / "card.png"))
    road, mean, whole = np.split(Encoding(SIGLIP, (224, 224), bfloat16=False).encode([Shot.of(path)])[0], 3)
    name, revision = SIGLIP.split("@")
    with torch.inference_mode():
        pixels = torch.tensor(load_frame(path, (224, 224)))[None] / 127.5 - 1
        theirs = transformers.SiglipVisionModel.from_pretrained(name, revision=revision)(pixels)
    np.testing.assert_allclose(whole, theirs.pooler_output[0], atol=2e-3)
    np.testing.assert_allclose(mean, theirs.last_hidden_state[0].mean(dim=0), atol=2e-3)
    np.testing.assert_array_equal(road, whole)
    checks = ViewChecks(captions=captions_of(SIGLIP, cache))
    assert checks.is_turned("new", np.zeros(1), whole)
    assert not checks.is_turned("new", np.zeros(1), checks.captions.roads[0])


def test_bfloat16_is_used_only_where_the_hardware_has_it_and_it_agrees(tmp_path, cache, monkeypatch):
    shots = [Shot.of(str(save(scene(view), tmp_path / f"{view}.png"))) for view in range(4)]
    tiny = Encoding(VIT_TINY, SIZE, bfloat16=False)
    monkeypatch.setattr(encoding, "has_bfloat16", lambda: True)
    assert tiny.rounding(shots, cache) > 0
    assert tiny.suits_bfloat16(shots, cache)
    assert not tiny.suits_bfloat16(shots[:1] * 4, cache)
    monkeypatch.setattr(encoding, "has_bfloat16", lambda: False)
    assert not tiny.suits_bfloat16(shots, cache)
