"""The model folder: JSON and safetensors only, so that loading one runs no code from it."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from roadstate.errors import RoadstateError
from roadstate.features.modality import ModalitySettings
from roadstate.files import atomic_folder
from roadstate.models.fitting import modality_type
from roadstate.models.model import Model, Training
from roadstate.models.network import Shape
from roadstate.models.registry import network_type
from roadstate.records import load_record, save_record
from roadstate.tasks.registry import task_type
from roadstate.training.device import device

FORMAT, VERSION = "roadstate-model", 1
MANIFEST, WEIGHTS = "model.json", "weights.safetensors"
REPORT, FIGURES = "report.md", "figures"
DESKTOP_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")
"""What a file browser leaves in a folder that it has shown."""


def _manifest(folder: Path) -> dict | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == FORMAT else None


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stem(modality: str) -> str:
    return modality.partition(":")[0]


def own_files(folder: Path) -> list[Path]:
    """All that `fit` wrote into a model folder."""
    listed = (_manifest(folder) or {}).get("files")
    return [folder / name for name in (MANIFEST, REPORT, FIGURES, *(listed if isinstance(listed, dict) else ()))]


def check_target(folder: Path) -> None:
    """Refuse a place where writing a model would destroy anything but an earlier model."""
    if folder.resolve() == Path.cwd() or folder.is_mount():
        raise RoadstateError(f"The model takes the place of {folder}, which is in use. Give a new folder inside it.")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if _manifest(folder) is None:
        raise RoadstateError(f"{folder} exists and is not a model folder, so it is left alone. Choose another --out.")
    own = {*DESKTOP_FILES, *(path.name for path in own_files(folder))}
    if others := sorted(path.name for path in folder.iterdir() if path.name not in own):
        raise RoadstateError(f"{folder} holds {others[0]}, which is not the model's. Move it, or choose another --out.")


@contextmanager
def model_folder(model: Model, folder: Path) -> Iterator[Path]:
    """Write a model, and yield the unfinished folder for its report. It replaces `folder` on success."""
    check_target(folder)
    with atomic_folder(folder) as draft:
        records = {"task": model.task, "training": model.training, "shape": model.network.shape}
        for stem, record in (records | {_stem(name): part for name, part in model.modalities.items()}).items():
            save_record(record, draft / stem)
        weights = {
            name: value.detach().cpu().contiguous().clone() for name, value in model.network.state_dict().items()
        }
        (draft / WEIGHTS).write_bytes(save(weights))
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "model": model.name,
            "task": model.task.name,
            "settings": model.settings.model_dump(mode="json"),
            "files": {path.name: _checksum(path) for path in sorted(draft.iterdir())},
        }
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        yield draft


def save_model(model: Model, folder: Path) -> None:
    """Write a model folder with no report."""
    with model_folder(model, folder):
        pass


def _load(folder: Path, manifest: dict) -> Model:
    for name, checksum in manifest["files"].items():
        if _checksum(folder / Path(name).name) != checksum:
            raise ValueError(f"{name} is cut off or changed")
    kind = network_type(manifest["model"])
    settings = kind.Settings.parse(manifest["settings"])
    with torch.random.fork_rng():
        network = kind(load_record(Shape, folder / "shape"), settings)
    network.load_state_dict(load_file(folder / WEIGHTS))
    wanted = settings.modalities() if isinstance(settings, ModalitySettings) else ()
    return Model(
        task=load_record(task_type(manifest["task"]), folder / "task"),
        modalities={
            name: load_record(modality_type(name), folder / _stem(name))
            for name in wanted
            if f"{_stem(name)}.json" in manifest["files"]
        },
        network=network.to(device()).eval(),
        training=load_record(Training, folder / "training"),
    )


def load_model(folder: Path) -> Model:
    """Read a model folder, wherever it has been moved to."""
    manifest = _manifest(folder)
    if manifest is None:
        state = f"has no readable {MANIFEST} of roadstate's" if folder.exists() else "does not exist"
        raise RoadstateError(f"{folder} {state}. Give a folder that `roadstate fit` wrote.")
    if manifest.get("version") != VERSION:
        raise RoadstateError(
            f"{folder} is in model format {manifest.get('version')!r}, and this roadstate reads {VERSION}. "
            "Upgrade roadstate, or fit anew."
        )
    try:
        return _load(folder, manifest)
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
        SafetensorError,
    ) as error:
        cause = " ".join(str(error).split())[:160]
        raise RoadstateError(f"The model in {folder} is damaged ({cause}). Copy it again, or fit anew.") from error
