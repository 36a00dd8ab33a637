"""speednet as a predictor: the pretrained weights, and what a fit has added to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.speednet.covariates import check_covariates, has_speeds_alone
from roadstate.features.speednet.record import Record
from roadstate.features.speednet.stretch import look_back
from roadstate.models.networks.speednet.distribution import LOWER, UPPER, class_logits, hold_below, widen
from roadstate.models.networks.speednet.forecasting import Piece, Roads, known_pieces, new_pieces
from roadstate.models.networks.speednet.network import MEDIAN, multiply_adds
from roadstate.models.networks.speednet.settings import SpeednetSettings
from roadstate.models.predictor import Fit, Forecast, Job, Predictor
from roadstate.records import Array, Files, load_record, read_record, record_files
from roadstate.tasks.base import Task
from roadstate.tasks.congestion.task import CongestionTask
from roadstate.training.calibration import Calibration

SHIPPED = Path(__file__).with_name("shipped")
FARTHEST_MIN = 24 * 60
CRAWL_SHARE = 0.2
"""After an hour under this share of the free-flow speed, the next hour is `high`, whatever a fit has learned."""
INSIDE_HIGH = 0.95
CLASS_WEIGHTS = (1, 1.7, 3)
"""The decision rule for `low`, `moderate` and `high`. Macro-F1 is flat around it, so fitting it only adds noise."""


@dataclass(frozen=True)
class Learned:
    """A record that pretraining read."""

    sites: tuple[str, ...]
    span: Array
    """[2] datetime64: its first time and its last."""


@dataclass(frozen=True, kw_only=True)
class Shipped:
    """What pretraining leaves in the package."""

    weights: dict[str, Array]
    horizons_min: tuple[int, ...]
    calibration: Calibration
    """At those horizons."""
    samples: int
    records: tuple[Learned, ...]


def shipped() -> Shipped:
    """Read from the package."""
    return load_record(Shipped, SHIPPED / "pretrained")


def check_horizons(horizons_min: Sequence[int]) -> None:
    """Refuse a horizon at which the usual day would have to read the future."""
    if max(horizons_min) > FARTHEST_MIN:
        raise RoadstateError(
            f"speednet forecasts up to a day ahead, and {max(horizons_min)} min is further. "
            f"Give horizons_min of at most {FARTHEST_MIN}, or fit with --model usual."
        )


@dataclass(frozen=True, kw_only=True)
class Tuned:
    """What a fit adds."""

    roads: Roads
    weights: dict[str, Array]
    share: float
    """How far validation let the weights move from the pretrained ones, from 0 to 1."""
    widths: Array
    """[H]: the factor on each quantile's distance from the median."""


