"""The arguments that the API's functions share: data, and a model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from roadstate.data.reading import ReadOptions, read
from roadstate.data.sources import SOURCES
from roadstate.data.types import Data
from roadstate.errors import RoadstateError
from roadstate.models.registry import PRETRAINED
from roadstate.tasks.registry import task_type
from roadstate.tracking.registered import fetched, is_address, resolve

if TYPE_CHECKING:
    import pandas as pd

    from roadstate.models.model import Model
    from roadstate.tasks.base import Task

    DataSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Data
    ModelSource = str | os.PathLike[str] | Model


def load(model: "ModelSource", settings: dict[str, Any] | None = None) -> "Model":
    """Open a model folder, or `models:/NAME@ALIAS`, once for many predictions. `pretrained` alone takes `settings`."""
    from roadstate.artifacts.folder import MANIFEST, load_model

    if isinstance(model, str | os.PathLike) and os.fspath(model) == PRETRAINED and not Path(model, MANIFEST).exists():
        from roadstate.models.networks.speednet.pretrained import pretrained_model

        return pretrained_model(settings)
    if settings:
        raise RoadstateError("A fitted model keeps the settings of its fit. Fit again with them, or use `pretrained`.")
    if isinstance(model, str | os.PathLike) and is_address(model):
        version = resolve(str(model))
        with fetched(version.run_id, version.artifact) as folder:
            return load_model(folder)
    return load_model(Path(model).expanduser()) if isinstance(model, str | os.PathLike) else model


def task_for(data: Data, options: dict[str, Any]) -> "type[Task]":
    """The task that the options name, or else the data's own."""
    return task_type(options.get("task") or data.task)


def _read_for(
    model: "Model", source: "str | Path | pd.DataFrame", options: ReadOptions, latest: bool, part: bool
) -> Data:
    """Read for the model's task. If that fails because the data is another task's, say that and not the symptom."""
    task, fitted = model.task.reads, model.training.about.options
    last_s = round(model.look_back * 86_400 / model.task.steps_per_day) if latest and model.task.horizons_min else None
    if isinstance(source, str) and source in SOURCES and not Path(source).exists():
        return read(source, options, fitted, last_s=last_s)
    try:
        data = read(source, options.model_copy(update={"task": options.task or task}), fitted, last_s=last_s, part=part)
        model.for_data(data).check(data)
    except RoadstateError as fault:
        try:
            other = read(source, options, last_s=last_s)
        except RoadstateError:
            raise fault from None
        if other.task != task:
            model.check(other)
        raise
    return data


def read_data(
    source: "DataSource",
    options: dict[str, Any],
    model: "Model | None" = None,
    *,
    latest: bool = False,
    part: bool = False,
) -> Data:
    """Read with the given `ReadOptions`. For a model, what its training data settled fills in what is left open.

    With `latest`, only the steps that the model looks back on are kept, up to `as_of` or the bulk of the sites.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if "task" in given:
        given["task"] = task_type(given["task"]).reads
    parsed = ReadOptions.parse(given)
    if isinstance(source, Data):
        return source
    table = Path(source) if isinstance(source, os.PathLike) else source
    return _read_for(model, table, parsed, latest, part) if model else read(table, parsed, part=part)
