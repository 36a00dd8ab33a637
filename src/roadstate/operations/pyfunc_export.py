"""A model folder as an MLflow pyfunc model, with its code, requirements, signature and input example."""

import shutil
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

import polars as pl
from packaging.requirements import Requirement

from roadstate.api.inputs import load
from roadstate.data.types import Data
from roadstate.models.model import Model
from roadstate.operations.requests.base import requests_of
from roadstate.operations.serving import answer_table
from roadstate.tracking.store import quieten

PACKAGE = Path(__file__).parent.parent
ALWAYS_FILLED = ("case", "site", "time", "horizon_min", "status", "valid_time")


def _signature(model: Model, answers: pl.DataFrame) -> Any:
    """Inputs are of any type, so that MLflow casts nothing and the reader treats a cell as it would in a file."""
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
    from mlflow.types.schema import AnyType

    def output(name: str, dtype: pl.DataType) -> ColSpec:
        kind = "float" if dtype.is_float() else "long" if dtype.is_integer() else "string"
        return ColSpec(kind, name, required=name in ALWAYS_FILLED)

    outputs = requests_of(model).answer_columns(dict(answers.schema))
    inputs = Schema([ColSpec(AnyType(), name, required) for name, required in requests_of(model).columns().items()])
    params = ParamSchema([ParamSpec("latest", "boolean", False)])
    return ModelSignature(inputs, Schema([output(*column) for column in outputs.items()]), params)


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
    example = requests_of(model).example(data)
    with tempfile.TemporaryDirectory() as scratch:
        code = Path(scratch, PACKAGE.name)
        shutil.copytree(PACKAGE, code, ignore=shutil.ignore_patterns("__pycache__"))
        mlflow.pyfunc.save_model(
            target,
            python_model=Path(__file__).with_name("pyfunc_model.py"),
            artifacts={"model": str(folder)},
            code_paths=[str(code)],
            pip_requirements=requirements(),
            signature=_signature(model, answer_table(model, example)),
            input_example=example,
        )
