"""Teach the painter from a table's labelled frames, and draw with it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from roadstate.data.images.files import load_frame, open_frame
from roadstate.data.types import SURFACE_CLASSES, TimeTable
from roadstate.errors import RoadstateError
from roadstate.previews.looks import Looks, brightness
from roadstate.previews.painter import STRIDE, Painter, PainterSettings
from roadstate.previews.pairs import Pairs
from roadstate.progress import progress
from roadstate.training.device import device
from roadstate.training.loop import Descent, descend

TRANSIENT_WEIGHT = 4
"""Vehicles cover few pixels, and would be painted over unless they counted for more."""
WITHOUT_STYLE = 0.4
"""The share of examples that are drawn from the class alone, as for a camera that has not seen it."""


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """What a painter was taught from."""

    settings: PainterSettings
    size: tuple[int, int]
    """(width, height) of what the net sees."""
    frames: int
    classes: tuple[str, ...]
    """Those that it can draw."""
    sites: tuple[str, ...]
    looks: Looks
    """Its cameras are `sites`."""
    simulated: bool


@dataclass(frozen=True)
class FittedPainter:
    """A painter that is ready to draw."""

    network: Painter
    lesson: Lesson

    def _seen(self, frame: Image.Image, state: str, site: str | None) -> tuple[Tensor, Tensor, Tensor]:
        """What the net is shown: the frame scaled down, the class and the style image."""
        small = _pixels(frame.resize(self.lesson.size, Image.Resampling.BICUBIC))
        camera = torch.tensor([self.lesson.sites.index(site) if site in self.lesson.sites else -1])
        target = torch.tensor([SURFACE_CLASSES.index(state)])
        return small / 255, target, self.lesson.looks.styles(small, camera, target)

    def has_style(self, frame: Image.Image, state: str, site: str) -> bool:
        """Whether the site's camera has seen the state in such light. Otherwise a drawing is rough."""
        return bool(self._seen(frame, state, site)[2].any())

    def draw(self, frame: Image.Image, state: str, site: str | None = None) -> Image.Image:
        """An RGB frame in the given surface state, at its own size."""
        inputs = *self._seen(frame, state, site), _pixels(frame) / 255
        with torch.inference_mode():
            drawn = self.network(*(part.to(device()) for part in inputs))
        return Image.fromarray((255 * drawn[0].clamp(0, 1)).round().byte().permute(1, 2, 0).cpu().numpy())


def _pixels(frame: Image.Image) -> Tensor:
    return torch.tensor(np.asarray(frame)).permute(2, 0, 1)[None]


def teaching_cells(data: TimeTable) -> np.ndarray:
    """[T, S] bool: a labelled frame of a camera that has seen more than one state."""
    if data.frames is None:
        return np.zeros(data.state.shape, bool)
    labelled = (data.frames >= 0) & (data.state >= 0)
    states = sum((labelled & (data.state == code)).any(axis=0) for code in range(len(SURFACE_CLASSES)))
    return labelled & (states > 1)


def _load_frames(data: TimeTable, settings: PainterSettings) -> tuple[Tensor, np.ndarray, np.ndarray]:
    """Frames [N, 3, h, w] with their sites and states, taken from each site and state in turn."""
    steps, sites = np.nonzero(teaching_cells(data))
    order = np.random.default_rng(settings.seed).permutation(len(steps))
    steps, sites = steps[order], sites[order]
    states = data.state[steps, sites].astype(np.int64)
    turn = pd.Series(states).groupby([sites, states]).cumcount().to_numpy()
    frames: dict[int, np.ndarray] = {}
    size = None
    for row in progress(turn.argsort(kind="stable")[: settings.max_frames], "reading frames", unit="frame"):
        assert data.frames is not None
        path = data.frame_paths[data.frames[steps[row], sites[row]]]
        if size is None and (first := open_frame(path)):
            scale = min((settings.pixels / (first.width * first.height)) ** 0.5, 1)
            width, height = (max(round(side * scale / STRIDE), 2) * STRIDE for side in first.size)
            size = width, height
        if size and (frame := load_frame(path, size)) is not None:
            frames[row] = frame
    rows = list(frames)
    if len(set(states[rows])) < 2:
        raise RoadstateError(
            f"No camera in {data.about.name} has readable frames of two surface states, so there is no change "
            "to learn. Collect for longer, or give other labelled frames with --learn-from."
        )
    return torch.from_numpy(np.stack(list(frames.values()))), sites[rows], states[rows]


