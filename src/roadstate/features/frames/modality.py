"""Camera frames as inputs. B samples, W steps in a window, N frames, E the width of an embedding."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from roadstate.data.images.files import frame_size
from roadstate.data.images.looks import SOUND, TURNED, UNREADABLE, describe_faults
from roadstate.data.types import TimeTable
from roadstate.features.blocks import Arrays, Inputs
from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.frames import encoder as encoders
from roadstate.features.frames.encoding import Encoding, Shot, cached_looks
from roadstate.features.frames.views import ViewChecks, captions_of
from roadstate.features.frames.windows import shots_of, window_frames
from roadstate.features.modality import Modality, ModalitySettings
from roadstate.records import Array

log = logging.getLogger(__name__)

AUTO = "auto"
PATCH = 16
DEFAULT_PIXELS = 256 * 192
"""About the 224 × 224 that the encoders were trained on."""
THUMBNAIL_PIXELS = 160 * 120
Side = Annotated[int, Field(ge=32, le=1024)]


class FrameSettings(ModalitySettings):
    """How frames become embeddings."""

    encoder: str = AUTO
    """SigLIP-B or a timm ViT, with or without `@revision`. `auto` is SigLIP-B, but ViT-Ti to fine-tune, and for
    frames under 160 × 120."""
    frame_size: tuple[Side, Side] | None = None
    """(width, height). By default 224 × 224 for SigLIP; else the frames' own shape, scaled down to about 256 × 192."""
    fine_tune: bool = False
    """Train the encoder too. It is then part of the model, and nothing is cached."""
    bfloat16: bool = True
    """Encode in bfloat16, where the hardware has it and the embeddings of some training frames agree."""
    check_views: bool = True
    """Give no answer for a frame that shows no road, or another view than its camera did in training."""

    @property
    def tuned_encoder(self) -> str:
        """The encoder that `fine_tune` trains."""
        return encoders.VIT_TINY if self.encoder == AUTO else self.encoder


def _natural_size(width: int, height: int) -> tuple[int, int]:
    scale = min((DEFAULT_PIXELS / (width * height)) ** 0.5, 1)
    return max(round(width * scale / PATCH), 2) * PATCH, max(round(height * scale / PATCH), 2) * PATCH


def choose_encoding(settings: FrameSettings, width: int, height: int) -> Encoding:
    """For frames of this size, in float32."""
    name = settings.tuned_encoder
    if settings.encoder == AUTO and not settings.fine_tune and width * height >= THUMBNAIL_PIXELS:
        name = encoders.SIGLIP
    size = encoders.SIGLIP_SIZE if encoders.is_siglip(name) else _natural_size(width, height)
    return Encoding(encoders.pinned(name), settings.frame_size or size, bfloat16=False)


@dataclass(frozen=True)
class Sight:
    """What became of one frame."""

    fault: int
    embedding: np.ndarray | None = None
    """Standardised. A turned view has one too, so that a labelled image can be scored."""


