"""What a fit draws its batches from: the user's training span, with closures, outages and short files laid over it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.speednet.record import DAY_S, Record
from roadstate.features.speednet.stretch import Stretch
from roadstate.models.networks.speednet.batches import Episode, Turn, examples, shuffled
from roadstate.models.networks.speednet.disturbances import Disturbances
from roadstate.models.networks.speednet.forecasting import Group, Roads, local_inputs
from roadstate.models.networks.speednet.settings import SpeednetSettings

GROUPS_AT_ONCE = 8
HORIZONS_AT_ONCE = 3
SMALLEST_BATCH = 512
BATCHES_A_PASS = 300
"""Batches shrink until one pass over the training span has about so many."""
SHORT_FILES = 0.03
"""The share of steps that see only their last hour."""
FEW_SITES = 0.03
"""The share of days on which most sites are hidden."""


@dataclass(frozen=True, kw_only=True)
class OwnRoads:
    """The sampler of a fit."""

    roads: Roads
    data: TimeTable
    record: Record
    """It ends with the training span."""
    rows: np.ndarray
    """The steps that may be trained on."""
    ahead: np.ndarray
    """[H]: the task's horizons, in rows."""
    settings: SpeednetSettings

    @cached_property
    def _days(self) -> list[np.ndarray]:
        return list(self.record.by_day(self.rows))

    @property
    def samples(self) -> int:
        """The cells that it can draw."""
        return len(self.rows) * self.record.sites

    def _horizons(self, steps: int, random: np.random.Generator) -> np.ndarray:
        """[up to 4, steps]: the task's own, and one more up to the farthest, so that the head learns a smooth curve."""
        own = random.permuted(np.tile(self.ahead[:, None], steps), axis=0)[:HORIZONS_AT_ONCE]
        return np.vstack([own, random.integers(1, self.ahead.max() + 1, steps)])

    def _examples(self, group: Group, share: float, random: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
        """About `share` of the group's steps. A day's usual speeds are costly, so each day gives up half its steps."""
        of_day = max(share, 0.5)
        for day in random.permutation(len(self._days))[: math.ceil(len(self._days) * share / of_day)]:
            rows = self._days[day]
            now = np.sort(random.permutation(rows)[: math.ceil(len(rows) * of_day)])
            hidden = random.uniform(0.3, 1) if random.random() < FEW_SITES else 0
            disturbances = Disturbances(closures=0.01, outages=0.05, hidden_sites=hidden)
            record = disturbances.over(self.record.of(group.sites), self.record.midnight(int(now[0])), random)
            ahead = self._horizons(len(now), random)
            visible = record.rows_in(np.where(random.random(len(now)) < SHORT_FILES, 3600, 100 * DAY_S)).clip(1)
            drawn = examples(Stretch(record, now, ahead), group.survey, visible)
            local = local_inputs(self.roads, group, self.data, replace(self.record, columns=record.columns), now)
            drawn |= {"slots": local.slots, "weekdays": local.weekdays}
            yield drawn if local.covariates is None else drawn | {"covariates": local.covariates}

    def epoch(self, random: np.random.Generator) -> list[Turn]:
        """Every epoch has as many batches."""
        settings, groups = self.settings, self.roads.groups
        cells = min(self.samples * settings.epoch_share, settings.epoch_samples or math.inf)
        chosen = [groups[number] for number in random.permutation(len(groups))[:GROUPS_AT_ONCE]]
        share = min(cells / self.samples * len(groups) / len(chosen), 1)
        episodes = [Episode.of(self._examples(one, share, random), one.survey, sites=one.sites) for one in chosen]
        size = min(settings.batch_size, max(self.samples // BATCHES_A_PASS, SMALLEST_BATCH))
        batches = max(share * self.samples * len(chosen) / len(groups) / size, settings.min_steps / settings.epochs)
        return shuffled(episodes, math.ceil(batches / len(chosen)), random)
