"""The papers' claims, each judged by the `-paper` models on real data and by nothing else."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from roadstate.evaluation.statistics import Estimate, estimate_mean
from roadstate.study import published
from roadstate.study.feature_map import FUSED
from roadstate.study.results import Group, Results, is_real

MTP, MMTRANSFORMER = "mtp-paper", "mmtransformer-paper"
HELD = "held"
PARTLY_HELD = "partly held"
NOT_HELD = "not held"
NOT_TESTABLE = "not testable here"
NOT_RUN = "This run has no result for it on real data."
NO_FRAMES = "This run has no result for it on real data with camera frames."
Rule = Literal["always ahead", "never behind", "a peak"]
"""A peak is never behind, and ahead at least once."""


class Comparison(NamedTuple):
    """The paper's model less a rival."""

    dataset: str
    minutes: int | None
    rival: str
    difference: Estimate


@dataclass(frozen=True)
class Finding:
    """A claim, and what became of it."""

    paper: str
    claim: str
    outcome: str
    evidence: str


def _evidence(comparisons: list[Comparison]) -> str:
    counts = Counter(comparison.difference.verdict for comparison in comparisons)
    worst = min(comparisons, key=lambda one: (one.difference.verdict != "behind", one.difference.mean))
    datasets = ", ".join(dict.fromkeys(comparison.dataset for comparison in comparisons))
    where = worst.dataset + ("" if worst.minutes is None else f" at {worst.minutes} min")
    tally = f"{counts['ahead']} ahead, {counts['tie']} tied, {counts['behind']} behind on {datasets}."
    if len(comparisons) == 1:
        return f"{tally} Difference: {worst.difference.mean:+z.3f}."
    return f"{tally} Worst: {worst.difference.mean:+z.3f} against {worst.rival} on {where}."


def judge(comparisons: list[Comparison], rule: Rule, missing: str = "", absent: str = NOT_RUN) -> tuple[str, str]:
    """An outcome and its evidence. With something `missing`, a claim can fail but not hold, even partly."""
    if not comparisons:
        return NOT_TESTABLE, absent
    verdicts = {comparison.difference.verdict for comparison in comparisons}
    evidence = f"{_evidence(comparisons)} {missing}".strip()
    if "behind" in verdicts or (rule != "never behind" and "ahead" not in verdicts):
        return NOT_HELD, evidence
    if missing:
        return NOT_TESTABLE, evidence
    return (PARTLY_HELD if rule == "always ahead" and "tie" in verdicts else HELD), evidence


def real_groups(results: Results, model: str, *, frames: bool = False) -> list[Group]:
    """A model's own finished runs on real data; with `frames`, only where it saw any."""
    groups = [group for group in results.finished if group[1:] == (model, "") and is_real(group.dataset)]
    return [group for group in groups if (run := results.first(group)) and (run.frames or not frames)]


def _compare(results: Results, base: Group, rivals: Iterable[Group]) -> list[Comparison]:
    return [
        Comparison(base.dataset, minutes, rival.variant or rival.model, difference)
        for rival in rivals
        for minutes in results.horizons(base.dataset)
        if (difference := results.difference(base, rival, minutes))
    ]


def _against_baselines(results: Results) -> tuple[str, str]:
    rivals = {base: [Group(base.dataset, name) for name in published.BASELINES] for base in real_groups(results, MTP)}
    absent = {rival.model for groups in rivals.values() for rival in groups if not results.first(rival)}
    missing = f"Results are missing for {len(absent)} of the eight." if absent else ""
    comparisons = [one for base, groups in rivals.items() for one in _compare(results, base, groups)]
    return judge(comparisons, "always ahead", missing)


def _against_published(results: Results) -> tuple[str, str]:
    comparisons = []
    for base in real_groups(results, MTP):
        if base.dataset in published.DATASETS and (ours := results.estimate(base, None, "accuracy")):
            theirs = published.SCORES[MTP][base.dataset]["accuracy"]
            difference = Estimate(ours.mean - theirs, ours.resampled - theirs)
            comparisons.append(Comparison(base.dataset, None, "the published figure", difference))
    return judge(comparisons, "never behind")


def _fused_features(results: Results) -> tuple[str, str]:
    comparisons = [
        Comparison(group.dataset, None, name, estimate_mean(mapped.silhouettes[FUSED] - single, mapped.blocks))
        for group, mapped in results.features.items()
        if group.model == MTP and is_real(group.dataset)
        for name, single in mapped.silhouettes.items()
        if name != FUSED
    ]
    return judge(comparisons, "always ahead")


class Change(NamedTuple):
    """A claim about one setting: the paper's value against the `rivals` among those that were run."""

    claim: str
    setting: str
    rule: Rule = "always ahead"
    rivals: Callable[[Any], bool] = lambda _: True
    frames: bool = False


CHANGES = {
    MTP: (
        Change("The visual branch helps.", "visual"),
        Change("The textual branch helps.", "textual"),
        Change("The series branch helps.", "numeric"),
        Change("The supervised contrastive loss helps.", "alpha", rivals=lambda alpha: alpha == 0),
        Change("The cross-modal contrastive loss helps.", "beta", rivals=lambda beta: beta == 0),
        Change("Jensen-Shannon fusion beats averaging.", "fusion"),
        Change("The FIR filters help.", "fir"),
        Change("The best learning rate is 1e-4.", "lr", "a peak"),
        Change("The best τ is from 0.05 to 0.1.", "tau", "a peak", lambda tau: not 0.05 <= tau <= 0.1),
        Change("The best α is 0.1.", "alpha", "a peak", lambda alpha: alpha > 0),
        Change("A width over 128 gains nothing.", "width", "never behind", lambda width: width > 128),
    ),
    MMTRANSFORMER: (
        Change("Five steps of input beat fewer.", "window", rivals=lambda steps: steps < 5),
        Change("Cross-attention beats concatenation.", "fusion", frames=True),
        Change("Frames and fields together beat either alone.", "inputs", frames=True),
        Change("Soft label encoding beats one-hot.", "soft_label", rivals=lambda soft: soft == 0),
        Change("Undersampling helps.", "per_class", rivals=lambda limit: limit is None),
    ),
}


def _changed(results: Results, model: str, change: Change) -> tuple[str, str]:
    comparisons = []
    for base in real_groups(results, model, frames=change.frames):
        found = results.changed(base, change.setting).items()
        rivals = [group for group, value in found if group.model in (model, "concatenation") and change.rivals(value)]
        comparisons += _compare(results, base, rivals)
    return judge(comparisons, change.rule, absent=NO_FRAMES if change.frames else NOT_RUN)


def findings(results: Results) -> list[Finding]:
    """Every claim of both papers."""
    mtp = [
        ("MTP beats all eight baselines.", _against_baselines(results)),
        ("MTP reaches its published accuracy on the archive sets.", _against_published(results)),
        *((change.claim, _changed(results, MTP, change)) for change in CHANGES[MTP]),
        ("The fused features set the classes apart better than any one branch's.", _fused_features(results)),
    ]
    mmtransformer = [
        *((change.claim, _changed(results, MMTRANSFORMER, change)) for change in CHANGES[MMTRANSFORMER]),
        ("MMTransformer reaches its published scores.", (NOT_TESTABLE, "The paper's data is private.")),
        ("Attention rests on the snow on the road.", (NOT_TESTABLE, "The paper judges this by eye, on one example.")),
    ]
    papers = {"MTP": mtp, "MMTransformer": mmtransformer}
    return [Finding(paper, claim, *judged) for paper, claims in papers.items() for claim, judged in claims]
