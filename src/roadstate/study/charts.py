"""The report's figures. Each is None where there is nothing to draw."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from roadstate.evaluation.statistics import Ranking
from roadstate.reporting import figures
from roadstate.reporting.figures import SMALL, horizon_name, panels
from roadstate.study.contents import Experiment, place
from roadstate.study.experiment_tables import variants_run
from roadstate.study.feature_map import FeatureMap
from roadstate.study.results import Group, Results
from roadstate.study.slice_tables import pooled
from roadstate.tasks.scores import measures


def _named(figure: Figure, dataset: str) -> Figure:
    figure.suptitle(place(dataset), fontsize=SMALL + 2)
    return figure


def _legend_below(figure: Figure, axis: Axes) -> None:
    figure.legend(handles=axis.lines, loc="outside lower center", ncols=10, fontsize=SMALL, frameon=False)


def confusion(results: Results, groups: list[Group]) -> Figure | None:
    """Of each group's first seed."""
    runs = [run for group in groups if (run := results.first(group)) and run.horizons]
    matrices = {f"{run.model} {horizon_name(part.minutes)}": part.confusion for run in runs for part in run.horizons}
    return _named(figures.confusion_figure(matrices, runs[0].classes), groups[0].dataset) if runs else None


def curves(results: Results, groups: list[Group]) -> Figure | None:
    """Of each group's first seed."""
    found = {run.model: run.curve for group in groups if (run := results.first(group)) and run.curve}
    return _named(figures.curves_figure(found), groups[0].dataset) if found else None


def reliability(results: Results, groups: list[Group]) -> Figure | None:
    """Of each group's first seed."""
    diagrams = {
        place(groups[0].dataset, minutes): {
            group.model: parts[0].reliability for group in groups if (parts := results.parts(group, minutes))
        }
        for minutes in results.horizons(groups[0].dataset)
    }
    diagrams = {name: lines for name, lines in diagrams.items() if lines}
    return figures.reliability_figure(diagrams) if diagrams else None


def hours_and_sites(results: Results, groups: list[Group]) -> Figure:
    """Accuracy at the last horizon. Unlike macro-F1, it has a meaning where a class is absent."""
    minutes = results.horizons(groups[0].dataset)[-1]
    figure, (hours, sites) = panels(2, (4.2, 2.6))
    for group in (group for group in groups if results.parts(group, minutes)):
        for axis, name in ((hours, "hour"), (sites, "site")):
            counts = pooled(results, group, minutes, name)
            accuracy = np.where(counts.any(axis=(1, 2)), measures(counts)["accuracy"], np.nan)
            axis.plot(np.sort(accuracy) if name == "site" else accuracy, label=group.model, marker=".", markersize=3)
    hours.set(xlabel="hour of t", ylabel="accuracy", xticks=range(0, 24, 3))
    sites.set(xlabel="sites, from each model's hardest to its easiest", xticks=[])
    figures.title(hours, place(groups[0].dataset, minutes))
    figures.legend(sites)
    return figure


def sweep(results: Results, experiment: Experiment) -> Figure | None:
    """Macro-F1 with its interval over the swept setting: a panel for each data set, a line for each horizon."""
    found = variants_run(results, experiment)
    if not (experiment.sweep and found):
        return None
    figure, axes = panels(len(found), (3.6, 2.4))
    for axis, (dataset, rows) in zip(axes, found.items(), strict=True):
        groups = [*rows.values(), Group(dataset, experiment.model)]
        points = dict(sorted({run.settings[experiment.sweep]: g for g in groups if (run := results.first(g))}.items()))
        for minutes in results.horizons(dataset):
            if line := {x: one for x, group in enumerate(points.values()) if (one := results.estimate(group, minutes))}:
                axis.plot(list(line), [one.mean for one in line.values()], marker="o", label=horizon_name(minutes))
                low, high = np.transpose([one.interval for one in line.values()])
                axis.fill_between(list(line), low, high, alpha=0.15, color=axis.lines[-1].get_color(), linewidth=0)
        axis.set_xticks(range(len(points)), [f"{value:g}" for value in points])
        axis.set(xlabel=experiment.sweep, ylabel="macro-F1")
        figures.title(axis, f"{experiment.model}, {place(dataset)}")
    if len(axes[-1].lines) > 1:
        _legend_below(figure, axes[-1])
    return figure


def feature_map(mapped: FeatureMap) -> Figure:
    """A panel for the fused features, and one for each branch's."""
    figure, axes = panels(len(mapped.points), (2.3, 2.5), columns=4)
    for axis, (name, points) in zip(axes, mapped.points.items(), strict=True):
        for code, label in enumerate(mapped.classes):
            axis.plot(*points[mapped.labels == code].T, ".", markersize=3, label=label)
        axis.set(xticks=[], yticks=[])
        figures.title(axis, name)
    _legend_below(figure, axes[0])
    return figure


def critical_difference(ranking: Ranking) -> Figure:
    """Mean ranks, and a bar beside each group of models that do not differ."""
    ranks = list(ranking.ranks.values())
    figure, (axis,) = panels(1, (5.5, 1.1 + 0.24 * len(ranks)))
    axis.plot(ranks, range(len(ranks)), "o")
    axis.hlines(range(len(ranks)), 0.5, ranks, color="0.85", linewidth=1, zorder=0)
    for number, (first, last) in enumerate(ranking.cliques()):
        axis.vlines(len(ranks) + 0.3 + 0.04 * len(ranks) * number, first - 0.2, last + 0.2, "black", linewidth=3)
    axis.plot([1, 1 + ranking.critical_difference], [-1, -1], "|-", color="black")
    axis.set_yticks(range(-1, len(ranks)), ["critical difference", *ranking.ranks])
    axis.set(xlabel="mean rank, 1 is best", xticks=range(1, len(ranks) + 1), ylim=(len(ranks) - 0.5, -1.6))
    axis.set_xlim(left=0.5)
    return figure
