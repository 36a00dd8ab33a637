"""Which inputs mattered: how the risk of a slippery road moves when each is withheld. N samples, H horizons."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from roadstate.data.forecasts.channels import forecast_channels
from roadstate.data.types import TimeTable
from roadstate.evaluation.rollout import frames_of
from roadstate.models.model import Model
from roadstate.progress import progress
from roadstate.training.calibration import onset_risk

FRAMES, STATE, FORECAST = "camera frames", "surface state", "weather forecast"


def _withheld(model: Model, data: TimeTable) -> Iterator[tuple[str, TimeTable]]:
    task: Any = model.task
    if frames_of(model):
        yield FRAMES, replace(data, frames=None)
    yield STATE, replace(data, state=np.full_like(data.state, -1))
    if coming := forecast_channels(data.numbers):
        yield FORECAST, data.without(*coming)
    for name in task.fields():
        yield name, data.without(name)


def input_effects(model: Model, data: TimeTable, index: np.ndarray) -> dict[str, np.ndarray]:
    """For each input, [N, H]: the risk with it, less the risk with it missing at every site and time.

    What is worked out from a field goes with it. Fields that stand in for each other each seem small.
    """
    risk = onset_risk(model.probabilities(data, index))
    return {
        name: risk - onset_risk(model.probabilities(lesser, index))
        for name, lesser in progress(list(_withheld(model, data)), "explaining", unit="field")
    }
