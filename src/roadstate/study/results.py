"""The runs of a whole study, found by data set, model and variant."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from roadstate.data.sources import SOURCES
from roadstate.evaluation.statistics import Estimate, estimate_measures
from roadstate.evaluation.summary import HorizonSummary, Summary
from roadstate.study.feature_map import FeatureMap


class Group(NamedTuple):
    """The runs that differ only in their seed."""

    dataset: str
    model: str
    variant: str = ""


def is_real(dataset: str) -> bool:
    """Simulated data decides no claim, and gives no headline."""
    return not (dataset in SOURCES and SOURCES[dataset].about.simulated)


class Results:
    """Failed runs are kept apart, and enter no mean."""

    def __init__(self, runs: Iterable[Summary], features: dict[Group, FeatureMap] | None = None) -> None:
        self.runs, self.features = list(runs), features or {}
        self.failed = [run for run in self.runs if run.error]
        self.finished: dict[Group, list[Summary]] = {}
        for run in self.runs:
            seeds = self.finished.setdefault(Group(run.dataset, run.model, run.variant), [])
            seeds += [] if run.error else [run]
        self._estimates: dict[tuple[Group, int | None], dict[str, Estimate]] = {}

    def first(self, group: Group) -> Summary | None:
        """The finished run with the lowest seed."""
        return next(iter(self.finished.get(group, ())), None)

    def horizons(self, dataset: str) -> list[int | None]:
        """Those at which any model was scored."""
        found = {part.minutes for run in self.runs if run.dataset == dataset for part in run.horizons}
        return sorted(found, key=lambda minutes: minutes or 0)

    def parts(self, group: Group, minutes: int | None) -> list[HorizonSummary]:
        """Each finished seed's results at one horizon."""
        return [part for run in self.finished.get(group, ()) for part in run.horizons if part.minutes == minutes]

    def estimate(self, group: Group, minutes: int | None, measure: str = "macro_f1") -> Estimate | None:
        """The mean over seeds, with its resamples; None without a result."""
        if (group, minutes) not in self._estimates:
            parts = self.parts(group, minutes)
            self._estimates[group, minutes] = estimate_measures(parts) if parts else {}
        return self._estimates[group, minutes].get(measure)

    def difference(self, group: Group, other: Group, minutes: int | None) -> Estimate | None:
        """In macro-F1, paired: `group` less `other`."""
        ours, theirs = self.estimate(group, minutes), self.estimate(other, minutes)
        return ours - theirs if ours and theirs else None

    def changed(self, base: Group, setting: str) -> dict[Group, Any]:
        """The groups on the same data whose settings differ from `base` in this one alone, with its value."""
        own, found = self.first(base), {}
        for group in self.finished:
            other = self.first(group)
            if not (own and other and group.dataset == base.dataset and other.settings.keys() == own.settings.keys()):
                continue
            if [key for key, value in own.settings.items() if other.settings[key] != value] == [setting]:
                found[group] = other.settings[setting]
        return found
