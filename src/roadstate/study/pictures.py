"""The figures that need a fitted model, and so are drawn where it is scored."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from roadstate.data.types import TimeTable
from roadstate.evaluation.rollout import frames_of
from roadstate.features.frames.modality import window_frames
from roadstate.models.model import Model
from roadstate.models.networks.mtp.network import MTP
from roadstate.models.networks.predictor import NetworkPredictor
from roadstate.reporting import figures
from roadstate.reporting.examples import pick_examples
from roadstate.reporting.explanation import rollout_figure
from roadstate.tasks.preparation import Prepared
from roadstate.tasks.samples import Samples
from roadstate.training.device import tensors

LEARNED, ROLLOUT = "learned.png", "rollout.png"


def _learned_images(predictor: NetworkPredictor, prepared: Prepared, count: int, path: Path) -> None:
    network: Any = predictor.network
    samples = pick_examples(prepared, count)
    with torch.inference_mode():
        images = network.images(tensors(predictor.inputs(prepared.task, prepared.data)(samples.index))).cpu().numpy()
    figure, axes = figures.panels(len(images), (1.7, 1.8), columns=6)
    for axis, image, code in zip(axes, images, samples.labels[:, 0], strict=True):
        axis.imshow(image.transpose(1, 2, 0).clip(0, 1))
        axis.set_axis_off()
        figures.title(axis, f"class {prepared.task.classes[code]}")
    figures.save(figure, path)


def _rollout(model: Model, data: TimeTable, test: Samples, path: Path) -> None:
    """For each class, the test sample with a frame that is nearest to noon."""
    test = test[window_frames(data, test.index, 1)[:, 0] >= 0]
    minutes = data.times[data.grid.step_of(test.index)].astype("datetime64[m]").astype(np.int64) % 1440
    test = test[np.argsort(np.abs(minutes - 720), kind="stable")]
    codes, rows = np.unique(test.labels[:, 0], return_index=True)
    if (codes >= 0).any() and (figure := rollout_figure(model, data, test.index[rows[codes >= 0]])):
        figures.save(figure, path)


def draw_pictures(model: Model, prepared: Prepared, count: int, folder: Path) -> None:
    """MTP's generated images for the examples of `augment`, or attention rollout over frames."""
    if frames_of(model):
        _rollout(model, prepared.data, prepared.split.test, folder / ROLLOUT)
    predictor = model.member(NetworkPredictor)
    if predictor and isinstance(predictor.network, MTP) and predictor.network.settings.visual:
        _learned_images(predictor, prepared, count, folder / LEARNED)
