"""The code file of a registered model. MLflow copies it, and runs it to load the model: there is no pickle."""

import threading
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

from roadstate.api.inputs import load
from roadstate.errors import RoadstateError
from roadstate.operations.serving import answer


class RoadstateModel(PythonModel):
    """Raw readings in, the table of `roadstate predict` out."""

    def load_context(self, context: Any) -> None:
        """Open the model folder."""
        self.model = load(context.artifacts["model"])
        # Threads that share the interpreter are slower than a queue, and less fair.
        self.turn = threading.Lock()

    def predict(self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """MLflow's server passes on the message of its own kind of error, and of no other."""
        try:
            with self.turn:
                return answer(self.model, model_input, latest=bool((params or {}).get("latest")))
        except RoadstateError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None


set_model(RoadstateModel())
