"""Validate new data, measure its drift, train a challenger, and make it the champion if it wins."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from roadstate.api.fit import fit
from roadstate.api.inputs import load, read_data, task_for
from roadstate.data.expectations import Findings, validate
from roadstate.data.suites import SUITES
from roadstate.data.types import Data
from roadstate.errors import RoadstateError
from roadstate.files import home, write_text
from roadstate.operations import registry
from roadstate.operations.contest import Contest, check_rivals, hold_contest
from roadstate.operations.drift import Drift, measure_drift
from roadstate.records import digest
from roadstate.tracking.registered import RegistryDownError
from roadstate.tracking.runs import TrackedRun, track
from roadstate.tracking.store import open_tracking
from roadstate.training.checkpoints import resumable, work_key

BLOCKING = ("missing_pct", "unlabelled_pct", "leaked_cases")
"""Checks of the data as a whole. A fault at one site or in one field is reported, and stops nothing."""
FIRST = Contest(won=True, reason="There was no champion.")


@dataclass(frozen=True, kw_only=True)
class Retrained:
    """What `retrain` did."""

    name: str
    version: str
    champion: str
    """The version in service afterwards."""
    findings: Findings
    drift: Drift | None
    contest: Contest

    def lines(self) -> list[str]:
        """The outcome as text."""
        lines = [f"Version {self.champion} is the champion of {self.name}; the challenger is version {self.version}."]
        lines += [self.contest.reason, *self.findings.lines()]
        if drift := self.drift:
            lines.append(f"Drift is large in: {', '.join(drift.shifted)}." if drift.shifted else "Drift is small.")
            if drift.new_sites or drift.absent_sites:
                lines.append(f"Sites that are new: {drift.new_sites}. Sites that are absent: {drift.absent_sites}.")
        return lines


def data_docs(name: str) -> Path:
    """The Data Docs of the data that a registered model was last retrained on."""
    return home() / "data-docs" / name


def _validated(data: Data, docs: Path, allow_poor_data: bool) -> Findings:
    findings = validate(data, docs)
    faults = tuple(check.fault for check in SUITES[data.task] if check.measure in BLOCKING)
    if not allow_poor_data and (failed := [line for line in findings.warnings if line.startswith(faults)]):
        raise RoadstateError(
            f"{data.about.name} fails validation. {failed[0]} See {docs / 'index.html'}. "
            "Correct the data, or give --allow-poor-data (allow_poor_data in a flow)."
        )
    return findings


def _challenger(data: Data, work: Path, training: dict[str, Any]) -> str:
    """Fit into `work`, unless an earlier try did, and return the MLflow run's id."""
    record = work / "fitted.json"
    if not record.exists():
        fitted = fit(data, work / "model", **training)
        write_text(record, json.dumps({"run_id": fitted.run_id, "rows": fitted.scores}))
    saved = json.loads(record.read_bytes())
    if not saved["run_id"]:
        model = load(work / "model")
        name = f"{data.about.name} {model.name} seed {model.training.seed}"
        tags = {"data_hash": digest(data)}
        saved["run_id"] = track(name, model, tags=tags, started=time.time(), folder=work / "model", rows=saved["rows"])
    if not saved["run_id"]:
        raise RegistryDownError("MLflow is down. The challenger is kept: run again to register it.")
    return saved["run_id"]


def _metrics(contest: Contest, drift: Drift | None) -> dict[str, float]:
    figures = {
        "contest_champion_macro_f1": contest.champion,
        "contest_challenger_macro_f1": contest.challenger,
        "contest_ahead_share": contest.ahead_share,
        "drift_largest_psi": max(drift.psi.values()) if drift else None,
    }
    return {name: value for name, value in figures.items() if value is not None}


def retrain(
    data: str | Path,
    model: str | None = None,
    *,
    name: str | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    allow_poor_data: bool = False,
    say: Callable[[str], None] = lambda _: None,
) -> Retrained:
    """`model` is an architecture, and `name` the registered model, by default named for the data's task.

    Every challenger becomes a version. The alias moves last, and one retraining of a name runs at a time.
    `say` is told of each step as it begins.
    """
    say(f"Reading {data}.")
    table = read_data(data, dict(options or {}))
    task = task_for(table, dict(options or {})).name
    name = name or task
    registry.check_name(name)
    training = {"task": task, "model": model, "seed": seed, "settings": dict(settings or {})}
    with FileLock(home() / "registry" / f"{name}.lock"):
        say(f"Validating it. The Data Docs go to {data_docs(name) / 'index.html'}.")
        findings = _validated(table, data_docs(name), allow_poor_data)
        if champion := registry.load_champion(name):
            say(f"Measuring its drift from the data of the champion, version {champion.version} of {name}.")
            check_rivals(champion.model, table)
        drift = measure_drift(champion.model, champion.reference, table) if champion else None
        with resumable(work_key("challenger", name, digest(table), training)) as work:
            say(f"Training a challenger: {model or 'the default model'}, seed {seed}.")
            run_id = _challenger(table, work, training)
            challenger = load(work / "model")
            if champion:
                say(f"Comparing {challenger.name} with the champion, {champion.model.name}.")
            contest = hold_contest(champion.model, challenger, table) if champion else FIRST
            tags = {"model": challenger.name, "data": table.about.name, "contest": contest.reason}
            say(f"Registering the challenger as a version of {name}.")
            version = registry.register(work / "model", table, name, run_id, tags)
            TrackedRun(open_tracking()[0], run_id).log_metrics(_metrics(contest, drift))
            if contest.won:
                registry.promote(name, version, beaten=champion.version if champion else None)
    serving = champion.version if champion and not contest.won else version
    return Retrained(name=name, version=version, champion=serving, findings=findings, drift=drift, contest=contest)
