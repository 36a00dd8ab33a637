"""Champion against challenger, on samples that neither was fitted on. N samples, H horizons, K classes, G groups."""

from dataclasses import dataclass

import numpy as np

from roadstate.data.types import Data, SeriesSet
from roadstate.errors import RoadstateError
from roadstate.evaluation.scoring import unseen_samples
from roadstate.models.model import Model
from roadstate.tasks.base import Samples
from roadstate.tasks.scores import confusion, measures

CONFIDENCE = 0.95
RESAMPLES = 1000
BLOCKS = 20
"""Readings close in time are alike, so a time table is resampled by whole blocks of time."""
CASE_GROUPS = 200
FEWEST = 10


@dataclass(frozen=True, kw_only=True)
class Contest:
    """Scores are macro-F1, as a mean over the horizons that the champion answers for."""

    samples: int = 0
    champion: float | None = None
    challenger: float | None = None
    ahead_share: float | None = None
    """The share of paired resamples in which the challenger scores higher."""
    won: bool
    reason: str


def check_rivals(champion: Model, data: Data) -> None:
    """Refuse data that is for another job than the champion's, since a win on it would say nothing."""
    champion.check(data)
    if isinstance(data, SeriesSet):
        champion.inputs(data)
        related, what = not set(champion.task.classes).isdisjoint(data.labels or ()), "class"
    else:
        one_site = len(champion.task.sites) == len(data.sites) == 1
        related, what = one_site or any(site.id in champion.task.sites for site in data.sites), "site"
    if not related:
        raise RoadstateError(f"{data.about.name} shares no {what} with the champion. Give it a `name` of its own.")


def fresh_samples(champion: Model, challenger: Model, data: Data) -> Samples:
    """The challenger's held-out samples, less any that the champion has seen or that are older than those."""
    samples, seen = unseen_samples(challenger, data)[0], champion.training.seen
    if isinstance(data, SeriesSet):
        return samples[~seen.covers(champion.task, data, samples.index)]
    start = max(span[1] for span in (seen.span, challenger.training.seen.span) if span is not None)
    return samples[data.times[samples.index // len(data.sites)] >= start]


def _horizons(model: Model) -> dict[int | None, int]:
    """The column of each horizon that it answers for."""
    minutes: tuple[int | None, ...] = model.task.horizons_min or (None,)
    return {minutes[column]: column for column in np.flatnonzero(model.answers).tolist()}


def _groups(data: Data, samples: Samples) -> np.ndarray:
    """[N] from 0, with none empty."""
    if isinstance(data, SeriesSet):
        return np.arange(len(samples)) % CASE_GROUPS
    step = samples.index // len(data.sites)
    return np.unique((step - step.min()) * BLOCKS // (np.ptp(step) + 1), return_inverse=True)[1]


def _counts(
    model: Model, data: Data, index: np.ndarray, truth: dict, classes: list[str], groups: np.ndarray
) -> np.ndarray:
    """[G, H, K, K], with the model's own classes renumbered as `classes`."""
    own = model.calibration.decide(model.probabilities(data, index))
    predicted, columns = np.array([classes.index(name) for name in model.task.classes])[own], _horizons(model)
    members = [groups == group for group in range(groups.max() + 1)]
    return np.array(
        [
            [
                confusion(labels[rows], predicted[rows, columns[minutes]], len(classes))
                for minutes, labels in truth.items()
            ]
            for rows in members
        ]
    )


def _score(counts: np.ndarray) -> np.ndarray:
    return measures(counts)["macro_f1"].mean(axis=-1)


def hold_contest(champion: Model, challenger: Model, data: Data) -> Contest:
    """The challenger wins only if it scores higher, and does so in CONFIDENCE of the paired resamples."""
    columns = _horizons(challenger)
    if lacking := [minutes for minutes in _horizons(champion) if minutes not in columns]:
        return Contest(won=False, reason=f"The challenger has no answer at {lacking[0]} min, and the champion has.")
    samples = fresh_samples(champion, challenger, data)
    if len(samples) < FEWEST:
        reason = f"Only {len(samples)} recent samples are new to both models. Retrain on newer data."
        return Contest(samples=len(samples), won=False, reason=reason)
    truth = {minutes: samples.labels[:, columns[minutes]] for minutes in _horizons(champion)}
    classes, groups = list(dict.fromkeys(challenger.task.classes + champion.task.classes)), _groups(data, samples)
    old, new = (_counts(model, data, samples.index, truth, classes, groups) for model in (champion, challenger))
    draws = np.random.default_rng(0).multinomial(len(old), np.full(len(old), 1 / len(old)), RESAMPLES)
    ahead = float((_score(np.tensordot(draws, new, 1)) > _score(np.tensordot(draws, old, 1))).mean())
    before, after = float(_score(old.sum(axis=0))), float(_score(new.sum(axis=0)))
    won = after > before and ahead >= CONFIDENCE
    verdict = "wins" if won else "is ahead, but within chance" if after > before else "is no better"
    reason = (
        f"The challenger {verdict}: macro-F1 {after:.4f} against {before:.4f} on {len(samples):,} samples that "
        f"neither was fitted on, and ahead in {ahead:.0%} of resamples, where it needs {CONFIDENCE:.0%}."
    )
    return Contest(samples=len(samples), champion=before, challenger=after, ahead_share=ahead, won=won, reason=reason)
