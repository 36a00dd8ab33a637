"""One model's results by class, by change of state and by site. Counts are summed over its seeds."""

import numpy as np

from roadstate.evaluation.reliability import calibration_error
from roadstate.evaluation.slices import CHANGES
from roadstate.reporting.figures import horizon_name
from roadstate.reporting.markdown import Markdown
from roadstate.study.cells import table
from roadstate.study.results import Group, Results
from roadstate.tasks.scores import measures, per_class

HARDEST_SITES = 5


def pooled(results: Results, group: Group, minutes: int | None, name: str) -> np.ndarray:
    """[groups, K, K] for one kind of slice."""
    return np.sum([part.slices[name] for part in results.parts(group, minutes)], axis=0)


def classes(results: Results, group: Group) -> Markdown:
    """Precision, recall and F1 of each class."""
    run, rows = results.finished[group][0], []
    for part in run.horizons:
        counts = np.sum([seed.confusion for seed in results.parts(group, part.minutes)], axis=0)
        columns = [part.confusion.sum(axis=1).tolist(), *(values.tolist() for values in per_class(counts))]
        rows += [(horizon_name(part.minutes), *row) for row in zip(run.classes, *columns, strict=True)]
    return table(["horizon", "class", "n", "precision", "recall", "F1"], rows, left=2)


def changes(results: Results, groups: list[Group]) -> Markdown:
    """Accuracy by what the road does from t to t + h."""
    rows = []
    for minutes in filter(None, results.horizons(groups[0].dataset)):
        for group in (group for group in groups if results.parts(group, minutes)):
            counts = pooled(results, group, minutes, "change")
            pairs = zip(measures(counts)["accuracy"].tolist(), counts.sum(axis=(1, 2)), strict=True)
            rows.append((horizon_name(minutes), group.model, *(accuracy if n else None for accuracy, n in pairs)))
    return table(["horizon", "model", *CHANGES], rows, left=2)


def hardest_sites(results: Results, group: Group) -> Markdown:
    """The sites with the lowest accuracy at the last horizon."""
    run = results.finished[group][0]
    last = run.horizons[-1]
    sizes, scores = last.slices["site"].sum(axis=(1, 2)), measures(pooled(results, group, last.minutes, "site"))
    order = [site for site in np.argsort(scores["accuracy"], kind="stable") if sizes[site]][:HARDEST_SITES]
    rows = [(run.sites[site], int(sizes[site]), scores["accuracy"][site], scores["macro_f1"][site]) for site in order]
    return table([f"site, at {horizon_name(last.minutes)}", "n", "accuracy", "macro-F1"], rows)


def calibration(results: Results, groups: list[Group]) -> Markdown:
    """The mean distance from the diagonal of the reliability diagram."""
    horizons, rows = results.horizons(groups[0].dataset), []
    for group in groups:
        errors = [[calibration_error(part.reliability) for part in results.parts(group, at)] for at in horizons]
        rows.append((group.model, *(float(np.mean(seeds)) if seeds else None for seeds in errors)))
    return table(["calibration error", *(horizon_name(minutes) or "test part" for minutes in horizons)], rows)
