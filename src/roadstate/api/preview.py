"""Show each site's latest frame, redrawn in the state that is predicted for each horizon."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roadstate.api.inputs import load, read_data
from roadstate.api.outputs import check_writable
from roadstate.data.digitraffic.store import credit_of
from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.evaluation.predictions import predict_data
from roadstate.files import atomic_folder, check_replaceable
from roadstate.previews.folder import PAINTER_FILES, kept_painter, save_painter
from roadstate.previews.painter import PainterSettings
from roadstate.previews.painting import fit_painter
from roadstate.previews.panels import site_sheet
from roadstate.previews.sheet import write_index, write_sheet
from roadstate.progress import progress
from roadstate.reporting.views.base import views_of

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
    if not views_of(loaded.task).explains:
        raise RoadstateError(
            f"Previews show the road's surface, and the model is for {loaded.task.name}. Fit one on frames."
        )
    check_replaceable(folder, "a folder of previews", _is_own)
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
            if sheet := site_sheet(predictions, table, column, painter, credit):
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


def _is_own(path: Path) -> bool:
    """A page of that common name is ours only beside a painter."""
    if path.name == INDEX:
        return any(path.with_name(name).exists() for name in PAINTER_FILES)
    return path.name in PAINTER_FILES or bool(_SHEET.fullmatch(path.name))


def _with_frames(data: Any) -> TimeTable:
    if not data.frame_paths:
        raise RoadstateError(f"{data.about.name} has no camera frames. Give a surface table with a `frame` column.")
    return data
