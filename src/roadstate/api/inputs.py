"""The arguments that the API's functions share: data, and a model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roadstate.data.reading import ReadOptions, read
from roadstate.data.types import Data, SeriesSet, TimeTable

if TYPE_CHECKING:
    import pandas as pd

    from roadstate.training.model import Model

    DataSource = str | os.PathLike[str] | pd.DataFrame | Data
    ModelSource = str | os.PathLike[str] | Model


def load(model: "ModelSource") -> "Model":
    """Open a model folder once, to predict with it many times."""
    from roadstate.training.folder import load_model

    return load_model(Path(model)) if isinstance(model, str | os.PathLike) else model


def read_data(source: "DataSource", options: dict[str, Any], model: "Model | None" = None) -> Data:
    """Read with the given `ReadOptions`. For a model, what its training data settled fills in what is left open."""
    given = {name: value for name, value in options.items() if value is not None}
    parsed = ReadOptions.parse(given if model is None else {"task": model.task.name} | given)
    if isinstance(source, SeriesSet | TimeTable):
        return source
    return read(source, parsed, model.training.about.options if model else None)
