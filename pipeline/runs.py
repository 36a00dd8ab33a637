"""One model, fitted on one data set with one seed. A run that has finished is not run again."""

import json
import sqlite3
import time
import traceback
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from pipeline.stage import AUGMENTED, ENCODED, MODELS, Recipe, load_data, write_json
from pipeline.tracking import track_failure, track_fit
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
from roadstate.training import device
from roadstate.training.checkpoints import resumable, work_key

MODEL = "model"
OUTCOME = "outcome.json"
MACHINE_FAULTS = (OSError, MemoryError, sqlite3.OperationalError, torch.OutOfMemoryError)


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

    dataset: str
    model: str
    recipe: Recipe
    """The task, the settings, the threads and the code."""
    seed: int
    folds: int = 0
    """Also validate by so many folds of the training data."""
    variant: str = ""

    @property
    def task(self) -> str:
        """That of its data set."""
        return self.recipe["task"]

    @property
    def threads(self) -> int:
        """Of the CPU."""
        return self.recipe["threads"]

    @property
    def key(self) -> str:
        """Names the run's checkpoints, and its run in MLflow."""
        return work_key(vars(self), data_hashes(self.task, self.dataset))

    @property
    def name(self) -> str:
        """As MLflow and Prefect show it."""
        return " ".join(filter(None, [self.dataset, self.model, self.variant, f"seed {self.seed}"]))

    @property
    def trained_folder(self) -> Path:
        """Where `train` puts it."""
        return MODELS / self.dataset / self.model / f"seed-{self.seed}"

    @property
    def data_hash(self) -> str:
        """Of the data alone."""
        return data_hashes(self.task, self.dataset)[0]


def planned_runs(dataset: str, model: str, recipe: Recipe) -> list[Run]:
    """The runs of one `train` stage, from its recipe."""
    return [
        Run(dataset=dataset, model=model, recipe=recipe["fit"], seed=seed, folds=recipe["folds"])
        for seed in range(recipe["seeds"])
    ]


def _fit(run: Run, folder: Path) -> tuple[Model, dict[str, Any]]:
    prepared = load_prepared(run.task, run.dataset)
    cache = embedding_cache(run.dataset)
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
            track_failure(run, started, outcome["error"])
        else:
            track_fit(run, started, model, folder / MODEL, outcome["folds"])
        write_json(folder / OUTCOME, outcome)
    return folder


def outcome(folder: Path) -> dict[str, Any]:
    """A finished run's OUTCOME."""
    return json.loads((folder / OUTCOME).read_bytes())
