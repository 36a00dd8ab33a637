"""Champion against challenger, on samples that neither was fitted on. N samples, H horizons, K classes, G groups."""

from dataclasses import dataclass

import numpy as np

from roadstate.data.types import Data
from roadstate.evaluation.scoring import unseen_samples
from roadstate.evaluation.statistics import FEWEST_BLOCKS, estimate_counts, fewer_blocks
from roadstate.models.model import Model
from roadstate.tasks.samples import Groups, Samples
from roadstate.tasks.scores import confusion

CONFIDENCE = 0.95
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
    champion.task.check_related(data)


def fresh_samples(champion: Model, challenger: Model, data: Data) -> Samples:
    """The challenger's held-out samples, less any that the champion has seen or that are older than those."""
    samples = unseen_samples(challenger, data)[0]
    for model in (champion, challenger):
        samples = samples[model.task.is_newer(model.training.seen, data, samples.index)]
    return samples


def _horizons(model: Model) -> dict[int | None, int]:
    """The column of each horizon that it answers for."""
    return {model.task.horizons[column]: column for column in np.flatnonzero(model.answers).tolist()}


def _counts(model: Model, data: Data, index: np.ndarray, truth: dict, classes: list[str], blocks: Groups) -> np.ndarray:
    """[G, H, K, K], with the model's own classes renumbered as `classes`."""
    own = model.calibration.decide(model.probabilities(data, index))
    predicted, columns = np.array([classes.index(name) for name in model.task.classes])[own], _horizons(model)
    members = [blocks.numbers == block for block in range(blocks.count)]
    return np.array(
        [
            [
                confusion(labels[rows], predicted[rows, columns[minutes]], len(classes))
                for minutes, labels in truth.items()
            ]
            for rows in members
        ]
    )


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
    classes = list(dict.fromkeys(challenger.task.classes + champion.task.classes))
    blocks = fewer_blocks(challenger.task.blocks(data, samples.index, FEWEST_BLOCKS))
    old = estimate_counts(_counts(champion, data, samples.index, truth, classes, blocks), "macro_f1")
    new = estimate_counts(_counts(challenger, data, samples.index, truth, classes, blocks), "macro_f1")
    ahead = float(((new - old).resampled > 0).mean())
    before, after = old.mean, new.mean
    if blocks.count < FEWEST_BLOCKS:
        reason = "The recent span that is new to both models is too short to tell them apart. Retrain on newer data."
        return Contest(samples=len(samples), champion=before, challenger=after, won=False, reason=reason)
    won = after > before and ahead >= CONFIDENCE
    verdict = "wins" if won else "is ahead, but within chance" if after > before else "is no better"
    reason = (
        f"The challenger {verdict}: macro-F1 {after:.4f} against {before:.4f} on {len(samples):,} samples that "
        f"neither was fitted on, and ahead in {ahead:.0%} of resamples, where it needs {CONFIDENCE:.0%}."
    )
    return Contest(samples=len(samples), champion=before, challenger=after, ahead_share=ahead, won=won, reason=reason)
