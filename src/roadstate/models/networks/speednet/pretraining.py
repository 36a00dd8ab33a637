"""Make the weights that ship, from the training spans of public sets."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.speednet.record import DAY_S, Record
from roadstate.models.networks.speednet.cities import BATCH_CELLS, EPISODE_BATCHES, EPISODES, City, city_batches
from roadstate.models.networks.speednet.descent import train
from roadstate.models.networks.speednet.module import Size, new_weights
from roadstate.models.networks.speednet.predictor import CLASS_WEIGHTS, Shipped, Speednet
from roadstate.models.networks.speednet.settings import SpeednetSettings
from roadstate.tasks.congestion.task import CongestionTask
from roadstate.tasks.timeline import span_samples
from roadstate.training.calibration import Calibration

HORIZONS_MIN = (5, 15, 30, 60, 180, 1440)
ALARM_DAYS = 7
ALARM_STRIDE = 5


def with_decisions(weights: dict[str, np.ndarray], tables: Sequence[TimeTable], samples: int) -> Shipped:
    """Add the decision rule, and the alarm levels from each table's last week."""
    predictor = Speednet(SpeednetSettings(), weights)
    parts = []
    for table in tables:
        task = CongestionTask.for_any_road(table.step_s, HORIZONS_MIN)
        codes = task.codes(table)
        start = max(len(codes) - ALARM_DAYS * DAY_S // table.step_s, 0)
        week = span_samples(codes, task.horizon_steps, start, len(codes))
        week = week[(table.grid.step_of(week.index) % ALARM_STRIDE == 0) & task.has_classes(table, week.index)]
        parts.append((predictor.predict(task, table, week.index).probabilities(), week.labels, codes.take(week.index)))
    plain = Calibration.plain(len(HORIZONS_MIN), len(CLASS_WEIGHTS))
    calibration = replace(plain, weights=plain.weights * np.array(CLASS_WEIGHTS, np.float32))
    calibration = calibration.with_alarms(*(np.concatenate(part) for part in zip(*parts, strict=True)))
    return Shipped(weights=weights, horizons_min=HORIZONS_MIN, calibration=calibration, samples=samples)


def pretrain(
    tables: Sequence[TimeTable],
    shares: Sequence[float],
    settings: SpeednetSettings,
    size: Size,
    seed: int = 0,
    checkpoint: Path | None = None,
) -> Shipped:
    """On tables with a step of five minutes that hold nothing but training spans, each drawn by its share."""
    cities = [City(Record.from_table(table), share) for table, share in zip(tables, shares, strict=True)]
    weights, _ = train(new_weights(size, seed), settings, partial(city_batches, cities), seed, checkpoint=checkpoint)
    return with_decisions(weights, tables, settings.epochs * EPISODES * EPISODE_BATCHES * BATCH_CELLS)
