"""Attention rollout over frames. It needs a fitted model, and so is drawn where that is scored."""

from pathlib import Path

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.evaluation.rollout import frames_of
from roadstate.features.frames.windows import window_frames
from roadstate.models.model import Model
from roadstate.reporting import figures
from roadstate.reporting.explanation import rollout_figure
from roadstate.tasks.preparation import Prepared
from roadstate.tasks.samples import Samples

ROLLOUT = "rollout.png"


def _rollout(model: Model, data: TimeTable, test: Samples, path: Path) -> None:
    """For each class, the test sample with a frame that is nearest to noon."""
    test = test[window_frames(data, test.index, 1)[:, 0] >= 0]
    minutes = data.times[data.grid.step_of(test.index)].astype("datetime64[m]").astype(np.int64) % 1440
    test = test[np.argsort(np.abs(minutes - 720), kind="stable")]
    codes, rows = np.unique(test.labels[:, 0], return_index=True)
    if (codes >= 0).any() and (figure := rollout_figure(model, data, test.index[rows[codes >= 0]])):
        figures.save(figure, path)


def draw_pictures(model: Model, prepared: Prepared, count: int, folder: Path) -> None:
    """If the model takes the frames of a time table."""
    if frames_of(model) and model.task.horizons_min:
        _rollout(model, prepared.data, prepared.split.test, folder / ROLLOUT)
