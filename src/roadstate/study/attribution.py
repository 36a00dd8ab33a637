"""Where our own models' scores come from: our additions, or the papers' mechanisms."""

from statistics import fmean

from roadstate.evaluation.statistics import Estimate
from roadstate.reporting.markdown import Markdown
from roadstate.study.cells import table
from roadstate.study.findings import MMTRANSFORMER, MTP, real_groups
from roadstate.study.results import Results

OURS, PAPERS = "ours", "the paper's"
PARTS = {
    "context": (OURS, "the context"),
    "kernel_weight": (OURS, "the kernel head"),
    "transitions": (OURS, "the transitions"),
    "stores": (OURS, "the stores"),
    "persist": (OURS, "the start from the present state"),
    "visual": (PAPERS, "the visual branch"),
    "textual": (PAPERS, "the textual branch"),
    "fir": (PAPERS, "the FIR filters"),
    "alpha": (PAPERS, "the supervised contrastive loss"),
    "beta": (PAPERS, "the cross-modal contrastive loss"),
    "soft_label": (PAPERS, "soft label encoding"),
}
"""By the setting that, at 0 or false, takes the part away. The series branch is not here: the context goes with it."""


def _gains(results: Results, model: str, setting: str) -> list[Estimate]:
    return [
        gain
        for base in real_groups(results, model)
        for other, value in results.changed(base, setting).items()
        for minutes in results.horizons(base.dataset)
        if other.model == model and not value and (gain := results.difference(base, other, minutes))
    ]


def attribution(results: Results) -> Markdown:
    """A row for each part that an ablation on real data took away, the largest gain first."""
    rows = []
    ablated = dict.fromkeys(group.model for group in results.finished if group.variant)
    for model in (name for name in ablated if name not in (MTP, MMTRANSFORMER)):
        found = {part: gains for setting, part in PARTS.items() if (gains := _gains(results, model, setting))}
        means = {part: fmean(gain.mean for gain in gains) for part, gains in found.items()}
        for whose, name in sorted(means, key=means.__getitem__, reverse=True):
            verdicts: list[str] = [gain.verdict for gain in found[whose, name]]
            counts = map(verdicts.count, ("ahead", "tie", "behind"))
            rows.append([model, name, whose, f"{means[whose, name]:+z.3f}", *counts])
    return table(["model", "part", "whose", "mean gain", "helps", "tie", "harms"], rows, left=3)
