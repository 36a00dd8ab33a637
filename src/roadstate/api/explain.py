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
from roadstate.files import atomic_folder
from roadstate.reporting.explanation import CHART, EFFECTS, HEADING, NO_FRAMES, PAGE, write_explanation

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


def _is_own(folder: Path) -> bool:
    """Whether the folder holds an earlier explanation and nothing else."""
    page = folder / PAGE
    return (
        page.is_file()
        and page.read_bytes().startswith(HEADING.encode())
        and all(
            path.is_file() and (path.name in (PAGE, EFFECTS, CHART) or _ROLLOUT.fullmatch(path.name))
            for path in folder.iterdir()
        )
    )


def explain(model: "ModelSource", data: "DataSource", out: str | os.PathLike[str], **options: Any) -> Explanation:
    """Explain each site's latest answer in the folder `out`: which inputs mattered, and attention rollout.

    >>> explain("m", "readings.csv", "why").page
    """
    folder, loaded = Path(out).expanduser(), load(model)
    if loaded.task.name != "surface":
        raise RoadstateError(f"explain is for surface models, and this one is for {loaded.task.name}. Use predict.")
    if folder.exists() and not (folder.is_dir() and (_is_own(folder) or not any(folder.iterdir()))):
        raise RoadstateError(
            f"{folder} holds something other than an explanation, so it is left alone. Choose another --out."
        )
    check_writable(folder)
    predictions = predict_data(loaded, read_data(data, options, loaded), latest=True)
    with atomic_folder(folder) as draft:
        write_explanation(predictions, draft)
    notes = predictions.notes() + ([] if frames_of(loaded) else [NO_FRAMES])
    return Explanation(folder / PAGE, folder / EFFECTS, tuple(notes))
