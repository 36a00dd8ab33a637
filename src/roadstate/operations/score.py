"""The champion's latest predictions, warnings and page."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from roadstate.api.inputs import read_data, task_for
from roadstate.api.outputs import check_outputs
from roadstate.api.predict import predict
from roadstate.errors import RoadstateError
from roadstate.evaluation.scoring import FALSE_ALARM_RATE
from roadstate.files import home
from roadstate.operations import registry
from roadstate.reporting.csv_files import write_csv
from roadstate.reporting.page import write_page

PREDICTIONS, WARNINGS, PAGE = "predictions.csv", "warnings.csv", "page.html"


@dataclass(frozen=True, kw_only=True)
class Scores:
    """What `score` wrote."""

    name: str
    version: str
    files: tuple[Path, ...]
    warnings: pl.DataFrame | None
    """None for a task with no horizons, which has no onsets."""
    notes: tuple[str, ...]

    def lines(self) -> list[str]:
        """The outcome as text."""
        lines = [f"Scored with version {self.version} of {self.name}.", *self.notes]
        lines += [f"Wrote {path}" for path in self.files]
        if self.warnings is not None:
            lines.append(f"Warnings: {len(self.warnings):,}.")
        return lines


def _champion(name: str | None, data: str | Path, options: dict[str, Any]) -> registry.Champion:
    """With no name: the only champion there is, or else the one named for the data's task."""
    names = list(registry.champion_versions())
    if not name and names:
        name = names[0] if len(names) == 1 else task_for(read_data(data, options), options).name
    if champion := name and registry.load_champion(name):
        return champion
    others = f", or give one of these as the name: {', '.join(names)}" if names else ""
    raise RoadstateError(
        f"There is no champion{f' of {name}' if name else ''}. Run `roadstate retrain DATA` first{others}."
    )


def score(
    data: str | Path,
    *,
    name: str | None = None,
    out: str | Path | None = None,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    options: Mapping[str, Any] | None = None,
) -> Scores:
    """Write into `out`, by default `scores/<name>` in roadstate's home. Each file is replaced whole."""
    given = dict(options or {})
    champion = _champion(name, data, given)
    folder = Path(out).expanduser().resolve() if out else home() / "scores" / champion.name
    if Path(data).expanduser().resolve() == folder:
        raise RoadstateError(f"{folder} holds the data, so the answers would be read as data. Give another `out`.")
    check_outputs([folder / PREDICTIONS, folder / WARNINGS, folder / PAGE], [data, given.get("sites")])
    predictions = predict(champion.model, data, latest=True, **given)
    warnings = predictions.warnings(false_alarm_rate) if champion.model.task.horizons_min else None
    with FileLock(home() / "registry" / "score.lock"):
        write_csv(predictions.table(), folder / PREDICTIONS)
        write_page(predictions, folder / PAGE, false_alarm_rate)
        if warnings is not None:
            write_csv(warnings, folder / WARNINGS)
    files = [folder / PREDICTIONS, folder / PAGE, *([] if warnings is None else [folder / WARNINGS])]
    return Scores(
        name=champion.name,
        version=champion.version,
        files=tuple(files),
        warnings=warnings,
        notes=tuple(predictions.notes()),
    )
