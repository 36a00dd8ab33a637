"""Show why a surface model answers as it does."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roadstate.api.inputs import load, read_data
from roadstate.api.outputs import check_writable
from roadstate.errors import RoadstateError
from roadstate.evaluation.predictions import predict_data
from roadstate.evaluation.rollout import frames_of
from roadstate.files import atomic_folder, check_replaceable
from roadstate.reporting.explanation import CHART, EFFECTS, HEADING, NO_FRAMES, PAGE, write_explanation
from roadstate.reporting.views.base import views_of

if TYPE_CHECKING:
    from roadstate.api.inputs import DataSource, ModelSource

_ROLLOUT = re.compile(r"rollout-\d+\.png")


@dataclass(frozen=True)
class Explanation:
    """What `explain` wrote."""

    page: Path
    effects: Path
    """A CSV of `site, time, horizon_min, input, effect`."""
    notes: tuple[str, ...]


def _is_own(path: Path) -> bool:
    """Whether it is a file of an earlier explanation, whose page begins in a way of its own."""
    page = path.with_name(PAGE)
    named = path.name in (PAGE, EFFECTS, CHART) or _ROLLOUT.fullmatch(path.name)
    return bool(named) and path.is_file() and page.is_file() and page.read_bytes().startswith(HEADING.encode())


def explain(
    model: "ModelSource",
    data: "DataSource",
    out: str | os.PathLike[str],
    *,
    forecast: str | Path | None = None,
    **options: Any,
) -> Explanation:
    """Explain each site's latest answer in the folder `out`: which inputs mattered, and attention rollout.

    >>> explain("m", "readings.csv", "why").page
    """
    folder, loaded = Path(out).expanduser(), load(model)
    if not views_of(loaded.task).explains:
        raise RoadstateError(f"explain is for surface models, and this one is for {loaded.task.name}. Use predict.")
    check_replaceable(folder, "an explanation", _is_own)
    check_writable(folder)
    table = loaded.with_forecast(read_data(data, options, loaded, latest=True), forecast)
    predictions = predict_data(loaded, table, latest=True)
    with atomic_folder(folder) as draft:
        write_explanation(predictions, draft)
    notes = predictions.notes() + ([] if frames_of(loaded) else [NO_FRAMES])
    return Explanation(folder / PAGE, folder / EFFECTS, tuple(notes))
