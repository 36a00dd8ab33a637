"""The images that MTP has learned to generate. They need a fitted model, and so are drawn where it is scored."""

from pathlib import Path

import torch

from roadstate.models.model import Model
from roadstate.models.networks.mtp.network import MTP
from roadstate.models.networks.predictor import NetworkPredictor
from roadstate.reporting import figures
from roadstate.reporting.examples import pick_examples
from roadstate.tasks.preparation import Prepared
from roadstate.training.device import tensors

LEARNED = "learned.png"


def draw_pictures(model: Model, prepared: Prepared, count: int, folder: Path) -> None:
    """For the examples of `augment`, if the model generates images."""
    predictor = model.member(NetworkPredictor)
    if not (predictor and isinstance(predictor.network, MTP) and predictor.network.settings.visual):
        return
    network = predictor.network
    samples = pick_examples(prepared, count)
    with torch.inference_mode():
        images = network.images(tensors(predictor.inputs(prepared.task, prepared.data)(samples.index))).cpu().numpy()
    figure, axes = figures.panels(len(images), (1.7, 1.8), columns=6)
    for axis, image, code in zip(axes, images, samples.labels[:, 0], strict=True):
        axis.imshow(image.transpose(1, 2, 0).clip(0, 1))
        axis.set_axis_off()
        figures.title(axis, f"class {prepared.task.classes[code]}")
    figures.save(figure, folder / LEARNED)
