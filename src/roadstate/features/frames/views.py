"""Whether a frame shows the road that its camera is there for. N frames, D and E the widths of layout and summary."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from roadstate.features.embeddings import EmbeddingCache
from roadstate.features.frames.encoder import caption_vectors, is_siglip
from roadstate.records import Array

ROADS = (
    "a road",
    "a street",
    "a highway",
    "a road at night",
    "a wet road",
    "a road covered in snow",
    "a road in fog",
    "a close-up of a road surface",
    "asphalt",
    "a city street with cars and buildings",
    "a country road",
    "a road through a forest",
)
NO_ROADS = (
    "an error message",
    "a placeholder image that says image unavailable",
    "a test pattern",
    "a logo",
    "a black image",
    "a blurry image of nothing",
    "a camera lens covered with snow",
    "the sky",
    "a wall",
    "trees",
    "a field",
    "buildings and rooftops",
    "a building site",
    "a sports ground",
    "a room",
    "a view over a town",
    "a person",
    "an animal",
    "a snowy field",
    "a lake",
)
CAPTIONS = tuple(f"this is a photo of {subject}" for subject in ROADS + NO_ROADS)
ROAD_LEAD = 0.002
"""The cosine by which a frame must be nearer to a caption of a road than to any other."""

SAME_VIEW = 0.5
"""The product of two layouts from which they show the same view."""
WELL_COVERED = 0.8
"""A training frame this near to a kept layout adds none."""
MOST_LAYOUTS = 64
LEAST_FRAMES = 12
MOST_FRAMES = 4000
RECURRING = 0.6
NEW_VIEWS = 0.1
LEFT_OUT = 0.01
"""A fixed camera's frames mostly recur, it has few views for their count, and the kept layouts match nearly all."""
UNNAMED = ""


@dataclass(frozen=True)
class Captions:
    """What tells a road from anything else, for an encoder that also reads text."""

    roads: Array
    others: Array
    """[·, E] each, at unit length."""

    def show_road(self, summaries: np.ndarray) -> np.ndarray:
        """[N, E] -> [N] bool"""
        lead = (summaries @ self.roads.T).max(axis=1) - (summaries @ self.others.T).max(axis=1)
        return lead >= ROAD_LEAD * np.linalg.norm(summaries, axis=1)


def captions_of(encoder: str, cache: EmbeddingCache) -> Captions | None:
    """None for an encoder that reads no text."""
    if not is_siglip(encoder):
        return None
    keys = [hashlib.sha256(caption.encode()).digest() for caption in CAPTIONS]
    vectors = cache.get(f"captions {encoder}", keys, lambda new: caption_vectors([CAPTIONS[n] for n in new], encoder))
    return Captions(vectors[: len(ROADS)], vectors[len(ROADS) :])


def _usual_layouts(layouts: np.ndarray) -> np.ndarray | None:
    """A few of one camera's layouts [N, D] that stand for all of them. None if it has no fixed view."""
    layouts = layouts[:: -(-len(layouts) // MOST_FRAMES)]
    # A frame that is like no other, as behind a lens with snow on it, is no view to keep.
    recurs = (layouts @ layouts.T >= SAME_VIEW).sum(axis=1) > 1
    if recurs.sum() < max(LEAST_FRAMES, RECURRING * len(layouts)):
        return None
    layouts = layouts[recurs]
    kept = [0]
    nearest = layouts @ layouts[0]
    views = 0
    while nearest.min() < WELL_COVERED and len(kept) < MOST_LAYOUTS:
        views += nearest.min() < SAME_VIEW
        kept.append(int(nearest.argmin()))
        nearest = np.maximum(nearest, layouts @ layouts[kept[-1]])
    is_fixed = views <= NEW_VIEWS * len(layouts) and (nearest < SAME_VIEW).mean() <= LEFT_OUT
    return layouts[kept].astype(np.float16) if is_fixed else None


@dataclass(frozen=True, kw_only=True)
class ViewChecks:
    """What the training frames showed."""

    layouts: dict[str, Array] = field(default_factory=dict)
    """The usual layouts [·, D] of each camera that has a fixed view."""
    captions: Captions | None = None
    roadless: tuple[str, ...] = ()
    """Cameras in most of whose training frames the captions find no road, and which they therefore do not judge."""
    only_camera: str | None = None
    """If there was only one. Frames of no named camera are taken to be its."""

    @classmethod
    def fit(cls, cameras: Sequence[str], layouts: np.ndarray, summaries: np.ndarray, captions: Captions | None) -> Self:
        """From the training frames that have no other fault."""
        names, numbers = np.unique(cameras, return_inverse=True)
        road = captions.show_road(summaries) if captions else np.ones(len(cameras), bool)
        usual, roadless = {}, []
        for number, name in enumerate(names.tolist()):
            own = numbers == number
            if own.sum() >= LEAST_FRAMES and road[own].mean() < 0.5:
                roadless.append(name)
            if (kept := _usual_layouts(layouts[own])) is not None:
                usual[name] = kept
        return cls(
            layouts=usual,
            captions=captions if road.mean() >= 0.5 else None,
            roadless=tuple(roadless),
            only_camera=str(names[0]) if len(names) == 1 else None,
        )

    def is_turned(self, camera: str, layout: np.ndarray, summary: np.ndarray) -> bool:
        """Whether a frame is unlike all that its camera showed in training, or shows no road."""
        if camera == UNNAMED and self.only_camera:
            camera = self.only_camera
        if camera in self.layouts and (self.layouts[camera] @ layout).max() < SAME_VIEW:
            return True
        if self.captions is None or camera in self.roadless:
            return False
        return not self.captions.show_road(summary[None])[0]