@dataclass(frozen=True, kw_only=True)
class Frames(Modality):
    """Adds `frame_seen` [B, W], and `frames` [B, W, E] or, to fine-tune, `pixels` [B, W, 3, height, width].

    A step is seen if it has a frame with no fault.
    """

    encoder: str
    size: tuple[int, int]
    window: int
    moments: Array | None
    """[2, E]: the mean and the spread of the training embeddings. None if the encoder is fine-tuned."""
    bfloat16: bool = False
    checks: ViewChecks | None = None
    """None in a model of format 1, which takes any frame that can be read."""

    @cached_property
    def _training_vectors(self) -> dict[bytes, np.ndarray]:
        """Not stored. It spares the first epoch a search of the cache for each small batch."""
        return {}

    @classmethod
    def fit(cls, data: Any, inputs: Inputs, train: np.ndarray, settings: Any, cache: EmbeddingCache) -> Self | None:
        """Encode the frames of the training windows. None if none of them can be used."""
        if not data.frame_paths:
            return None
        numbers = np.unique(window_frames(data, train, settings.window))
        every = shots_of(data)(numbers[numbers >= 0])
        faults, layouts = cached_looks(every, cache)
        shots = [shot for shot, fault in zip(every, faults, strict=True) if fault == SOUND]
        if not shots:
            log.warning("None of the %d training frames could be read: the model will use none.", len(every))
            return None
        encoding = choose_encoding(settings, *frame_size(shots[0].path))
        vectors = np.zeros((len(shots), 0), np.float32)
        moments = captions = None
        if not settings.fine_tune:
            encoding = replace(encoding, bfloat16=settings.bfloat16 and encoding.suits_bfloat16(shots, cache))
            vectors = encoding.cached(shots, cache)
            embeddings = _parts(vectors)[0]
            moments = np.stack([embeddings.mean(axis=0), embeddings.std(axis=0) + 0.01])
            captions = captions_of(encoding.encoder, cache) if settings.check_views else None
        checks = ViewChecks()
        if settings.check_views:
            cameras = [shot.camera for shot in shots]
            checks = ViewChecks.fit(cameras, layouts[faults == SOUND], _parts(vectors)[1], captions)
        frames = cls(
            encoder=encoding.encoder,
            size=encoding.size,
            window=settings.window,
            moments=moments,
            bfloat16=encoding.bfloat16,
            checks=checks,
        )
        frames._training_vectors.update(zip((shot.key for shot in shots), vectors, strict=True))
        return frames

    def _vectors(self, shots: Sequence[Shot], cache: EmbeddingCache) -> list[np.ndarray]:
        if self.moments is None:
            return [np.zeros(0, np.float32)] * len(shots)
        encoding = Encoding(self.encoder, self.size, self.bfloat16 and encoders.has_bfloat16())
        known = self._training_vectors
        new = {shot.key: shot for shot in shots if shot.key not in known}
        found = dict(zip(new, encoding.cached(list(new.values()), cache), strict=True)) if new else {}
        return [found[shot.key] if shot.key in found else known[shot.key] for shot in shots]

    def sights(self, shots: Sequence[Shot], cache: EmbeddingCache) -> list[Sight]:
        """Check each frame, and encode those that show anything."""
        faults, layouts = cached_looks(shots, cache)
        if self.checks is None:
            faults[faults != UNREADABLE] = SOUND
        sights = [Sight(int(fault)) for fault in faults]
        rows = np.flatnonzero(faults == SOUND).tolist()
        for row, vector in zip(rows, self._vectors([shots[row] for row in rows], cache), strict=True):
            embedding, summary = _parts(vector)
            is_turned = self.checks is not None and self.checks.is_turned(shots[row].camera, layouts[row], summary)
            scaled = None if self.moments is None else (embedding - self.moments[0]) / self.moments[1]
            sights[row] = Sight(TURNED if is_turned else SOUND, scaled)
        return sights

    def faults(self, data: Any, index: np.ndarray, cache: EmbeddingCache) -> np.ndarray:
        """[B] into FAULTS, of the newest frame in each window. A window with no frame has none."""
        faults = np.full(len(index), SOUND, np.int8)
        if self.checks is None:
            return faults
        newest = np.full(len(index), -1)
        for numbers in window_frames(data, index, self.window).T:
            newest = np.where(numbers >= 0, numbers, newest)
        distinct, places = np.unique(newest[newest >= 0], return_inverse=True)
        found = np.array([sight.fault for sight in self.sights(shots_of(data)(distinct), cache)], np.int8)
        faults[newest >= 0] = found[places]
        return faults

    def attach(self, data: Any, inputs: Inputs, cache: EmbeddingCache) -> Inputs:
        """A frame is read when a sample first needs it, and no sooner."""
        shots_at = shots_of(data)
        shots: dict[int, Shot] = {}
        sights = {-1: Sight(UNREADABLE)}
        tally = _Tally(warns=isinstance(data, TimeTable))

        def content(number: int) -> np.ndarray:
            sight = sights[number]
            if self.moments is not None:
                return np.zeros_like(self.moments[0]) if sight.embedding is None else sight.embedding
            pixels = shots[number].road_pixels(self.size) if sight.fault in (SOUND, TURNED) else None
            return np.zeros((3, *self.size[::-1]), np.uint8) if pixels is None else pixels

        def gather(index: np.ndarray) -> Arrays:
            distinct, places = np.unique(window_frames(data, index, self.window), return_inverse=True)
            if new := [number for number in distinct.tolist() if number not in sights]:
                shots.update(zip(new, shots_at(np.array(new)), strict=True))
                sights.update(zip(new, self.sights([shots[number] for number in new], cache), strict=True))
                tally.add({shots[number].path: sights[number].fault for number in new})
            table = np.stack([content(number) for number in distinct.tolist()])
            seen = np.array([sights[number].fault == SOUND for number in distinct.tolist()])
            key = "pixels" if self.moments is None else "frames"
            return {**inputs(index), key: table[places], "frame_seen": seen[places]}

        return gather


def _parts(vectors: np.ndarray) -> list[np.ndarray]:
    """[..., 3 E] -> the road's embedding [..., 2 E], and the summary of the whole view [..., E]."""
    return np.split(vectors, [2 * vectors.shape[-1] // 3], axis=-1)


@dataclass
class _Tally:
    """Says how many frames have a fault, whenever that count has grown fourfold. A still has a status for that."""

    warns: bool
    faults: dict[str, int] = field(default_factory=dict)
    said: int = 0

    def add(self, faults: dict[str, int]) -> None:
        self.faults |= {path: fault for path, fault in faults.items() if fault != SOUND}
        if self.warns and len(self.faults) > 4 * self.said:
            self.said = len(self.faults)
            causes = describe_faults(np.array(list(self.faults.values())), list(self.faults))
            _warn_once(f"Frames that cannot be used, and count as missing steps: {self.said} so far: {causes}.")


@lru_cache(maxsize=16)
def _warn_once(message: str) -> None:
    """A command may go over the same frames several times."""
    log.warning(message)
