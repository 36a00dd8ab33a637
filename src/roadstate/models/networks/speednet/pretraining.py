"""Make the weights that ship, from the training spans of public sets."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.speednet.record import DAY_S, Record
from roadstate.models.networks.speednet.cities import BATCH_CELLS, EPISODE_BATCHES, EPISODES, City, city_batches
from roadstate.models.networks.speednet.descent import train
from roadstate.models.networks.speednet.module import Size, new_weights
from roadstate.models.networks.speednet.predictor import CLASS_WEIGHTS, Learned, Shipped, Speednet
from roadstate.models.networks.speednet.reviving import revive
from roadstate.models.networks.speednet.settings import SpeednetSettings
from roadstate.tasks.congestion.task import CongestionTask
from roadstate.tasks.timeline import span_samples
from roadstate.training.calibration import Calibration

HORIZONS_MIN = (5, 15, 30, 60, 180, 1440)
ALARM_DAYS = 7
ALARM_STRIDE = 5


def _alarm_levels(predictor: Speednet, table: TimeTable) -> np.ndarray:
    """`Calibration.alarm_levels` on the table's last week."""
    task = CongestionTask.for_any_road(table.step_s, HORIZONS_MIN)
    codes = task.codes(table)
    start = max(len(codes) - ALARM_DAYS * DAY_S // table.step_s, 0)
    week = span_samples(codes, task.horizon_steps, start, len(codes))
    week = week[table.grid.step_of(week.index) % ALARM_STRIDE == 0]
    probabilities = predictor.predict(task, table, week.index).probabilities()
    plain = Calibration.plain(len(HORIZONS_MIN), len(CLASS_WEIGHTS))
    return plain.with_alarms(probabilities, week.labels, codes.take(week.index)).alarm_levels


def with_decisions(weights: dict[str, np.ndarray], tables: Sequence[TimeTable], samples: int) -> Shipped:
    """Add the decision rule, and the median city's alarm levels. Pooled, the noisiest city would set them for all."""
    predictor = Speednet(SpeednetSettings.parse({}), weights)
    levels = np.median([_alarm_levels(predictor, table) for table in tables], axis=0)
    calibration = replace(Calibration.weighing(len(HORIZONS_MIN), CLASS_WEIGHTS), alarm_levels=levels)
    records = tuple(Learned(tuple(site.id for site in table.sites), table.times[[0, -1]]) for table in tables)
    return Shipped(
        weights=weights, horizons_min=HORIZONS_MIN, calibration=calibration, samples=samples, records=records
    )


def pretrain(
    tables: Sequence[TimeTable], shares: Sequence[float], rounds: Sequence[SpeednetSettings], size: Size, seed: int = 0
) -> Shipped:
    """On tables with a step of five minutes that hold nothing but training spans, each drawn by its share.

    Each round has its own schedule of the learning rate, and dead units are revived between them.
    """
    cities = [City(Record.from_table(table), share) for table, share in zip(tables, shares, strict=True)]
    weights = new_weights(size, seed)
    for number, settings in enumerate(rounds):
        if number:
            weights = revive(weights, city_batches(cities, np.random.default_rng(seed)))
        weights, _ = train(weights, settings, partial(city_batches, cities), seed + number)
    epochs = sum(settings.epochs for settings in rounds)
    return with_decisions(weights, tables, epochs * EPISODES * EPISODE_BATCHES * BATCH_CELLS)
