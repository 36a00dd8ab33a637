"""Where and when a model of a time table errs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from roadstate.evaluation import slices
from roadstate.evaluation.comparisons import Comparison
from roadstate.evaluation.scoring import Scored
from roadstate.reporting import figures
from roadstate.reporting.heat_map import heat_map
from roadstate.reporting.markdown import Markdown, table
from roadstate.reporting.report_figures import drawn_names, report_figure
from roadstate.tasks.samples import Groups

WORST = 5
FEW_SAMPLES = 20
"""A site or an hour with fewer is ranked after all the others."""


def _worst(heading: str, names: Sequence[str], groups: Groups, scored: Scored, against: Comparison) -> Markdown:
    ours = slices.by_group(scored, against.column, groups)
    theirs = slices.by_group(against.baseline, against.column, groups)
    sizes = ours.sum(axis=(1, 2))
    errors = [1 - np.trace(counts, axis1=1, axis2=2) / np.maximum(sizes, 1) for counts in (ours, theirs)]
    order = [group for group in np.lexsort((-errors[0], sizes < FEW_SAMPLES)) if sizes[group]][:WORST]
    rows = [[names[group], int(sizes[group]), *(f"{share[group]:.1%}" for share in errors)] for group in order]
    return table([heading, "n", "wrong", f"{against.baseline_name} wrong"], rows)


def error_places(folder: Path, scored: Scored, against: Comparison) -> dict[str, Any]:
    """A heat map, and the worst sites and hours, at one horizon."""
    data, task = scored.data, scored.model.task
    groups = task.slices(data, scored.samples.index)
    described = [f"{site.id}, {site.name}" if site.name else site.id for site in data.sites]
    sites = [f"{text} (No. {number})" for number, text in enumerate(described, start=1)]
    hours = [f"{hour:02}:00 to {hour:02}:59" for hour in range(24)]
    picture = heat_map(scored, data, against.column, task.classes, drawn_names([site.id for site in data.sites]))
    return {
        "horizon": figures.horizon_name(against.minutes),
        "heat_map": report_figure(folder, "heat_map", "Measured and predicted classes by time and site", picture),
        "sites": _worst("site", sites, groups["site"], scored, against),
        "hours": _worst("hour", hours, groups["hour"], scored, against),
    }
