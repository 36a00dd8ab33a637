"""Fit speednet on a user's roads, starting from the pretrained weights."""

from dataclasses import dataclass, replace

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.speednet import survey as surveys
from roadstate.features.speednet.covariates import covariate_features, fit_covariates
from roadstate.features.speednet.groups import group_sites
from roadstate.features.speednet.record import DAY_S, Record
from roadstate.features.speednet.survey import NEIGHBOURS, sample_days, survey
from roadstate.features.speednet.usual_day import KeptDay
from roadstate.models.networks.speednet.descent import train
from roadstate.models.networks.speednet.forecasting import CLOCK_SLOT_S, Group, Roads
from roadstate.models.networks.speednet.judging import Validation, blend
from roadstate.models.networks.speednet.own_roads import OwnRoads
from roadstate.models.networks.speednet.predictor import Speednet, Tuned, check_horizons, shipped
from roadstate.models.networks.speednet.settings import SpeednetSettings
from roadstate.models.predictor import Fit, Job
from roadstate.tasks.samples import Samples
from roadstate.tasks.timed import TimeTask

SURVEYED_DAYS = 84
AVERAGE_DECAY = 0.998
FULL_RATE_SAMPLES = 5_000_000
LEAST_RATE = 0.25
"""With fewer samples than FULL_RATE_SAMPLES the learning rate falls, down to this share of it."""
SHORTEST_S = 12 * 3600
"""Of readings in the training span."""


@dataclass(frozen=True)
class _Span:
    """The steps of some samples, and the record up to their last label."""

    record: Record
    rows: np.ndarray

    @classmethod
    def of(cls, data: TimeTable, record: Record, samples: Samples, ahead: np.ndarray) -> "_Span":
        """With the steps just before, since a site with no reading at t is still forecast."""
        read = np.flatnonzero(np.bincount(data.grid.step_of(samples.index)))
        rows = np.unique(read - np.arange(ahead.min() + 1)[:, None])
        return cls(record.until(read[-1] + ahead.min() + 1), rows[rows >= read[0]])


def _roads(data: TimeTable, span: _Span, settings: SpeednetSettings) -> Roads:
    stop = len(span.record.speeds)
    groups = []
    for sites in group_sites(data.sites, np.arange(len(data.sites))):
        record = span.record.of(sites)
        groups.append(Group(sites, survey(sample_days(record, stop, SURVEYED_DAYS)), KeptDay.at_end(record, stop)))
    return Roads(
        sites=tuple(site.id for site in data.sites),
        groups=tuple(groups),
        days=(stop - span.rows[0]) * data.step_s / DAY_S,
        covariates=fit_covariates(data, span.record) if settings.covariates else (),
    )


def _local_weights(start: dict[str, np.ndarray], roads: Roads, settings: SpeednetSettings) -> dict[str, np.ndarray]:
    """What the data supports beyond the pretrained network. All start at 0, where they change nothing."""
    width = len(start["cell_in"])
    shapes: dict[str, tuple[int, ...]] = {}
    if roads.covariates:
        shapes["local_covariates"] = (width, covariate_features(len(roads.covariates)))
    if settings.context:
        shapes["local_sites"] = (width, len(roads.sites))
        shapes["local_slots"] = (width, DAY_S // CLOCK_SLOT_S)
        shapes["local_weekdays"] = (width, 7)
    if settings.context and roads.days >= surveys.DAYS:
        shapes["local_edges"] = (len(start["tie_out"]), len(roads.sites), NEIGHBOURS)
    return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}


def tune(job: Job) -> Fit:
    """Train on the training span, then keep as much of the change as the validation span supports."""
    data, task, split, settings = job.prepared.data, job.prepared.task, job.prepared.split, job.settings
    assert isinstance(task, TimeTask)
    check_horizons(task.horizons_min)
    ahead = np.array(task.horizon_steps)
    record = Record.from_table(data, settings.holidays)
    span = _Span.of(data, record, split.train, ahead)
    read_s = len(span.rows) * data.step_s
    if read_s < SHORTEST_S:
        raise RoadstateError(
            f"{data.about.name} is too short to fit on: its training span has {read_s / 3600:.1f} hours "
            "of readings, and 12 are needed. The model `pretrained` needs no fit: `roadstate predict pretrained`."
        )
    roads = _roads(data, span, settings)
    rows = span.rows[-max((settings.max_samples or data.grid.size) // len(data.sites), 1) :]
    sampler = OwnRoads(roads=roads, data=data, record=span.record, rows=rows, ahead=ahead, settings=settings)
    validation = None
    if len(split.validation):
        held = _Span.of(data, record, split.validation, ahead)
        validation = Validation.of(roads, data, held.record, held.rows, ahead)

    start = shipped().weights
    weights = start | _local_weights(start, roads, settings)
    gentleness = np.clip((sampler.samples / FULL_RATE_SAMPLES) ** 0.5, LEAST_RATE, 1)
    gentler = settings.model_copy(update={"lr": settings.lr * float(gentleness)})
    validate = validation.scores if validation else None
    weights, curve = train(weights, gentler, sampler.epoch, job.seed, validate, job.checkpoint, AVERAGE_DECAY)

    first = job.first.tuned if isinstance(job.first, Speednet) else None
    share = first.share if first else 1.0
    if validation:
        share = validation.best_share(start, weights, read_s / DAY_S)
    weights = blend(start, weights, share) if share else start
    widths = first.widths if first else np.ones(len(ahead), np.float32)
    if validation and settings.calibrate:
        widths = validation.widths(weights)
    roads = roads if share else replace(roads, covariates=())
    tuned = Tuned(roads=roads, weights=weights, share=share, widths=widths)
    return Fit(Speednet(settings, start, tuned), min(sampler.samples, len(split.train)), curve)
