"""The three sets of real images, and fitting on them. All are read from the folder that ROADSTATE_MIRROR names."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from roadstate.data.reading import ReadOptions, read
from roadstate.data.types import StillSet
from roadstate.evaluation.predictions import predict_data
from roadstate.models.fitting import fit_model
from roadstate.models.model import Model
from roadstate.models.registry import model_settings
from roadstate.tasks.preparation import Prepared, prepare

HERE = Path(__file__).parent
ROADS = HERE / "roadside-roads.csv"


def mirror(name: str) -> Path:
    return Path(os.environ["ROADSTATE_MIRROR"]).expanduser() / name


@cache
def photos(name: str) -> StillSet:
    """`street-photos` or `web-photos`, with one spelling of the classes."""
    data = read(mirror(name), ReadOptions(task="stills"))
    return replace(data, labels=tuple("snowy" if label == "snow" else label for label in data.labels))


def roadside() -> pd.DataFrame:
    """The labels of `roadside-camera`, which a language model made from contact sheets. Every other day is for test."""
    table = pd.read_csv(HERE / "roadside-labels.csv")
    return table.assign(
        is_test=pd.factorize(table.frame.str[:10])[0] % 2 == 1,
        frame=[str(mirror("roadside-camera") / name) for name in table.frame],
    )


def listed(frames: pd.Series, sites: object = "", labels: object = "", roads: Path | None = None) -> StillSet:
    table = pd.DataFrame({"frame": frames, "label": labels, "site": sites})
    return read(table, ReadOptions(task="stills", road_marks=roads))


def fitted(prepared: Prepared, **changes: object) -> Model:
    return fit_model(prepared, "mmtransformer", model_settings("mmtransformer", "stills", changes), refit=False)


def fitted_on_all(data: StillSet, **changes: object) -> Model:
    return fitted(prepare(data, everything=True), **changes)


def guesses(model: Model, data: StillSet, index: np.ndarray | None = None) -> np.ndarray:
    """The likeliest class, also where `predict` would give no answer."""
    index = np.arange(len(data)) if index is None else index
    return np.array(model.task.classes)[model.probabilities(data, index)[:, 0].argmax(axis=1)]


def answers(model: Model, data: StillSet) -> np.ndarray:
    """The labels of `predict`; empty where it gives none."""
    return np.array([*model.task.classes, ""])[predict_data(model, data).labels[:, 0]]


def share(marks: np.ndarray | pd.Series) -> str:
    return f"{np.sum(marks)} of {len(marks)}"


def show(rows: list[dict[str, object]]) -> None:
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3f}".format), end="\n\n", flush=True)
