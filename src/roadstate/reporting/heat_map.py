"""The held-out span as time by site: what happened, what the model said, and where the two differ."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps, dates
from matplotlib.figure import Figure

from roadstate.data.types import TimeTable
from roadstate.evaluation.scoring import Scored
from roadstate.reporting.figures import SMALL, panels, title

MOST_COLUMNS, MOST_ROWS, NAMED_ROWS = 480, 250, 16
NO_READING = "0.75"


def heat_map(scored: Scored, data: TimeTable, column: int, classes: Sequence[str], sites: Sequence[str]) -> Figure:
    """At one horizon, by the time that is answered for. Where steps or sites are many, a cell is their mean."""
    labels = scored.samples.labels[:, column]
    truth, said = labels[labels >= 0], scored.predicted[labels >= 0, column]
    step, site = data.grid.locate(scored.samples.index[labels >= 0])
    step += scored.model.task.horizons_min[column] * 60 // data.step_s
    first, steps = step.min(), np.ptp(step) + 1
    rows, columns = min(len(sites), MOST_ROWS), min(steps, MOST_COLUMNS)
    cell = site * rows // len(sites) * columns + (step - first) * columns // steps
    counts = np.bincount(cell, minlength=rows * columns)
    start, end = dates.date2num(data.times[[first, first + steps - 1]])
    extent = (start, end + data.step_s / 86_400, len(sites) + 0.5, 0.5)

    figure, axes = panels(3, (9.6, float(np.clip(0.7 + 0.13 * len(sites), 1.2, 2.8))), columns=1)
    layers = (
        ("Measured", truth, "YlOrBr", classes),
        ("Predicted", said, "YlOrBr", classes),
        ("Errors", truth != said, "Purples", ("right", "wrong")),
    )
    for axis, (name, values, colours, names) in zip(axes, layers, strict=True):
        means = np.bincount(cell, values, rows * columns) / np.where(counts, counts, np.nan)
        picture = axis.imshow(
            means.reshape(rows, columns),
            cmap=colormaps[colours].with_extremes(bad=NO_READING),
            vmin=0,
            vmax=len(names) - 1,
            extent=extent,
            aspect="auto",
            interpolation="nearest",
        )
        bar = figure.colorbar(picture, ax=axis, pad=0.01, aspect=10)
        bar.set_ticks(range(len(names)), labels=names, fontsize=SMALL)
        axis.xaxis.set_major_locator(locator := dates.AutoDateLocator())
        axis.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=axis is axes[-1]))
        axis.xaxis.get_offset_text().set_fontsize(SMALL)
        if len(sites) <= NAMED_ROWS:
            axis.set_yticks(range(1, len(sites) + 1), sites)
        else:
            axis.set_ylabel("site number")
        title(axis, name)
    return figure
