"""One model, fitted on one data set with one seed. A run that has finished is not run again."""

import fcntl
import json
import os
import shutil
import sqlite3
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, TypeVar

import torch

from pipeline.cluster import SCHEDULER, name_group, spread
from pipeline.stage import AUGMENTED, ENCODED, load_data, write_json
from roadstate.artifacts.folder import save_model
from roadstate.errors import RoadstateError, one_line
from roadstate.features.embeddings import EmbeddingCache
from roadstate.models.fitting import cross_validate, fit_model
from roadstate.models.model import Model
from roadstate.models.registry import predictor_type
from roadstate.records import digest, load_record
from roadstate.tasks.preparation import Prepared
from roadstate.tasks.registry import task_type
from roadstate.tasks.samples import Split
from roadstate.tracking.runs import track
from roadstate.training import device
from roadstate.training.checkpoints import resumable, work_folder, work_key

T = TypeVar("T")
MODEL, OUTCOME = "model", "outcome.json"
MACHINE_FAULTS = (OSError, MemoryError, sqlite3.OperationalError, torch.OutOfMemoryError)
_claims: dict[str, IO[str]] = {}
"""By run, a shared lock that tells other processes that this one still needs the run's folder."""


@lru_cache(maxsize=1)
def load_prepared(task: str, dataset: str) -> Prepared:
    """What `validate` and `encode` wrote."""
    fitted = load_record(task_type(task), ENCODED / dataset / "task")
    return Prepared(load_data(task, dataset), fitted, load_record(Split, ENCODED / dataset / "split"))


@lru_cache(maxsize=1)
def data_hashes(task: str, dataset: str) -> tuple[str, ...]:
    """Of the data, the preprocessing and the split."""
    prepared = load_prepared(task, dataset)
    return digest(prepared.data), digest(prepared.task), digest(prepared.split)


def embedding_cache(dataset: str) -> EmbeddingCache:
    """The user's cache, with what `augment` wrote."""
    return EmbeddingCache.default(AUGMENTED / dataset / "embeddings")


@dataclass(frozen=True, kw_only=True)
class Run:
    """All that decides a fitted model, besides the data's content."""

    task: str
    dataset: str
    model: str
    recipe: dict[str, Any]
    seed: int
    threads: int
    folds: int = 0
    """Also validate by so many folds of the training data."""
    variant: str = ""

    @property
    def key(self) -> str:
        """Names the run's checkpoints, and its run in MLflow."""
        return work_key(vars(self), data_hashes(self.task, self.dataset))

    @property
    def name(self) -> str:
        """As MLflow and Prefect show it."""
        return " ".join(filter(None, [self.dataset, self.model, self.variant, f"seed {self.seed}"]))

    def track(self, model: Model | None, started: float, error: str = "", **logged: Any) -> None:
        """Write to the run in MLflow."""
        tags = {"data_hash": data_hashes(self.task, self.dataset)[0], "variant": self.variant, "error": error}
        name_group()
        track(self.name, model, tags=tags, started=started, key=self.key, **logged)


def _fit(run: Run, folder: Path) -> tuple[Model, dict[str, Any]]:
    prepared, cache = load_prepared(run.task, run.dataset), embedding_cache(run.dataset)
    settings = predictor_type(run.model).Settings.parse(run.recipe["settings"])
    with device.threads(run.threads):
        folds = cross_validate(prepared, run.model, settings, run.folds, run.seed, cache) if run.folds else []
        model = fit_model(prepared, run.model, settings, run.seed, cache=cache, checkpoints=folder)
    save_model(model, folder / MODEL)
    return model, {"error": None, "folds": folds}


def _machine_fault(error: BaseException | None) -> BaseException | None:
    """torch.save, for one, reports a full disk as an error of its own, raised while it handles the OSError."""
    while error is not None and not isinstance(error, MACHINE_FAULTS):
        error = error.__cause__ or error.__context__
    return error


def fit_run(run: Run) -> Path:
    """Fit, or resume, and return a folder with OUTCOME and, unless that holds an error, MODEL.

    A model that diverges or crashes is an outcome. A fault of the machine, such as a full disk, is raised.
    """
    started = time.time()
    with resumable(run.key, keep=True) as folder:
        if (folder / OUTCOME).exists():
            return folder
        try:
            model, outcome = _fit(run, folder)
        except Exception as error:
            if fault := _machine_fault(error):
                raise (error if isinstance(error, RoadstateError) else fault) from None
            print(f"{run.model} failed: {error}" if isinstance(error, RoadstateError) else traceback.format_exc())
            outcome = {"error": one_line(error)[:300]}
            run.track(None, started, outcome["error"])
        else:
            scores = [row["macro_f1"] for fold in outcome["folds"] for row in fold]
            metrics = {"fit_seconds": time.time() - started}
            metrics |= {"cross_validation_macro_f1": sum(scores) / len(scores)} if scores else {}
            run.track(model, started, folder=folder / MODEL, metrics=metrics)
        write_json(folder / OUTCOME, outcome)
    return folder


def outcome(folder: Path) -> dict[str, Any]:
    """A finished run's OUTCOME."""
    return json.loads((folder / OUTCOME).read_bytes())


def each_run(work: Callable[[Run], T], runs: Sequence[Run]) -> list[T]:
    """Do the same work for every run of a grid: in turn, or on the workers of a Dask scheduler."""
    for key in {run.key for run in runs} - _claims.keys():
        path = work_folder(key).with_suffix(".claim")
        path.parent.mkdir(exist_ok=True)
        _claims[key] = path.open("a")
        fcntl.flock(_claims[key], fcntl.LOCK_SH)
    if runs and (address := os.environ.get(SCHEDULER)):
        return spread(work, runs, [run.name for run in runs], address)
    return [work(run) for run in runs]


def forget(runs: Sequence[Run]) -> None:
    """Remove the checkpoints of runs whose results a stage has written, unless another process needs them."""
    for key in {run.key for run in runs} & _claims.keys():
        with _claims.pop(key) as claim, suppress(BlockingIOError):
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(work_folder(key), ignore_errors=True)
