"""Weather forecasts to learn from: the user's archive where there is one, and else later observations, blurred."""

from dataclasses import replace

import numpy as np

from roadstate.data.forecasts.channels import ISSUED, UNDATED, channel_name, has_forecast
from roadstate.data.types import TimeTable
from roadstate.features.blocks import side_by_side
from roadstate.features.weather.hindsight import with_hindsight
from roadstate.tasks.surface.task import SurfaceTask

ERRORS = (0.5, 1.0)
"""Half of the samples get each, as a multiple of a real forecast's error."""
LACKING = ((), (), (), ("dew",), ("dew", "precipitation"))
"""A fifth of the samples lack each of these, since a user's forecast may."""
ARCHIVE_SHARE = 0.8
"""Of the samples that have a real forecast, so many take it. The rest show what the archive lacks."""


def practice_features(task: SurfaceTask, data: TimeTable, cells: np.ndarray, seed: int) -> np.ndarray:
    """[N, F] of `task.coming_blocks`. They look past t, so they are for training only."""
    random = np.random.default_rng(seed)
    record = task.road_record(data)
    features = side_by_side(task.coming_blocks(), record, cells)
    takes_archive = random.random(len(cells)) < ARCHIVE_SHARE
    done = takes_archive & has_forecast(data, cells, ISSUED)
    undated = takes_archive & has_forecast(data, cells, UNDATED) & ~done
    features[undated] = side_by_side(task.coming_blocks(UNDATED), record, cells[undated])
    done |= undated
    error_drawn = random.integers(len(ERRORS), size=len(cells))
    lack_drawn = random.integers(len(LACKING), size=len(cells))
    for number, error in enumerate(ERRORS):
        whole = with_hindsight(record, task.forecast_hours, error, seed + number)
        for lack, roles in enumerate(LACKING):
            rows = ~done & (error_drawn == number) & (lack_drawn == lack)
            absent = [channel_name(role, lead_h) for role in roles for lead_h in range(task.forecast_hours + 1)]
            lesser = replace(record, data=whole.without(*absent))
            features[rows] = side_by_side(task.coming_blocks(), lesser, cells[rows])
    return features