def _put(answers: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    """answers[rows] = values.T, which is several times faster once each row is contiguous."""
    answers.reshape(len(answers), -1)[rows] = values.swapaxes(0, 1).reshape(len(values) * values.shape[1], -1).T.copy()


@dataclass(frozen=True)
class _Stored:
    pretrained: dict[str, Array]
    tuned: Tuned | None


@dataclass(frozen=True)
class Speednet(Predictor):
    """A site that the fit never saw is answered by the pretrained weights, which a model folder keeps for it."""

    Settings: ClassVar = SpeednetSettings
    defaults: ClassVar = {"congestion": {}}
    learns_classes: ClassVar = False

    settings: SpeednetSettings
    pretrained: dict[str, np.ndarray]
    tuned: Tuned | None = None

    @classmethod
    def fit(cls, job: Job) -> Fit:
        from roadstate.models.networks.speednet.tuning import tune

        return tune(job)

    def _quantiles(self, data: TimeTable, rows: np.ndarray, ahead: np.ndarray) -> Iterator[tuple[Piece, np.ndarray]]:
        record = Record.from_table(data, self.settings.holidays)
        known: set[str] = set()
        if self.tuned and not has_speeds_alone(self.tuned.roads.covariates, data):
            known = set(self.tuned.roads.sites)
            check_covariates(self.tuned.roads.covariates, data)
            for piece in known_pieces(self.tuned.roads, data, record, rows, ahead):
                yield piece, widen(piece.quantiles(self.tuned.weights), self.tuned.widths)
        new = np.flatnonzero([site.id not in known for site in data.sites])
        for piece in new_pieces(new, data, record, rows, ahead):
            yield piece, piece.quantiles(self.pretrained)

    def notes(self, data: TimeTable) -> list[str]:
        if not (self.tuned and has_speeds_alone(self.tuned.roads.covariates, data)):
            return []
        lacking = " and ".join(sorted({one.channel for one in self.tuned.roads.covariates}))
        return [
            f"The model was fitted with {lacking}, which {data.about.name} lacks, so its pretrained weights answer."
        ]

    def predict(self, task: Task, data: TimeTable, index: np.ndarray) -> Forecast:
        assert isinstance(task, CongestionTask)
        ahead = np.array(task.horizon_steps)
        cells, asked = np.unique(index, return_inverse=True)
        step, site = data.grid.locate(cells)
        rows = step[np.diff(step, prepend=-1) > 0]
        # The answer that each cell of those rows goes to. A site that the table lacks, -1, finds the spare column.
        places = np.full((len(rows), data.grid.sites + 1), -1, np.int32)
        places[np.searchsorted(rows, step), site] = np.arange(len(cells))
        bounds = task.bounds(data, cells).astype(np.float32)
        crawl_mph = CRAWL_SHARE * task.free_flow(data, cells)
        next_hour = np.flatnonzero(np.array(task.horizons_min) <= 60)[:, None]
        logits = np.empty((len(cells), len(ahead), len(task.classes)), np.float32)
        speeds = np.empty((len(cells), len(ahead), 3), np.float32)
        for piece, quantiles in self._quantiles(data, rows, ahead):
            place = places[np.searchsorted(rows, piece.now)][:, piece.columns].ravel()
            wanted = np.flatnonzero(place >= 0)
            quantiles = quantiles.reshape(*quantiles.shape[:2], -1).take(wanted, axis=2)
            answers = place[wanted]
            crawling = np.flatnonzero(piece.window.hour_top.take(wanted) <= crawl_mph[answers])
            held = hold_below(quantiles[:, next_hour, crawling], INSIDE_HIGH * bounds[answers[crawling], 0])
            quantiles[:, next_hour, crawling] = held
            _put(logits, answers, class_logits(quantiles, bounds.take(answers, axis=0).T.copy()))
            _put(speeds, answers, np.maximum(quantiles[[LOWER, MEDIAN, UPPER]], 0))
        return Forecast(logits.take(asked, axis=0), speeds.take(asked, axis=0))

    def look_back(self, task: Task) -> int:
        assert isinstance(task, CongestionTask)
        return max(look_back(task.step_s), task.own_look_back)

    def fit_calibration(self, logits: np.ndarray, labels: np.ndarray, counts: np.ndarray | None) -> Calibration:
        """The probabilities stay those of the speed's distribution, and one decision rule suits every road."""
        return Calibration.weighing(logits.shape[1], CLASS_WEIGHTS)

    def files(self) -> Files:
        return record_files(_Stored(self.pretrained, self.tuned), "speednet")

    @classmethod
    def from_files(cls, files: Files, settings: Any) -> Self:
        stored = read_record(_Stored, files, "speednet")
        return cls(settings, stored.pretrained, stored.tuned)

    def cost(self, task: Task, data: TimeTable, index: np.ndarray) -> tuple[int, int]:
        weights = self.tuned.weights if self.tuned else self.pretrained
        sites = len(self.tuned.roads.groups[0].sites) if self.tuned else data.grid.sites
        return sum(weight.size for weight in weights.values()), multiply_adds(weights, sites, len(task.horizons))
