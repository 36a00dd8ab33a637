"""Models in the MLflow registry, and the alias `champion` that names the one in service."""

import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from roadstate.api.inputs import load
from roadstate.data.types import Data
from roadstate.errors import RoadstateError
from roadstate.models.model import Model
from roadstate.operations.drift import Reference
from roadstate.records import load_record, save_record
from roadstate.tracking.registered import NAME, PYFUNC, aliases, fetched, reaching_registry, resolve
from roadstate.tracking.store import open_tracking

CHAMPION = "champion"
REFERENCE = "drift_reference"


@dataclass(frozen=True)
class Champion:
    """The model in service under one name."""

    name: str
    version: str
    model: Model
    reference: Reference


def check_name(name: str) -> None:
    """A name is also a folder's name, and part of a `models:/` address."""
    if not re.fullmatch(NAME, name, re.ASCII):
        raise RoadstateError(f"{name!r} cannot name a registered model. Use letters, digits, '.', '_' and '-'.")


def champion_versions() -> dict[str, str]:
    """The champion's version, for each name that has one."""
    return {name: known[CHAMPION] for name, known in aliases().items() if CHAMPION in known}


def load_champion(name: str) -> Champion | None:
    """Fetch the champion's model folder. None of the code that is stored with it runs."""
    check_name(name)
    if name not in champion_versions():
        return None
    version = resolve(f"models:/{name}@{CHAMPION}")
    with fetched(version.run_id, REFERENCE) as folder:
        reference = load_record(Reference, folder / REFERENCE)
    return Champion(name, version.number, load(version.address), reference)


def register(folder: Path, data: Data, name: str, run_id: str, tags: Mapping[str, str]) -> str:
    """Add a model, with the data that it was fitted on, as a new version. The version comes last, so it is whole."""
    from roadstate.operations.pyfunc_export import save_pyfunc

    check_name(name)
    model = load(folder)
    with reaching_registry(), tempfile.TemporaryDirectory() as scratch:
        client, files = open_tracking()[0], Path(scratch, "files")
        save_pyfunc(Path(shutil.copytree(folder, Path(scratch, "model"))), data, files / PYFUNC)
        save_record(Reference.of(model, data), files / REFERENCE / REFERENCE)
        client.log_artifacts(run_id, str(files))
        if not client.search_registered_models(f"name = '{name}'"):
            client.create_registered_model(name, {"task": model.task.name})
        source = f"{client.get_run(run_id).info.artifact_uri}/{PYFUNC}"
        return str(client.create_model_version(name, source, run_id, dict(tags)).version)


def promote(name: str, version: str, *, beaten: str | None) -> None:
    """Move the alias, unless it has left the version that was `beaten` in the meantime."""
    if (current := champion_versions().get(name)) != beaten:
        raise RoadstateError(f"Version {current} became the champion of {name} during this run. Retrain again.")
    with reaching_registry():
        open_tracking()[0].set_registered_model_alias(name, CHAMPION, version)
