"""Show each site's latest frame, redrawn in the state that is predicted for each horizon."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from roadstate.api.inputs import load, read_data
from roadstate.api.outputs import check_writable
from roadstate.data.digitraffic.store import credit_of
from roadstate.data.types import Data, TimeTable
from roadstate.errors import RoadstateError
from roadstate.evaluation.predictions import STATUSES, Predictions, predict_data
from roadstate.features.frames.files import open_frame
from roadstate.files import atomic_folder
from roadstate.preview.folder import PAINTER_FILES, kept_painter, save_painter
from roadstate.preview.painter import PainterSettings
from roadstate.preview.painting import FittedPainter, fit_painter
from roadstate.preview.sheet import PANEL_WIDTH, Panel, Sheet, write_index, write_sheet
from roadstate.progress import progress

if TYPE_CHECKING:
    from roadstate.api.inputs import DataSource, ModelSource

INDEX = "index.html"
_SHEET = re.compile(r"preview-\d+-[\w-]*\.png")


@dataclass(frozen=True)
class Previews:
    """What `preview` wrote."""

    sheets: dict[str, Path]
    """A picture for each site that has a frame."""
    page: Path
    notes: tuple[str, ...]


def preview(
    model: "ModelSource",
    data: "DataSource",
    out: str | os.PathLike[str],
    *,
    learn_from: "DataSource | None" = None,
    relearn: bool = False,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> Previews:
    """Write a sheet for each site, and a page of them all, to the folder `out`.

    The painter learns from the labelled frames of `learn_from`, or else of `data`. It is kept in `out`, and
    serves later runs until there is a new camera or class to learn from, or until `relearn`.

    >>> preview("m", "finland", "previews").page
    """
    folder, loaded = Path(out).expanduser(), load(model)
    wanted = PainterSettings.parse(settings) if settings else None
    if loaded.task.name != "surface":
        raise RoadstateError(
            f"Previews show the road's surface, and the model is for {loaded.task.name}. Fit one on frames."
        )
    _check_target(folder)
    check_writable(folder)
    table = _with_frames(read_data(data, options, loaded))
    teacher = table if learn_from is None else _with_frames(read_data(learn_from, options, loaded))
    predictions = predict_data(loaded, table, latest=True)
    kept = None if relearn else kept_painter(folder, teacher, wanted)
    painter = kept or fit_painter(teacher, wanted)
    lesson = painter.lesson
    source = (
        f"{lesson.frames:,} {'simulated' if lesson.simulated else 'labelled'} frames of {len(lesson.sites)} cameras"
    )
    notes = [*predictions.notes(), f"The painter learned from {source}{' in an earlier run' if kept else ''}."]
    credit = credit_of(Path(data).expanduser()) if isinstance(data, str | os.PathLike) else ""
    sheets, texts = {}, {}
    with atomic_folder(folder) as draft:
        for column, site in enumerate(progress(table.sites, "drawing", unit="site")):
            if sheet := _sheet(predictions, table, column, painter, credit):
                name = f"preview-{column + 1:03}-{re.sub(r'[^A-Za-z0-9_]+', '-', site.id)[:40]}.png"
                write_sheet(sheet, draft / name)
                sheets[site.id], texts[name] = folder / name, sheet.text()
        if lacking := [site.id for site in table.sites if site.id not in sheets]:
            notes.append(
                f"Left out {len(lacking)} of {len(table.sites)} sites with no readable frame, such as {lacking[0]}."
            )
        write_index(texts, notes, draft / INDEX)
        save_painter(painter, draft)
    return Previews(sheets, folder / INDEX, tuple(notes))


def _check_target(folder: Path) -> None:
    names = {path.name for path in folder.glob("*")}
    others = {name for name in names - {INDEX, *PAINTER_FILES} if not _SHEET.fullmatch(name)}
    if folder.is_file() or others or names == {INDEX}:
        raise RoadstateError(f"{folder} holds other files than previews, so it is left alone. Choose another --out.")


def _with_frames(data: Data) -> TimeTable:
    if not ((isinstance(data, TimeTable) and data.task == "surface") and data.frame_paths):
        raise RoadstateError(f"{data.about.name} has no camera frames. Give a surface table with a `frame` column.")
    return data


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


def _sheet(predictions: Predictions, data: TimeTable, column: int, painter: FittedPainter, credit: str) -> Sheet | None:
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
    warning = {"ok": "", "short_history": " (short history)", "stale": " (stale, so no prediction)"}[status]
    title = f"{site.id}{f', {site.name}' if site.name else ''}, as of {_clock(data, -1)}{warning}"
    return Sheet(title, panels, " ".join(filter(None, dict.fromkeys(remarks))))
