"""What a request to a model that MLflow serves looks like. A task names its own kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from roadstate.data.limits import Limit
from roadstate.models.model import Model

NAME = "The request"
CELLS = Limit(2_000_000, "cells", "Send a shorter period, or use `roadstate predict`.")


@dataclass(frozen=True)
class Requests(ABC):
    """A request holds all its data, frames too, and names no file."""

    model: Model

    @abstractmethod
    def columns(self) -> dict[str, bool]:
        """Each column of a request, and whether it must be there. MLflow drops any other."""

    def answer_columns(self, example: dict[str, Any]) -> dict[str, Any]:
        """The type of each column that an answer may have, given those of the example's answer."""
        return example

    @abstractmethod
    def read(self, request: pd.DataFrame, folder: Path) -> Any:
        """The request as data. `folder` may hold files for as long as it is answered."""

    @abstractmethod
    def example(self, data: Any) -> pd.DataFrame:
        """A small request that is made of the data."""


def requests_of(model: Model) -> Requests:
    """Import the kind that the model's task names."""
    return resolve_name(model.task.requests)(model)
