"""Camera frames as inputs. B samples, W steps in a window, E the width of an embedding."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import Field

from roadstate.data.images.files import frame_digest, load_frame, open_frame
from roadstate.data.types import TimeTable
from roadstate.features.blocks import Arrays, Inputs
from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.frames.encoder import VIT_TINY, embed, frozen_encoder, pinned
from roadstate.features.modality import Modality, ModalitySettings
from roadstate.records import Array

log = logging.getLogger(__name__)

PATCH = 16
DEFAULT_PIXELS = 256 * 192
"""About the 224 × 224 that the encoders were trained on."""
ENCODE_BATCH = 32
Side = Annotated[int, Field(ge=32, le=1024)]


class FrameSettings(ModalitySettings):
    """How frames become embeddings."""

    encoder: str = VIT_TINY
    """A timm ViT, with or without `@revision`."""
    frame_size: tuple[Side, Side] | None = None
    """(width, height). By default the frames' own shape, scaled down to about 256 × 192 but never up."""
    fine_tune: bool = False
    """Train the encoder too. It is then part of the model, and nothing is cached."""


def window_frames(data: TimeTable, index: np.ndarray, window: int) -> np.ndarray:
    """[B, W] into `data.frame_paths`; -1 where a step has no frame."""
    cells = data.grid.window(index, window)
    if data.frames is None:
        return np.full(cells.shape, -1)
    return np.where(cells >= 0, data.frames[np.divmod(np.maximum(cells, 0), len(data.sites))], -1)


def encode_frames(paths: Sequence[str], encoder: str, size: tuple[int, int]) -> np.ndarray:
    """[len(paths), E], with NaN for a file that is no picture."""
    vit = frozen_encoder(encoder, size)
    vectors = np.full((len(paths), 2 * vit.num_features), np.nan, np.float32)
    for start in range(0, len(paths), ENCODE_BATCH):
        rows = range(start, min(start + ENCODE_BATCH, len(paths)))
        loaded = {row: frame for row in rows if (frame := load_frame(paths[row], size)) is not None}
        if loaded:
            pixels = torch.from_numpy(np.stack(list(loaded.values())))
            vectors[list(loaded)] = embed(vit, pixels).cpu().numpy()
    return vectors


def _embeddings(
    paths: Sequence[str], encoder: str, size: tuple[int, int], cache: EmbeddingCache, known: dict
) -> list[np.ndarray | None]:
    """Each file's embedding, or None. `known` holds embeddings by digest, and gains the new ones."""
    digests = [frame_digest(path) for path in paths]
    new = {key: path for key, path in zip(digests, paths, strict=True) if key and key not in known}
    if new:
        files = list(new.values())
        vectors = cache.get(
            f"frames {encoder} {size}",
            list(new),
            lambda rows: encode_frames([files[row] for row in rows], encoder, size),
        )
        known.update((key, None if np.isnan(row[0]) else row) for key, row in zip(new, vectors, strict=True))
    return [known.get(key) for key in digests]


def _natural_size(width: int, height: int) -> tuple[int, int]:
    scale = min((DEFAULT_PIXELS / (width * height)) ** 0.5, 1)
    return max(round(width * scale / PATCH), 2) * PATCH, max(round(height * scale / PATCH), 2) * PATCH


@dataclass(frozen=True, kw_only=True)
class Frames(Modality):
    """Adds `frame_seen` [B, W], and `frames` [B, W, E] or, to fine-tune, `pixels` [B, W, 3, height, width].

    A step without a readable frame is 0 throughout.
    """

    encoder: str
    size: tuple[int, int]
    window: int
    moments: Array | None
    """[2, E]: the mean and the spread of the training embeddings. None if the encoder is fine-tuned."""

    @cached_property
    def _training_embeddings(self) -> dict[bytes, np.ndarray | None]:
        """Not stored. It spares the first epoch a search of the cache for each small batch."""
        return {}

    @classmethod
    def fit(cls, data: Any, inputs: Inputs, train: np.ndarray, settings: Any, cache: EmbeddingCache) -> Self | None:
        """Encode the frames of the training windows. None if none of them can be read."""
        if not data.frame_paths:
            return None
        numbers = np.unique(window_frames(data, train, settings.window))
        paths = [data.frame_paths[number] for number in numbers[numbers >= 0]]
        first = next(filter(None, map(open_frame, paths)), None)
        if first is None:
            log.warning("None of the %d training frames could be read: the model will use none.", len(paths))
            return None
        encoder, size = pinned(settings.encoder), settings.frame_size or _natural_size(*first.size)
        known: dict[bytes, np.ndarray | None] = {}
        moments = None
        if not settings.fine_tune:
            found = _embeddings(paths, encoder, size, cache, known)
            vectors = np.stack([vector for vector in found if vector is not None])
            moments = np.stack([vectors.mean(axis=0), vectors.std(axis=0) + 0.01])
        frames = cls(encoder=encoder, size=size, window=settings.window, moments=moments)
        frames._training_embeddings.update(known)
        return frames

    def attach(self, data: Any, inputs: Inputs, cache: EmbeddingCache) -> Inputs:
        """A frame is read when a sample first needs it, and no sooner."""
        known = dict(self._training_embeddings)
        held: dict[int, np.ndarray | None] = {}
        unreadable: set[int] = set()

        def read(numbers: list[int]) -> list[np.ndarray | None]:
            if self.moments is None:
                return [load_frame(data.frame_paths[number], self.size) for number in numbers]
            new = [number for number in numbers if number not in held]
            found = _embeddings([data.frame_paths[n] for n in new], self.encoder, self.size, cache, known)
            held.update(zip(new, found, strict=True))
            mean, spread = self.moments
            return [None if (row := held[number]) is None else (row - mean) / spread for number in numbers]

        def gather(index: np.ndarray) -> Arrays:
            numbers = window_frames(data, index, self.window)
            distinct, places = np.unique(np.r_[-1, numbers.ravel()], return_inverse=True)
            places = places[1:].reshape(numbers.shape)
            found = [None, *read(distinct[1:].tolist())]
            seen = np.array([item is not None for item in found])
            if failed := set(distinct[~seen][1:].tolist()) - unreadable:
                unreadable.update(failed)
                log.warning(
                    "Frames that could not be read, and count as missing steps: %d so far, among them %s.",
                    len(unreadable),
                    data.frame_paths[min(failed)],
                )
            if self.moments is None:
                key, blank = "pixels", np.zeros((3, *self.size[::-1]), np.uint8)
            else:
                key, blank = "frames", np.zeros_like(self.moments[0])
            table = np.stack([blank if item is None else item for item in found])
            return {**inputs(index), key: table[places], "frame_seen": seen[places]}

        return gather
