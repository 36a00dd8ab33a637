"""Why a surface model answers as it does: where its encoder looked, and which inputs mattered."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from roadstate.data.grid_columns import site_and_time, time_text
from roadstate.data.images.files import load_frame
from roadstate.data.types import TimeTable
from roadstate.evaluation.effects import input_effects
from roadstate.evaluation.predictions import Predictions
from roadstate.evaluation.rollout import frames_of, rollout
from roadstate.features.frames.windows import window_frames
from roadstate.files import write_text
from roadstate.models.model import Model
from roadstate.reporting import figures, markdown
from roadstate.reporting.csv_files import write_csv
from roadstate.tasks.status import STATUSES, UNANSWERED
from roadstate.training.calibration import onset_risk

PAGE, EFFECTS, CHART = "explanation.md", "effects.csv", "effects.png"
ROLLOUT = "rollout-{:03}.png"
HEADING = "# Why roadstate answers as it does"
NO_FRAMES = "The model was fitted without camera frames, so the attention between modalities is not being tested."
STEPS_SHOWN, INPUTS_SHOWN, REASONS = 5, 12, 3


def _draw_window(axes: list[Axes], model: Model, data: TimeTable, sample: int) -> None:
    """The latest frame as the encoder got it, then each step's frame under its rollout."""
    frames = frames_of(model)
    assert frames is not None
    last, site = map(int, data.grid.locate(np.array(sample)))
    numbers = window_frames(data, np.array([sample]), len(axes) - 1)[0]
    figures.title(axes[0], f"{data.sites[site].id[:24]}{' (simulated)' * data.about.simulated}")
    for step, (axis, number) in enumerate(zip(axes[1:], numbers, strict=True), start=last + 1 - len(numbers)):
        figures.title(axis, time_text(data, step)[5:] if step >= 0 else "")
        pixels = load_frame(data.frame_paths[number], frames.size) if number >= 0 else None
        if pixels is None:
            axis.text(0.5, 0.5, "no frame", ha="center", fontsize=figures.SMALL)
            continue
        for target in (axes[0], axis):
            target.imshow(pixels.transpose(1, 2, 0))
        shares = rollout(model, np.stack([pixels]))[0]
        axis.imshow(shares, cmap="coolwarm", alpha=0.55, interpolation="bicubic", extent=axis.images[0].get_extent())


def rollout_figure(model: Model, data: TimeTable, index: np.ndarray) -> Figure | None:
    """A row for each sample, in which red is where the encoder looked. None for a model without frames."""
    if (frames := frames_of(model)) is None:
        return None
    columns = 1 + min(frames.window, STEPS_SHOWN)
    height = min(1.8 * frames.size[1] / frames.size[0], 3) + 0.35
    figure, axes = figures.panels(len(index) * columns, (1.8, height), columns)
    for axis in axes:
        axis.set_axis_off()
    for row, sample in enumerate(index.tolist()):
        _draw_window(axes[row * columns : (row + 1) * columns], model, data, sample)
    return figure


def effects_figure(model: Model, effects: Mapping[str, np.ndarray]) -> Figure:
    """For each horizon, the inputs whose withholding moves the risk most, from `input_effects`."""
    names, sizes = list(effects), np.stack([100 * np.abs(effect).mean(axis=0) for effect in effects.values()])
    columns = np.flatnonzero(model.answers)
    figure, axes = figures.panels(len(columns), (3.8, 0.9 + 0.2 * min(len(names), INPUTS_SHOWN)))
    for axis, column in zip(axes, columns, strict=True):
        rows = [row for row in np.argsort(-sizes[:, column], kind="stable")[:INPUTS_SHOWN] if sizes[row, column]]
        axis.barh(range(len(rows)), sizes[rows, column], tick_label=[names[row][:28] for row in rows] or None)
        axis.invert_yaxis()
        axis.set_xlabel("mean change in risk, points")
        figures.title(axis, figures.horizon_name(model.task.horizons_min[column]))
    return figure


def _reasons(effects: Mapping[str, np.ndarray], row: int, column: int) -> str:
    points = {name: round(100 * float(effect[row, column])) for name, effect in effects.items()}
    largest = sorted(points, key=lambda name: -abs(points[name]))[:REASONS]
    return ", ".join(f"{name} {points[name]:+}" for name in largest if points[name]) or "none by a point"


def _site_table(predictions: Predictions, effects: Mapping[str, np.ndarray], row: int, state: int) -> markdown.Markdown:
    """Where the present state was measured, it stands in place of the guess."""
    task, lines = predictions.model.task, []
    for column, minutes in enumerate(task.horizons_min):
        label, horizon = predictions.labels[row, column], figures.horizon_name(minutes)
        if minutes == 0 and state >= 0:
            lines.append([horizon, f"{task.classes[state]}, measured", None, None])
        elif label >= 0:
            risk = onset_risk(predictions.probabilities[row, column])
            lines.append([horizon, task.classes[label], _reasons(effects, row, column), f"{risk:.0%}"])
    return markdown.table(["horizon", "state", "what moved the risk, in points", "risk"], lines, left=3)


def _effects_table(model: Model, data: TimeTable, index: np.ndarray, effects: Mapping[str, np.ndarray]) -> pl.DataFrame:
    keys = pl.DataFrame(site_and_time(data, index))
    return pl.concat(
        keys.with_columns(horizon_min=minutes, input=pl.lit(name), effect=effect[:, column].round(4))
        for column, minutes in enumerate(model.task.horizons_min)
        for name, effect in effects.items()
    ).sort("site", "horizon_min", maintain_order=True)


def write_explanation(predictions: Predictions, folder: Path) -> None:
    """Explain the latest answer for each site, the likeliest to be slippery first."""
    model, data, index = predictions.model, predictions.data, predictions.index
    effects = input_effects(model, data, index)
    live = ~np.isin(predictions.status, UNANSWERED)
    answered = {name: effect[live] for name, effect in effects.items()}
    write_csv(_effects_table(model, data, index[live], answered), folder / EFFECTS)
    figures.save(effects_figure(model, answered), folder / CHART)
    risks, states, sections = onset_risk(predictions.probabilities).max(axis=1), predictions.measured()[0], []
    pictured = window_frames(data, index, min(model.settings.window, STEPS_SHOWN)) >= 0
    for row in sorted(np.flatnonzero(live).tolist(), key=lambda row: -risks[row]):
        picture, name = None, ROLLOUT.format(row + 1)
        if pictured[row].any() and (figure := rollout_figure(model, data, index[[row]])):
            figures.save(figure, folder / name)
            picture = markdown.image(name, f"Attention rollout at {data.sites[row].id}")
        table = _site_table(predictions, effects, row, states[row])
        sections.append((data.sites[row], STATUSES[predictions.status[row]], table, picture))
    page = markdown.render(
        "roadstate.reporting",
        "explanation.md",
        heading=markdown.Markdown(HEADING),
        model=model,
        about=data.about,
        time=time_text(data, len(data.times) - 1),
        frames=frames_of(model),
        no_frames=NO_FRAMES,
        chart=markdown.image(CHART, "The inputs that mattered most"),
        sections=sections,
        stale=", ".join(site.id for site, fresh in zip(data.sites, live, strict=True) if not fresh),
    )
    write_text(folder / PAGE, page)
