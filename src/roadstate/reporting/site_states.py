"""What the page says of one site at one time, from the latest answers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roadstate.evaluation.predictions import Predictions
from roadstate.reporting.looks import DOUBTS, LOOKS, class_looks
from roadstate.reporting.views.timed import TimeViews
from roadstate.reporting.words import duration, percent
from roadstate.tasks.status import SHORT_HISTORY, STALE, STATUSES, UNANSWERED
from roadstate.tasks.timed import TimeTask
from roadstate.training.calibration import onset_risk

REMEMBERED_S = 86_400
"""How far back the last measured state is sought, for a site that has no fresh one."""


@dataclass(frozen=True, kw_only=True)
class State:
    """One site at one horizon."""

    mark: str
    text: str
    detail: str = ""
    code: int = -1
    is_guess: bool = False
    warned: bool = False


def _joined(*parts: str) -> str:
    return "; ".join(filter(None, parts))


@dataclass(frozen=True)
class SiteStates:
    """A site is its position in the data, and a column that of a horizon in the task's."""

    answers: Predictions
    task: TimeTask
    views: TimeViews
    warned: np.ndarray
    """[S, H]"""

    @cached_property
    def _remembered(self) -> tuple[np.ndarray, np.ndarray]:
        return self.task.measured(self.answers.data, self.answers.index, REMEMBERED_S // self.task.step_s + 1)

    @cached_property
    def _values(self) -> np.ndarray:
        return self.task.last_value(self.answers.data, self.answers.index)

    @cached_property
    def _looks(self) -> list[tuple[str, str]]:
        return class_looks(self.task.classes)

    def _age(self, step: int) -> str:
        """Empty for the last step."""
        data = self.answers.data
        return f"{duration(steps * data.step_s)} earlier" if (steps := data.grid.steps - 1 - step) else ""

    def _measured(self, code: int, cell: int) -> tuple[str, str, str]:
        """The mark, the words and the age of a measurement."""
        data = self.answers.data
        name = self.views.measured_class(data, cell, self.task.classes[code])
        return *LOOKS.get(name, self._looks[code]), self._age(cell // data.grid.sites)

    def _last_measured(self, site: int) -> str:
        code, cell = (int(part[site]) for part in self._remembered)
        if code < 0:
            return ""
        _, text, age = self._measured(code, cell)
        return f"last measured {age}: {text.lower()}"

    def _reading(self, site: int) -> str:
        value = self._values[site]
        return "" if np.isnan(value) else self.views.amount(self.task.quantity(self.answers.data), value)

    def _unanswered(self, site: int) -> State:
        status = STATUSES[self.answers.status[site]]
        if self.answers.status[site] != STALE:
            return State(mark="suspect", text=status.replace("_", " ").capitalize(), detail=DOUBTS.get(status, ""))
        read = np.flatnonzero(self.answers.data.present[:, site])
        silence = f"last reading {self._age(int(read[-1]))}" if len(read) else "no recent reading"
        return State(mark="stale", text="Stale", detail=self._last_measured(site) or silence)

    def _guess(self, site: int, column: int, kind: str, remark: str) -> State:
        """A rule's probabilities are no risks of this site at this time, so they are not shown."""
        answers = self.answers
        remark = _joined(remark, "short history" * bool(answers.status[site] == SHORT_HISTORY))
        if (code := int(answers.guesses[site, column])) < 0:
            return State(mark="unknown", text="No class", detail=remark)
        risk = (
            ""
            if answers.model.predictor.rule
            else f", risk {percent(float(onset_risk(answers.probabilities[site, column])))}"
        )
        mark, text = self._looks[code]
        warned = bool(self.warned[site, column])
        return State(mark=mark, text=text, detail=_joined(kind + risk, remark), code=code, is_guess=True, warned=warned)

    def now(self, site: int) -> State:
        """The measurement where there is a fresh one, else the model's estimate beside the last that there was."""
        if self.answers.status[site] in UNANSWERED:
            return self._unanswered(site)
        code, cell = (int(part[site]) for part in self.answers.measured())
        reading = self._reading(site)
        if code >= 0:
            mark, text, age = self._measured(code, cell)
            detail = ": ".join(filter(None, (f"measured {age}".strip(), reading)))
            return State(mark=mark, text=text, detail=detail, code=code)
        remark = _joined(self._last_measured(site), reading)
        if 0 in self.task.horizons_min:
            return self._guess(site, self.task.horizons_min.index(0), "estimated", remark)
        return State(mark="unknown", text="No class", detail=remark)

    def ahead(self, site: int, column: int) -> State:
        """The forecast, with its value and interval where the model gives one."""
        answers = self.answers
        if answers.status[site] in UNANSWERED:
            return self._unanswered(site)
        value = ""
        if answers.quantiles is not None and not np.isnan(quantiles := answers.quantiles[site, column]).any():
            value = self.views.amount(self.task.quantity(answers.data), *quantiles[[1, 0, 2]])
        return self._guess(site, column, "forecast", value)
