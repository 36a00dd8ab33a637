"""What the augmentation makes of a few training samples: their planes and texts, or their frames."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure

from roadstate.data.images.files import load_frame
from roadstate.features.blocks import Inputs
from roadstate.features.frames.windows import window_frames
from roadstate.features.images import PLANES, image_planes
from roadstate.features.modality import Modality
from roadstate.features.text.modality import Text
from roadstate.reporting.figures import colour_bar
from roadstate.tasks.preparation import Prepared
from roadstate.tasks.samples import Samples

FRAME_SIZE = (240, 180)


def pick_examples(prepared: Prepared, count: int) -> Samples:
    """Training samples, with the classes at the first horizon taking turns."""
    train = prepared.split.train
    order = np.random.default_rng(0).permutation(np.flatnonzero(train.labels[:, 0] >= 0))
    by_class = [order[train.labels[order, 0] == code][:count] for code in range(len(prepared.task.classes))]
    rows = [members[turn] for turn in range(count) for members in by_class if turn < len(members)]
    return train[np.array(rows[:count], np.int64)]


def _draw_planes(figure: Figure, planes: np.ndarray, titles: list[str]) -> None:
    axes = figure.subplots(2, len(titles), squeeze=False, sharex=True, sharey="row")
    for (above, below), plane, title in zip(axes.T, planes, titles, strict=True):
        above.plot(plane[:, 0])
        above.set_title(title, parse_math=False)
        below.imshow(plane.T, aspect="auto", cmap="RdBu_r", vmin=-2, vmax=2, interpolation="nearest")
        below.set_yticks(range(len(PLANES)), PLANES)
        below.set_xlabel("step")
    axes[0, 0].set_ylabel("standardised value")
    colour_bar(figure, list(axes[1]), axes[1, 0].images[0], "value of the plane")


def _draw_frames(figure: Figure, data: Any, index: np.ndarray, titles: list[str]) -> None:
    for axis, number, title in zip(
        figure.subplots(1, len(titles), squeeze=False)[0], window_frames(data, index, 1)[:, 0], titles, strict=True
    ):
        frame = load_frame(data.frame_paths[number], FRAME_SIZE) if number >= 0 else None
        if frame is not None:
            axis.imshow(frame.transpose(1, 2, 0))
        axis.set_title(title if frame is not None else f"{title}: no frame", parse_math=False)
        axis.set_axis_off()


def draw_examples(
    prepared: Prepared, modalities: dict[str, Modality], inputs: Inputs, samples: Samples, path: Path
) -> list[dict[str, str]]:
    """Write a figure, unless the data has neither series nor frames, and return each sample's class and text."""
    data, task = prepared.data, prepared.task
    titles = [task.classes[code] for code in samples.labels[:, 0]]
    texts = [""] * len(titles)
    figure = Figure(figsize=(2.6 * len(titles), 2.3), layout="constrained")
    batch = inputs(samples.index)
    if "values" in batch:
        figure.set_figheight(3.8)
        planes = image_planes(torch.from_numpy(batch["values"]), torch.from_numpy(batch["start"]), task.steps_per_day)
        _draw_planes(figure, planes[:, 0].numpy(), [f"class {title}" for title in titles])
        texts = next((part.describe(batch) for part in modalities.values() if isinstance(part, Text)), texts)
    elif "frames" in modalities:
        _draw_frames(figure, data, samples.index, titles)
    if figure.axes:
        figure.suptitle(data.about.name, parse_math=False)
        figure.savefig(path, dpi=90)
    return [{"class": title, "text": text} for title, text in zip(titles, texts, strict=True)]
