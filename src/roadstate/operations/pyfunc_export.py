"""A model folder as an MLflow pyfunc model, with its code, requirements, signature and input example."""

import base64
import shutil
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from packaging.requirements import Requirement

from roadstate.api.inputs import load
from roadstate.data.grid_columns import named, site_and_time
from roadstate.data.types import SURFACE_CLASSES, Data, SeriesSet, TimeTable
from roadstate.features.frames.files import open_frame
from roadstate.models.model import Model
from roadstate.operations.serving import answer, request_columns
from roadstate.tracking.store import quieten

EXAMPLE_SITES = 2
PACKAGE = Path(__file__).parent.parent


def _surface_cells(data: TimeTable, index: np.ndarray) -> dict[str, Any]:
    """Only the last row gets its frame, to keep the example small."""
    cells: dict[str, Any] = {"surface": named(SURFACE_CLASSES, data.state.ravel()[index])}
    cells |= {name: values.ravel()[index] for name, values in data.numbers.items()}
    cells |= {name: named(field.names, field.codes.ravel()[index]) for name, field in data.categories.items()}
    last = -1 if data.frames is None else data.frames.ravel()[index[-1]]
    if last >= 0 and open_frame(data.frame_paths[last]):
        content = base64.b64encode(Path(data.frame_paths[last]).read_bytes()).decode()
        cells["frame"] = [None] * (len(index) - 1) + [content]
    return cells


def input_example(model: Model, data: Data) -> pd.DataFrame:
    """A request made of the data: two cases, or the last window of readings at two sites."""
    if isinstance(data, SeriesSet):
        cases = data.values[:2].astype(object)
        cases[np.isnan(data.values[:2])] = None
        return pd.DataFrame({"values": (cases[:, 0] if cases.shape[1] == 1 else cases).tolist()})
    read = ~np.isnan(data.speed_mph) if data.task == "congestion" else data.present
    sites = np.argsort(-read.sum(axis=0), kind="stable")[:EXAMPLE_SITES]
    steps = np.flatnonzero(read[:, sites].any(axis=1))[-model.settings.window :]
    index = (steps[:, None] * len(data.sites) + sites).ravel()
    index = index[read.ravel()[index]]
    cells = {"speed_mph": data.speed_mph.ravel()[index]} if data.task == "congestion" else _surface_cells(data, index)
    table = pl.DataFrame(site_and_time(data, index) | cells).fill_nan(None)
    table = table.with_columns(pl.col(pl.Datetime).dt.strftime("%Y-%m-%d %H:%M:%S"))
    return pd.DataFrame(table.select(name for name in request_columns(model) if name in table).to_dicts())


def _signature(model: Model, answers: pd.DataFrame) -> Any:
    """Inputs are of any type, so that MLflow casts nothing and the reader treats a cell as it would in a file."""
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
    from mlflow.types.schema import AnyType

    def output(name: str) -> ColSpec:
        whole = pd.api.types.is_integer_dtype(answers[name])
        kind = "float" if name.startswith("p_") else "long" if whole else "string"
        return ColSpec(kind, name, required=name != "label" and kind != "float")

    inputs = Schema([ColSpec(AnyType(), name, required) for name, required in request_columns(model).items()])
    params = ParamSchema([ParamSpec("latest", "boolean", False)])
    return ModelSignature(inputs, Schema([output(name) for name in answers]), params)


def requirements() -> list[str]:
    """roadstate's own dependencies, at the versions in use. roadstate itself travels in the model, as code."""
    wanted = (Requirement(line) for line in metadata.requires("roadstate") or ())
    names = [one.name for one in wanted if not one.marker or one.marker.evaluate({"extra": ""})]
    return [f"{name}=={metadata.version(name).partition('+')[0]}" for name in names]


def save_pyfunc(folder: Path, data: Data, target: Path) -> None:
    """Write to `target` a model that `mlflow.pyfunc.load_model` opens. `data` gives its input example."""
    quieten()
    import mlflow.pyfunc

    model = load(folder)
    example = input_example(model, data)
    with tempfile.TemporaryDirectory() as scratch:
        code = Path(scratch, PACKAGE.name)
        shutil.copytree(PACKAGE, code, ignore=shutil.ignore_patterns("__pycache__"))
        mlflow.pyfunc.save_model(
            target,
            python_model=Path(__file__).with_name("pyfunc_model.py"),
            artifacts={"model": str(folder)},
            code_paths=[str(code)],
            pip_requirements=requirements(),
            signature=_signature(model, answer(model, example)),
            input_example=example,
        )
