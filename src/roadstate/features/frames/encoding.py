"""Frame files to embeddings, each encoded once and kept by its content. N frames, E the encoder's width."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from roadstate.data.images.files import frame_digest, frame_size, load_frame
from roadstate.data.images.looks import LAYOUT_WIDTH, UNREADABLE, look_at
from roadstate.data.images.outlines import Outline, road_mask
from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.frames.encoder import GREY, embed_roads, frozen_encoder, has_bfloat16
from roadstate.progress import progress

ENCODE_BATCH = 8
TRIAL_FRAMES = 8
ROUNDING = 0.15
"""The most that bfloat16 may move embeddings, as a share of how far frames lie from their mean."""


@dataclass(frozen=True)
class Shot:
    """A frame's file, its camera, and where the road is if that has been marked."""

    path: str
    digest: bytes | None
    """Of the file's content. None if there is no such file."""
    camera: str = ""
    road: Outline | None = None

    @classmethod
    def of(cls, path: str, camera: str = "", road: Outline | None = None) -> "Shot":
        """It reads the file."""
        return cls(path, frame_digest(path), camera, road)

    @property
    def key(self) -> bytes:
        """All that its embedding depends on."""
        assert self.digest is not None
        if self.road is None:
            return self.digest
        return hashlib.sha256(self.digest + np.array(self.road, float).tobytes()).digest()

    def mask(self, size: tuple[int, int]) -> np.ndarray:
        """[height, width] bool: the road, or with no mark everything."""
        if self.road is None:
            return np.ones(size[::-1], bool)
        return road_mask(self.road, frame_size(self.path), size)

    def road_pixels(self, size: tuple[int, int]) -> np.ndarray | None:
        """[3, height, width] uint8, grey outside the road. None if the file is no picture."""
        pixels = load_frame(self.path, size)
        return None if pixels is None else np.where(self.mask(size), pixels, np.uint8(GREY))


def cached_looks(shots: Sequence[Shot], cache: EmbeddingCache) -> tuple[np.ndarray, np.ndarray]:
    """As `look_at`: the faults [N] and the layouts."""
    looks = np.zeros((len(shots), 1 + LAYOUT_WIDTH), np.float32)
    looks[:, 0] = UNREADABLE
    files = {row: shot.digest for row, shot in enumerate(shots) if shot.digest}
    if rows := list(files):
        looks[rows] = cache.get(
            "looks 3", list(files.values()), lambda new: np.column_stack(look_at([shots[rows[n]].path for n in new]))
        )
    return looks[:, 0].astype(np.int8), looks[:, 1:]


@dataclass(frozen=True)
class Encoding:
    """A frozen encoder at one size and precision."""

    encoder: str
    size: tuple[int, int]
    bfloat16: bool

    def encode(self, shots: Sequence[Shot]) -> np.ndarray:
        """[N, 3 E], as `embed_roads` gives them, of files that can be read."""
        vit = frozen_encoder(self.encoder, self.size, torch.bfloat16 if self.bfloat16 else torch.float32)
        vectors = []
        for start in progress(range(0, len(shots), ENCODE_BATCH), "frames", unit=f"×{ENCODE_BATCH}"):
            batch = shots[start : start + ENCODE_BATCH]
            pixels = torch.from_numpy(np.array([load_frame(shot.path, self.size) for shot in batch]))
            roads = torch.from_numpy(np.stack([shot.mask(self.size) for shot in batch]))
            vectors.append(embed_roads(vit, pixels, roads).cpu().numpy())
        return np.concatenate(vectors)

    def cached(self, shots: Sequence[Shot], cache: EmbeddingCache) -> np.ndarray:
        """As `encode`. The encoder is loaded only if some frame is new."""
        shelf = f"roads {self.encoder} {self.size} {'bfloat16' if self.bfloat16 else 'float32'}"
        return cache.get(shelf, [shot.key for shot in shots], lambda new: self.encode([shots[row] for row in new]))

    def rounding(self, shots: Sequence[Shot], cache: EmbeddingCache) -> float:
        """How far bfloat16 moves the embeddings of a few of these frames, as a share of their own spread."""
        trial = shots[:: -(-len(shots) // TRIAL_FRAMES)]
        exact = replace(self, bfloat16=False).cached(trial, cache)
        rounded = replace(self, bfloat16=True).cached(trial, cache)
        spread = exact.std(axis=0) + 0.01
        return float(np.sqrt(np.mean(((rounded - exact) / spread) ** 2)))

    def suits_bfloat16(self, shots: Sequence[Shot], cache: EmbeddingCache) -> bool:
        """Whether the hardware has it, and these frames' embeddings agree with those in float32."""
        return has_bfloat16() and self.rounding(shots, cache) <= ROUNDING
