"""The model folder: JSON, safetensors and plain text only, so that loading one runs no code from it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from roadstate.artifacts.migrations import STEPS, VERSION, migrate
from roadstate.artifacts.stored import Stored
from roadstate.errors import RoadstateError
from roadstate.files import atomic_folder, check_replaceable
from roadstate.models.model import Model, Training
from roadstate.models.registry import predictor_type
from roadstate.models.supplements.base import supplement_types
from roadstate.records import files_under, prefixed, read_record, record_files
from roadstate.tasks.registry import task_type

FORMAT = "roadstate-model"
MANIFEST = "model.json"
REPORT = "report.md"
FIGURES = "figures"
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError)


def _manifest(folder: Path) -> dict | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == FORMAT else None


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _manifest_checksum(manifest: dict) -> str:
    """Of its other entries, however they are spaced or ordered."""
    entries = {key: value for key, value in manifest.items() if key != "checksum"}
    return _checksum(json.dumps(entries, sort_keys=True).encode())


def own_files(folder: Path) -> list[Path]:
    """All that `fit` wrote into a model folder."""
    listed = (_manifest(folder) or {}).get("files")
    return [folder / name for name in (MANIFEST, REPORT, FIGURES, *(listed if isinstance(listed, dict) else ()))]


def check_target(folder: Path) -> None:
    """Refuse a place where writing a model would destroy anything but an earlier model."""
    own = own_files(folder) if _manifest(folder) else []
    check_replaceable(folder, "a model folder", own.__contains__)


@contextmanager
def model_folder(model: Model, folder: Path) -> Iterator[Path]:
    """Write a model, and yield the unfinished folder for its report. It replaces `folder` on success."""
    check_target(folder)
    files = model.predictor.files() | record_files(model.task, "task") | record_files(model.training, "training")
    for name, supplement in model.supplements.items():
        files |= prefixed(supplement.files(), f"{name}-")
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "model": model.name,
        "task": model.task.name,
        "settings": model.settings.model_dump(mode="json"),
        "files": {name: _checksum(content) for name, content in sorted(files.items())},
    }
    manifest["checksum"] = _manifest_checksum(manifest)
    with atomic_folder(folder) as draft:
        for name, content in files.items():
            (draft / name).write_bytes(content)
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        yield draft


def save_model(model: Model, folder: Path) -> None:
    """Write a model folder with no report."""
    with model_folder(model, folder):
        pass


def _read(folder: Path, manifest: dict) -> Stored:
    signed = manifest["version"] > 1 or "checksum" in manifest
    if signed and manifest["checksum"] != _manifest_checksum(manifest):
        raise ValueError(f"{MANIFEST} is changed")
    files = {name: (folder / Path(name).name).read_bytes() for name in manifest["files"]}
    for name, content in files.items():
        if _checksum(content) != manifest["files"][name]:
            raise ValueError(f"{name} is cut off or changed")
    return Stored(model=manifest["model"], task=manifest["task"], settings=manifest["settings"], files=files)


def _build(stored: Stored) -> Model:
    kind = predictor_type(stored.model)
    task = read_record(task_type(stored.task), stored.files, "task")
    supplied = {name: files for name in task.supplements if (files := files_under(stored.files, f"{name}-"))}
    return Model(
        task=task,
        supplements={name: supplement_types(task)[name].from_files(files) for name, files in supplied.items()},
        predictor=kind.from_files(stored.files, kind.Settings.parse(stored.settings)),
        training=read_record(Training, stored.files, "training"),
    )


def load_model(folder: Path) -> Model:
    """Read a model folder of any format so far, wherever it has been moved to."""
    manifest = _manifest(folder)
    if manifest is None:
        state = f"has no readable {MANIFEST} of roadstate's" if folder.exists() else "does not exist"
        raise RoadstateError(f"{folder} {state}. Give a folder that `roadstate fit` wrote.")
    if manifest.get("version") not in (*STEPS, VERSION):
        raise RoadstateError(
            f"{folder} is in model format {manifest.get('version')!r}, and this roadstate reads up to {VERSION}. "
            "Upgrade roadstate, or fit anew."
        )
    try:
        return _build(migrate(_read(folder, manifest), manifest["version"]))
    except RoadstateError as error:
        raise RoadstateError(f"The model in {folder} cannot be opened here. {error}") from error
    except _DAMAGE as error:
        cause = " ".join(str(error).split())[:160]
        raise RoadstateError(f"The model in {folder} is damaged ({cause}). Copy it again, or fit anew.") from error
