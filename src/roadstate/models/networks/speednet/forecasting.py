"""Running the network over a table, one group of sites and one day at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.features.speednet import survey as surveys
from roadstate.features.speednet.covariates import Covariate, gather_covariates
from roadstate.features.speednet.groups import group_sites
from roadstate.features.speednet.record import DAY_S, Record
from roadstate.features.speednet.stretch import Stretch
from roadstate.features.speednet.survey import Survey, sample_days, survey
from roadstate.features.speednet.usual_day import KeptDay
from roadstate.features.speednet.window import Window, window
from roadstate.models.networks.speednet import network
from roadstate.models.networks.speednet.distribution import put_in_order
from roadstate.models.networks.speednet.network import LEVELS, Local, Operations, Weights
from roadstate.records import Array

CLOCK_SLOT_S = 900
CELLS_AT_ONCE = 2700
"""The network's activations for so many cells stay in the processor's cache."""
TARGETS_AT_ONCE = 24_000
"""And so do the features of so many cells × horizons."""
_NUMPY = Operations()


@dataclass(frozen=True)
class Group:
    """Sites that a fitted model mixes, as its training span showed them."""

    sites: Array
    """[S]: their numbers in the model."""
    survey: Survey
    usual: KeptDay


@dataclass(frozen=True, kw_only=True)
class Roads:
    """What a fit knows of the user's roads."""

    sites: tuple[str, ...]
    groups: tuple[Group, ...]
    days: float
    """The length of the training span."""
    covariates: tuple[Covariate, ...]


@dataclass(frozen=True)
class Piece:
    """The network's inputs for some rows of one day, at one group of sites."""

    now: np.ndarray
    columns: np.ndarray
    """[S] in the table, -1 for a site that it lacks."""
    survey: Survey
    window: Window
    local: Local

    def quantiles(self, weights: Weights) -> np.ndarray:
        """[LEVELS, H, n, S] in mph, rising."""
        cells, targets = self.window.cells, self.window.targets
        adjacency = network.mixing(_NUMPY, weights, self.survey.ties, self.survey.neighbours, self.local.sites)
        changes = np.empty((len(LEVELS), *targets.shape[1:]), np.float32)
        size = max(CELLS_AT_ONCE // len(self.columns), 1)
        for start in range(0, len(self.now), size):
            steps = slice(start, start + size)
            state = network.encode(_NUMPY, weights, cells[:, steps], adjacency, self.local.during(steps))
            decoded = network.decode(_NUMPY, weights, state, targets[:, :, steps].reshape(*targets.shape[:2], -1))
            changes[:, :, steps] = decoded.reshape(*decoded.shape[:2], -1, len(self.columns))
        changes *= self.window.scale
        changes += self.window.last
        return put_in_order(changes)


def local_inputs(roads: Roads, group: Group, data: TimeTable, record: Record, now: np.ndarray) -> Local:
    """For rows of one day. The record's columns are the group's sites."""
    times = record.clock(now, int(now[0]))
    covariates = gather_covariates(roads.covariates, data, record, now, group.sites) if roads.covariates else None
    return Local(group.sites, times % DAY_S // CLOCK_SLOT_S, record.weekday(times), covariates)


def _pieces(stretch: Stretch, columns: np.ndarray, surveyed: Survey, local: Local) -> Iterator[Piece]:
    size = max(TARGETS_AT_ONCE // (len(columns) * len(stretch.ahead)), 1)
    for start in range(0, len(stretch.now), size):
        steps = slice(start, start + size)
        yield Piece(stretch.now[steps], columns, surveyed, window(stretch, surveyed, steps), local.during(steps))


def _best_survey(roads: Roads, group: Group, record: Record, now: int) -> Survey:
    """A fit on a short record gives way to a file with a longer past."""
    if roads.days >= surveys.DAYS:
        return group.survey
    fresh = survey(sample_days(record, record.midnight(now)))
    return fresh if fresh.days.sum() > group.survey.days.sum() else group.survey


def known_pieces(roads: Roads, data: TimeTable, record: Record, rows: np.ndarray, ahead: np.ndarray) -> Iterator[Piece]:
    """For the sites that a model was fitted on, at rising `rows` and horizons `ahead` [H] in rows."""
    column_of = {site.id: column for column, site in enumerate(data.sites)}
    for group in roads.groups:
        columns = np.array([column_of.get(roads.sites[number], -1) for number in group.sites])
        if (columns < 0).all():
            continue
        part = record.of(columns)
        for day in record.by_day(rows):
            surveyed = _best_survey(roads, group, part, int(day[0]))
            stretch = Stretch(part, day, ahead[:, None], group.usual)
            yield from _pieces(stretch, columns, surveyed, local_inputs(roads, group, data, part, day))


def new_pieces(
    columns: np.ndarray, data: TimeTable, record: Record, rows: np.ndarray, ahead: np.ndarray
) -> Iterator[Piece]:
    """For sites of which only the table's own past is known."""
    for day in record.by_day(rows) if len(columns) else ():
        sample = sample_days(record.of(columns), record.midnight(int(day[0])))
        # Were they grouped with the rest, sites that first report later would change today's forecasts.
        has_past = ~np.isnan(np.fmax.reduce(sample, axis=(0, 1)))
        for group in group_sites(data.sites, columns[has_past]) + group_sites(data.sites, columns[~has_past]):
            surveyed = survey(sample.take(np.searchsorted(columns, group), axis=2))
            yield from _pieces(Stretch(record.of(group), day, ahead[:, None]), group, surveyed, Local())