def _vary(pictures: list[Tensor], random: torch.Generator) -> list[Tensor]:
    """Mirror, zoom and dim each [B, ·, h, w] alike, so that the painter looks at the frame and does not recite it."""
    count = len(pictures[0])
    mirror, zoom, across, down, gain = torch.rand(5, count, generator=random)
    zoom = 1 - 0.2 * zoom
    moves = torch.zeros(count, 2, 3)
    moves[:, 0, 0], moves[:, 1, 1] = zoom * (mirror - 0.5).sign(), zoom
    moves[:, 0, 2], moves[:, 1, 2] = (2 * across - 1) * (1 - zoom), (2 * down - 1) * (1 - zoom)
    stack = torch.cat(pictures, dim=1) * (0.8 + 0.3 * gain)[:, None, None, None]
    grid = F.affine_grid(moves, list(stack.shape), align_corners=False)
    stack = F.grid_sample(stack, grid, mode="nearest", padding_mode="border", align_corners=False).to(device())
    return list(stack.split([one.shape[1] for one in pictures], dim=1))


def _loss(drawn: Tensor, examples: Tensor, transient: Tensor) -> Tensor:
    """Mean absolute error of the pixels, and of the edges, which is what keeps ruts and markings sharp."""
    error = (drawn - examples) / brightness(examples)
    pixels = (error.abs() * (1 + TRANSIENT_WEIGHT * transient)).mean()
    return pixels + error.diff(dim=2).abs().mean() + error.diff(dim=3).abs().mean()


def fit_painter(data: TimeTable, settings: PainterSettings | None = None) -> FittedPainter:
    """Learn from every camera in `data` that has seen more than one surface state."""
    settings = settings or PainterSettings()
    frames, sites, states = _load_frames(data, settings)
    cameras = torch.from_numpy(np.unique(sites, return_inverse=True)[1])
    labelled = frames, cameras, torch.from_numpy(states), len(SURFACE_CLASSES)
    pairs, looks = Pairs(*labelled), Looks.of(*labelled)
    random = torch.Generator().manual_seed(settings.seed)

    def loss(_: int) -> Tensor:
        rows, target, examples, transient = pairs.sample(settings.batch, random)
        shown = torch.where(torch.rand(len(rows), generator=random) < WITHOUT_STYLE, -1, cameras[rows])
        styles = looks.styles(frames[rows], shown, target)
        before, styles, examples, transient = _vary([frames[rows] / 255, styles, examples, transient], random)
        return _loss(network(before, target.to(device()), styles), examples, transient)

    with torch.random.fork_rng():
        torch.manual_seed(settings.seed)
        network = Painter(len(SURFACE_CLASSES), settings.width).to(device())
        descent = Descent(
            module=network,
            optimizer=torch.optim.AdamW(network.parameters(), settings.learning_rate, betas=(0.9, 0.99)),
            # Pairs are drawn afresh for every step, so an epoch is one batch.
            epochs=settings.steps,
            batches=lambda _: [0],
            loss=loss,
            rate=lambda step, steps: min((step + 1) / 50, 1, 2 * (1 - step / steps)),
            clip_norm=1.0,
        )
        descend(descent, settings.seed)
    lesson = Lesson(
        settings=settings,
        size=(frames.shape[3], frames.shape[2]),
        frames=len(frames),
        classes=tuple(SURFACE_CLASSES[code] for code in np.unique(states)),
        sites=tuple(data.sites[column].id for column in np.unique(sites)),
        looks=looks,
        simulated=data.about.simulated,
    )
    return FittedPainter(network.eval(), lesson)
