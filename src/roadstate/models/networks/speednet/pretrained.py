"""`pretrained`: speednet as it ships, which knows no site and takes its step from the data."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from roadstate.data.types import About
from roadstate.errors import RoadstateError, unknown
from roadstate.models.model import Model, Training
from roadstate.models.networks.speednet.predictor import Speednet, check_horizons, shipped
from roadstate.models.networks.speednet.settings import SpeednetSettings
from roadstate.models.registry import PRETRAINED
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.congestion.task import CongestionTask
from roadstate.tasks.samples import Seen
from roadstate.training.calibration import Calibration

USUAL_STEP_S = 300
STEPS_S = (60, 3600)
KEYS = ("holidays", "horizons_min")


@dataclass(frozen=True, kw_only=True)
class Pretrained(Model):
    """Until it meets data, its step is five minutes."""

    asked: TaskSettings

    @property
    def name(self) -> str:
        return PRETRAINED

    def was_seen(self, data: Any, index: np.ndarray) -> np.ndarray:
        """By the sites and the span of each record that pretraining read."""
        step, site = data.grid.locate(index)
        reach = np.timedelta64(max(self.task.horizons_min), "m")
        seen = np.zeros(len(index), bool)
        for record in shipped().records:
            during = (data.times + reach >= record.span[0]) & (data.times <= record.span[1])
            seen |= during[step] & np.isin([one.id for one in data.sites], record.sites)[site]
        return seen

    def for_data(self, data: Any) -> Model:
        if data.task != self.task.reads:
            return self
        if not STEPS_S[0] <= data.step_s <= STEPS_S[1]:
            raise RoadstateError(
                f"The model `pretrained` takes a reading every 1 to 60 min, but {data.about.name} has one every "
                f"{data.step_s / 60:g} min. Give another step with --step-min, or fit a model on it."
            )
        task = CongestionTask.for_any_road(data.step_s, self.asked.horizons_min)
        is_same = (task.steps_per_day, task.horizons) == (self.task.steps_per_day, self.task.horizons)
        return self if is_same else replace(self, task=task, training=_training(task))


def _training(task: CongestionTask) -> Training:
    """The decision rule and the alarm levels are those of the nearest horizon that pretraining set them for."""
    stored = shipped()
    nearest = np.abs(np.log(np.divide.outer(task.horizons_min, stored.horizons_min))).argmin(axis=1)
    parts = {field.name: getattr(stored.calibration, field.name)[nearest] for field in fields(Calibration)}
    return Training(
        name="speednet",
        seed=0,
        about=About(name=PRETRAINED),
        samples=stored.samples,
        calibration=Calibration(**parts),
        seen=Seen(span=np.zeros(2, "datetime64[s]")),
    )


def pretrained_model(changes: Mapping[str, Any] | None = None) -> Pretrained:
    """With any of KEYS changed."""
    changes = dict(changes or {})
    if strangers := [key for key in changes if key not in KEYS]:
        raise unknown("setting", strangers[0], KEYS)
    asked = TaskSettings.parse({"horizons_min": changes.pop("horizons_min", None)})
    task = CongestionTask.for_any_road(USUAL_STEP_S, asked.horizons_min)
    check_horizons(task.horizons_min)
    predictor = Speednet(SpeednetSettings.parse(changes), shipped().weights)
    return Pretrained(task=task, predictor=predictor, training=_training(task), asked=asked)
