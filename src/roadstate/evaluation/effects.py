"""Which inputs mattered: how the risk of a slippery road moves when each is withheld. N samples, H horizons."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from roadstate.data.types import SurfaceTable
from roadstate.evaluation.rollout import frames_of
from roadstate.progress import progress
from roadstate.tasks.surface import SurfaceTask, without_fields
from roadstate.training.calibration import onset_risk
from roadstate.training.model import Model

FRAMES, STATE = "camera frames", "surface state"
HISTORY_S = 7 * 86_400
"""Older readings have a weight of under a thousandth in any context."""


def _steps(data: SurfaceTable, span: slice) -> SurfaceTable:
    return replace(
        data,
        times=data.times[span],
        utc_offsets_s=None if data.utc_offsets_s is None else data.utc_offsets_s[span],
        present=data.present[span],
        state=data.state[span],
        numbers={name: values[span] for name, values in data.numbers.items()},
        categories={name: replace(field, codes=field.codes[span]) for name, field in data.categories.items()},
        frames=None if data.frames is None else data.frames[span],
    )


def _withheld(model: Model, data: SurfaceTable) -> Iterator[tuple[str, SurfaceTable]]:
    task = model.task
    assert isinstance(task, SurfaceTask)
    if frames_of(model):
        yield FRAMES, replace(data, frames=None)
    yield STATE, replace(data, state=np.full_like(data.state, -1))
    for name in (*task.weather.names, *task.sensor.names):
        yield name, without_fields(data, (name,))


def input_effects(model: Model, data: SurfaceTable, index: np.ndarray) -> dict[str, np.ndarray]:
    """For each input, [N, H]: the risk with it, less the risk with it missing at every site and time.

    What is worked out from a field goes with it. Fields that stand in for each other each seem small.
    """
    sites = len(data.sites)
    start = max(int(index.min()) // sites - HISTORY_S // data.step_s - model.settings.window, 0)
    data, index = _steps(data, slice(start, int(index.max()) // sites + 1)), index - start * sites
    risk = onset_risk(model.probabilities(data, index))
    return {
        name: risk - onset_risk(model.probabilities(lesser, index))
        for name, lesser in progress(list(_withheld(model, data)), "explaining", unit="field")
    }
