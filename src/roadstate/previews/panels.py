"""A site's latest frame, and its redrawing for each horizon, as the panels of a sheet."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from roadstate.data.images.files import open_frame
from roadstate.data.types import TimeTable
from roadstate.evaluation.predictions import Predictions
from roadstate.previews.painting import FittedPainter
from roadstate.previews.sheet import PANEL_WIDTH, Panel, Sheet
from roadstate.tasks.status import STATUSES


def _latest_frame(data: TimeTable, column: int) -> tuple[int, Image.Image] | None:
    """The step and the picture of the site's last frame that can be read."""
    assert data.frames is not None
    for step in np.flatnonzero(data.frames[:, column] >= 0)[::-1]:
        if picture := open_frame(data.frame_paths[data.frames[step, column]], PANEL_WIDTH):
            return int(step), picture
    return None


def _clock(data: TimeTable, step: int) -> str:
    zone = "" if data.utc_offsets_s is None else f" UTC{data.utc_offsets_s[step] / 3600:+g}".removesuffix("+0")
    return f"{data.times[step].item():%Y-%m-%d %H:%M}{zone}"


def _states(predictions: Predictions, column: int) -> Iterator[tuple[str, str, dict[str, float]]]:
    """For each horizon with an answer: the state, its caption and the probabilities. A measurement beats a guess."""
    task, measured = predictions.model.task, predictions.measured()[0][column]
    for horizon, minutes in enumerate(task.horizons_min):
        if minutes == 0 and measured >= 0:
            yield task.classes[measured], f"Now: {task.classes[measured]}, measured", {}
        elif (code := predictions.labels[column, horizon]) >= 0:
            shares = dict(zip(task.classes, predictions.probabilities[column, horizon].tolist(), strict=True))
            when = f"In {minutes} min" if minutes else "Now"
            yield task.classes[code], f"{when}: {task.classes[code]}, predicted", shares


def site_sheet(
    predictions: Predictions, data: TimeTable, column: int, painter: FittedPainter, credit: str
) -> Sheet | None:
    """None for a site with no frame that can be read."""
    if not (latest := _latest_frame(data, column)):
        return None
    step, frame = latest
    site, status = data.sites[column], STATUSES[predictions.status[column]]
    panels = [Panel(frame, f"{'Simulated camera' if data.about.simulated else 'Camera'}, {_clock(data, step)}", False)]
    remarks = ["Redrawn by roadstate.", credit]
    for state, caption, shares in _states(predictions, column):
        if state not in painter.lesson.classes:
            panels.append(Panel(Image.new("RGB", frame.size, "lightgrey"), caption, False, shares))
            remarks.append(f"No frame has shown {state} yet.")
            continue
        if not painter.has_style(frame, state, site.id):
            caption += " (rough)"
            remarks.append("Rough: this camera has not seen that state in this light.")
        panels.append(Panel(painter.draw(frame, state, site.id), caption, True, shares))
    if painter.lesson.simulated:
        remarks.append("The painter learned from simulated frames.")
    warning = {"ok": "", "short_history": " (short history)"}.get(status, f" ({status}, so no prediction)")
    title = f"{site.id}{f', {site.name}' if site.name else ''}, as of {_clock(data, -1)}{warning}"
    return Sheet(title, panels, " ".join(filter(None, dict.fromkeys(remarks))))
