"""Models in the MLflow registry, by the address `models:/NAME@ALIAS` or `models:/NAME/VERSION`."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from roadstate.errors import RoadstateError, unknown
from roadstate.tracking.store import open_tracking, quieten, store_fault

PYFUNC = "pyfunc"
NAME = r"\w[\w.-]{0,99}"
_ADDRESS = re.compile(rf"models:/({NAME})(?:@([\w-]+)|/([0-9]+))", re.ASCII)


class RegistryDownError(RoadstateError):
    """The store did not answer. It may later."""


@dataclass(frozen=True)
class Version:
    """One version of a registered model."""

    name: str
    number: str
    run_id: str
    artifact: str
    """Its model folder among the run's files."""

    @property
    def address(self) -> str:
        """Means this version for good, wherever an alias moves."""
        return f"models:/{self.name}/{self.number}"


def is_address(model: object) -> bool:
    """Whether a MODEL argument names the registry, rightly or not."""
    return str(model).startswith("models:")


@contextmanager
def reaching_registry() -> Iterator[None]:
    """Turn MLflow's faults into one line."""
    quieten()
    from mlflow.exceptions import MlflowException

    try:
        yield
    except MlflowException as error:
        raise RegistryDownError(
            f"The MLflow registry cannot be used ({store_fault(error)}). Check MLFLOW_TRACKING_URI, and run again."
        ) from None


def aliases() -> dict[str, dict[str, str]]:
    """By registered model, the version that each alias names."""
    with reaching_registry():
        found = open_tracking()[0].search_registered_models(max_results=1000)
    return {model.name: {alias: str(number) for alias, number in model.aliases.items()} for model in found}


def resolve(address: str) -> Version:
    """The version that an address means now. It fetches no files."""
    parts = _ADDRESS.fullmatch(address)
    if not parts:
        raise RoadstateError(f"{address} is no model's address. Write it as models:/NAME@ALIAS or models:/NAME/3.")
    name, alias, number = parts.groups()
    known = aliases()
    if not known:
        raise RoadstateError(f"There is no {address}: the registry is empty. Run `roadstate retrain DATA` first.")
    if name not in known:
        raise unknown("registered model", name, known)
    if alias and alias not in known[name]:
        raise unknown(f"alias of {name}", alias, known[name] or ["a version's number, after a slash"])
    number = number or known[name][alias]
    with reaching_registry():
        versions = {str(one.version): one for one in open_tracking()[0].search_model_versions(f"name = '{name}'")}
    if number not in versions:
        raise unknown(f"version of {name}", number, versions)
    found = versions[number]
    if not found.run_id:
        raise RoadstateError(f"{address} comes from no run of roadstate. Register a model with `roadstate retrain`.")
    # `retrain` registers a model that MLflow can serve. One that was registered by hand is the folder of a `fit`.
    artifact = f"{PYFUNC}/artifacts/model" if found.source.endswith(PYFUNC) else "model"
    return Version(name, number, found.run_id, artifact)


@contextmanager
def fetched(run_id: str, artifact: str) -> Iterator[Path]:
    """A copy of a run's folder, for the length of the block. None of the code that is stored with it runs."""
    with tempfile.TemporaryDirectory() as scratch:
        with reaching_registry():
            folder = open_tracking()[0].download_artifacts(run_id, artifact, scratch)
        yield Path(folder)
