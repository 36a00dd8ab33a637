"""The look of every figure, and the figures that all reports share. No pyplot, so no global state."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from PIL import Image

from roadstate.files import atomic_file

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999", "#882255", "#aaaa00")
"""Okabe and Ito's, which colour-blind readers tell apart, and three more."""
DPI, SMALL, LABEL_LENGTH = 90, 8, 18
NUMBERED_CLASSES = 12


def panels(count: int, size: tuple[float, float] = (3.2, 2.7), columns: int = 3) -> tuple[Figure, list[Axes]]:
    """A figure with so many panels of `size` inches, in rows of `columns`."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for axis in axes:
        axis.set_prop_cycle(color=COLOURS)
        axis.spines[["top", "right"]].set_visible(False)
        axis.tick_params(labelsize=SMALL)
        for label in (axis.xaxis.label, axis.yaxis.label):
            label.set_fontsize(SMALL + 1)
    return figure, axes


def title(axis: Axes, text: str) -> None:
    """A panel's title."""
    axis.set_title(text, fontsize=SMALL + 2)


def legend(axis: Axes) -> None:
    """A panel's legend."""
    axis.legend(fontsize=SMALL, frameon=False)


def colour_bar(figure: Figure, axes: Sequence[Axes], picture: ScalarMappable, label: str) -> None:
    """One bar beside all the panels, which share the picture's scale."""
    bar = figure.colorbar(picture, ax=axes, shrink=0.7, pad=0.01)
    bar.set_label(label, fontsize=SMALL)
    bar.ax.tick_params(labelsize=SMALL)


def save_small(picture: io.BytesIO | Path, path: Path) -> None:
    """Write a picture as a PNG of 256 colours, which is about a third of the size."""
    with Image.open(picture) as opened, atomic_file(path) as draft:
        opened.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(draft, "png")


def save(figure: Figure, path: Path) -> None:
    """Write a small PNG, the same from run to run. Dollar signs in its text stay as they are."""
    drawn = io.BytesIO()
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(drawn, format="png", dpi=DPI, pil_kwargs={"compress_level": 0})
    save_small(drawn, path)


def horizon_name(minutes: int | None) -> str:
    """A horizon in a title or a header. Series have none."""
    return "" if minutes is None else f"{minutes} min"


def draw_confusion(axis: Axes, counts: np.ndarray, classes: Sequence[str]) -> None:
    """Counts [K, K], a row for each true class, shaded by their share of the row."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axis.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    axis.set(xlabel="predicted", ylabel="true")
    if len(classes) > NUMBERED_CLASSES:
        return
    names = [name if len(name) <= LABEL_LENGTH else name[: LABEL_LENGTH - 1] + "…" for name in classes]
    crowded = sum(map(len, names)) > 24
    axis.set_xticks(range(len(names)), names, rotation=45 * crowded, ha="right" if crowded else "center")
    axis.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(counts):
        colour, size = "white" if shares[row, column] > 0.55 else "black", SMALL - 2 * (len(names) > 7)
        axis.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=colour, fontsize=size)


def confusion_figure(matrices: Mapping[str, np.ndarray], classes: Sequence[str]) -> Figure:
    """A confusion matrix under each title."""
    figure, axes = panels(len(matrices), (3.2, 3.0))
    for axis, (name, counts) in zip(axes, matrices.items(), strict=True):
        draw_confusion(axis, counts, classes)
        title(axis, name)
    colour_bar(figure, axes, axes[0].images[0], "share of the true class")
    return figure


def curves_figure(curves: Mapping[str, Sequence[Mapping[str, float]]]) -> Figure:
    """Scores by epoch, a line for each named run. At least one run must have an epoch."""
    names = {"train_loss": "training loss", "validation_loss": "validation loss"}
    names["validation_macro_f1"] = "validation macro-F1"
    curves = {run: curve for run, curve in curves.items() if curve}
    shown = [key for key in names if any(key in curve[0] for curve in curves.values())]
    figure, axes = panels(len(shown), (3.2, 2.4))
    for axis, key in zip(axes, shown, strict=True):
        for run, curve in curves.items():
            values = [point.get(key, np.nan) for point in curve]
            axis.plot(range(1, len(values) + 1), values, label=run, marker="." if len(values) < 12 else "")
        axis.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axis.set_xlabel("epoch")
        title(axis, names[key])
    if len(curves) > 1:
        legend(axes[0])
    return figure


def reliability_figure(diagrams: Mapping[str, Mapping[str, np.ndarray]]) -> Figure:
    """A panel for each title, and in it a line for each named table [bins, 3] of `evaluation.reliability`."""
    figure, axes = panels(len(diagrams))
    for axis, (name, lines) in zip(axes, diagrams.items(), strict=True):
        axis.plot([0, 1], [0, 1], color="0.8", linewidth=1)
        for label, bins in lines.items():
            _, stated, observed = bins[bins[:, 0] > 0].T
            axis.plot(stated, observed, marker=".", label=label)
        axis.set(xlabel="stated probability", ylabel="observed share")
        title(axis, name)
    legend(axes[0])
    return figure
