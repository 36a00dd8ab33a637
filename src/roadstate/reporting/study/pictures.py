"""The figures that need a fitted model, and so are drawn where it is scored."""

from pathlib import Path

import torch

from roadstate.models.mtp.network import MTP
from roadstate.reporting import figures
from roadstate.reporting.examples import pick_examples
from roadstate.training.device import tensors
from roadstate.training.model import Model
from roadstate.training.preparation import Prepared

LEARNED, ROLLOUT = "learned.png", "rollout.png"


def _learned_images(network: MTP, model: Model, prepared: Prepared, count: int, path: Path) -> None:
    samples = pick_examples(prepared, count)
    with torch.inference_mode():
        images = network.images(tensors(model.inputs(prepared.data)(samples.index))).cpu().numpy()
    figure, axes = figures.panels(len(images), (1.7, 1.8), columns=6)
    for axis, image, code in zip(axes, images, samples.labels[:, 0], strict=True):
        axis.imshow(image.transpose(1, 2, 0).clip(0, 1))
        axis.set_axis_off()
        figures.title(axis, f"class {model.task.classes[code]}")
    figures.save(figure, path)


def draw_pictures(model: Model, prepared: Prepared, count: int, folder: Path) -> None:
    """MTP's generated images for the examples of `augment`."""
    if isinstance(model.network, MTP) and model.network.settings.visual:
        _learned_images(model.network, model, prepared, count, folder / LEARNED)
