"""The arguments that the API's functions share: data, and a model."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from roadstate.data.readers.context import some
from roadstate.data.reading import ReadOptions, read
from roadstate.data.sources import SOURCES
from roadstate.data.types import Data, SeriesSet, TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.blocks import InputSettings

if TYPE_CHECKING:
    import pandas as pd

    from roadstate.models.model import Model

    DataSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Data
    ModelSource = str | os.PathLike[str] | Model


def load(model: "ModelSource") -> "Model":
    """Open a model folder once, to predict with it many times."""
    from roadstate.artifacts.folder import load_model

    return load_model(Path(model).expanduser()) if isinstance(model, str | os.PathLike) else model


def _check_content(model: "Model", data: Data) -> None:
    """Nearly any table can be read as series or as road weather, so refuse one that the model has no use for."""
    model.check(data)
    if isinstance(data, SeriesSet):
        model.task.inputs(replace(data, values=data.values[:1]), InputSettings.parse({"context": False}))
    if not isinstance(data, TimeTable) or data.task != "surface" or data.frame_paths or (data.state >= 0).any():
        return
    fitted = model.training.about.options
    wanted = [*fitted.get("continuous_fields", ()), *fitted.get("discrete_fields", ())]
    if not {*data.numbers, *data.categories} & {*wanted}:
        raise RoadstateError(
            f"{data.about.name} has no surface state, no frame and none of the model's fields ({some(wanted)}). "
            "Name its columns as in the data that the model was fitted on."
        )


def _read_for(model: "Model", source: "str | Path | pd.DataFrame", options: ReadOptions) -> Data:
    """Read for the model's task. If that fails because the data is another task's, say that and not the symptom."""
    task, fitted = model.task.name, model.training.about.options
    if isinstance(source, str) and source in SOURCES and not Path(source).exists():
        return read(source, options, fitted)
    try:
        data = read(source, options.model_copy(update={"task": options.task or task}), fitted)
        _check_content(model, data)
    except RoadstateError as fault:
        try:
            other = read(source, options)
        except RoadstateError:
            raise fault from None
        if other.task != task:
            model.check(other)
        raise
    return data


def read_data(source: "DataSource", options: dict[str, Any], model: "Model | None" = None) -> Data:
    """Read with the given `ReadOptions`. For a model, what its training data settled fills in what is left open."""
    parsed = ReadOptions.parse({name: value for name, value in options.items() if value is not None})
    if isinstance(source, Data):
        return source
    table = Path(source) if isinstance(source, os.PathLike) else source
    return _read_for(model, table, parsed) if model else read(table, parsed)
