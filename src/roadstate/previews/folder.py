"""Keep a painter beside its previews, as JSON and safetensors, so that later runs only draw."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError

from roadstate.data.types import SURFACE_CLASSES, TimeTable
from roadstate.previews.painter import Painter, PainterSettings
from roadstate.previews.painting import FittedPainter, Lesson, teaching_cells
from roadstate.records import load_record, save_record
from roadstate.training.device import load_weights, weights_bytes

RECORD, WEIGHTS = "painter", "painter-weights.safetensors"
PAINTER_FILES = (f"{RECORD}.json", f"{RECORD}.safetensors", WEIGHTS)


def save_painter(painter: FittedPainter, folder: Path) -> None:
    save_record(painter.lesson, folder / RECORD)
    (folder / WEIGHTS).write_bytes(weights_bytes(painter.network))


def kept_painter(folder: Path, data: TimeTable, settings: PainterSettings | None) -> FittedPainter | None:
    """The folder's painter, unless it is damaged, has other settings, or has more to learn from `data`."""
    try:
        lesson = load_record(Lesson, folder / RECORD)
        network = Painter(len(SURFACE_CLASSES), lesson.settings.width)
        load_weights(network, (folder / WEIGHTS).read_bytes())
    except (OSError, ValueError, RuntimeError, SafetensorError):
        return None
    cells = teaching_cells(data)
    sites = {data.sites[column].id for column in np.flatnonzero(cells.any(axis=0))}
    classes = {SURFACE_CLASSES[code] for code in np.unique(data.state[cells])}
    if sites <= set(lesson.sites) and classes <= set(lesson.classes) and settings in (None, lesson.settings):
        return FittedPainter(network, lesson)
    return None
