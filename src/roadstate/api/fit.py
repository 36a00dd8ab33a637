"""Fit a model on data, and write its folder and its report."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roadstate.api.inputs import read_data, task_for
from roadstate.api.outputs import check_writable
from roadstate.artifacts.folder import check_target, model_folder
from roadstate.data.expectations import Findings, validate
from roadstate.data.routes import read_routes
from roadstate.errors import RoadstateError, unknown
from roadstate.evaluation.baselines import baselines, compared_rows
from roadstate.evaluation.scoring import score
from roadstate.evaluation.spells import SpellScores
from roadstate.models.fitting import fit_model, refit_model
from roadstate.models.model import Model
from roadstate.models.predictor import PredictorSettings
from roadstate.models.registry import model_settings, predictor_type
from roadstate.records import digest
from roadstate.reporting.fit_report import write_fit_report
from roadstate.reporting.verdict import Verdict, judge
from roadstate.reporting.views.base import views_of
from roadstate.tasks.base import TaskSettings
from roadstate.tasks.preparation import prepare
from roadstate.tracking.runs import track
from roadstate.training import device
from roadstate.training.checkpoints import resumable, work_key

if TYPE_CHECKING:
    from roadstate.api.inputs import DataSource


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """What `fit` did."""

    model: Model
    scores: list[dict[str, Any]]
    """On the held-out part, a row for each horizon. After a refit they are those of the model before it."""
    verdict: Verdict
    """Whether it is worth using. It prints as the report's first sentences."""
    notes: tuple[str, ...]
    """The rules that applied in reading and labelling."""
    findings: Findings
    run_id: str | None
    """In MLflow."""
    spells: SpellScores | None = None
    """For forecasts: the warnings on the held-out part, judged by event."""


def split_settings(name: str, task: str, changes: Mapping[str, Any]) -> tuple[TaskSettings, PredictorSettings]:
    """Sort users' settings into the task's and the model's."""
    known = sorted({*TaskSettings.model_fields, *predictor_type(name).Settings.model_fields})
    if strangers := [key for key in changes if key not in known]:
        raise unknown("setting", strangers[0], known)
    of_task = {key: value for key, value in changes.items() if key in TaskSettings.model_fields}
    of_model = {key: value for key, value in changes.items() if key not in of_task}
    return TaskSettings.parse(of_task), model_settings(name, task, of_model)


def fit(
    data: "DataSource",
    out: str | os.PathLike[str],
    *,
    model: str | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    refit: bool = False,
    threads: int | None = None,
    forecast: str | Path | None = None,
    routes: str | Path | None = None,
    **options: Any,
) -> Fitted:
    """Train on a file, a folder, a pandas table or a known data set, and report on a part that was held out.

    `out` becomes the model folder, with `report.md` in it. `refit` then trains on everything, for use.
    `forecast` is a file of the weather forecasts that stood at the time, and `routes` one of the routes that
    the report draws.
    `options` say how to read the data, as the command's flags do.

    >>> fit("chinatown", "m", settings={"epochs": 20}).scores[0]["accuracy"]
    """
    out, started = Path(out).expanduser(), time.time()
    check_target(out)
    check_writable(out)
    if not 0 <= seed < 2**32:
        raise RoadstateError(f"The seed {seed} is out of range. Give one from 0 to {2**32 - 1}.")
    if model:
        predictor_type(model)
    table = read_data(data, options)
    task = task_for(table, options)
    listed = () if routes is None else views_of(task).checked_routes(read_routes(routes), table)
    name = model or task.default_model
    task_settings, chosen = split_settings(name, task.name, settings or {})
    prepared = prepare(table, task_settings, task=task.name)
    findings = validate(table)
    if forecast is not None:
        table = prepared.task.with_forecast(table, Path(forecast).expanduser(), "fit")
        prepared = replace(prepared, data=table)
    data_hash = digest(table)
    notes = table.about.notes + task.label(table).notes + prepared.task.notes() + views_of(task).notes(table)
    key = work_key(data_hash, task.name, name, task_settings.model_dump(), chosen.model_dump(), seed, threads)
    with device.threads(threads), resumable(key) as checkpoints:
        tested = final = fit_model(prepared, name, chosen, seed, checkpoints=checkpoints)
        scored = score(tested, table, prepared.split.test)
        against = baselines(scored)
        rows = compared_rows(scored, against)
        verdict = judge(scored, prepared.split.counts, against)
        if refit:
            whole = prepare(table, task_settings, task=task.name, everything=True)
            final = refit_model(tested, whole, checkpoints / "refit.pt")
        with model_folder(final, out) as draft:
            write_fit_report(
                draft, scored, prepared, findings, notes, rows=rows, verdict=verdict, refitted=refit, routes=listed
            )
    tags = {"data_hash": data_hash, "refit": str(refit)}
    run_id = track(f"{table.about.name} {name} seed {seed}", final, tags=tags, started=started, folder=out, rows=rows)
    return Fitted(
        model=final, scores=rows, verdict=verdict, notes=notes, findings=findings, run_id=run_id, spells=scored.spells()
    )
