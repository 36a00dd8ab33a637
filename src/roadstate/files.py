"""Where roadstate keeps its own files, and how it writes any file: whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from roadstate.errors import RoadstateError

DESKTOP_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")
"""What a file browser leaves in a folder that it has shown."""


def home() -> Path:
    """The folder for downloads, caches, checkpoints and the MLflow database."""
    folder = Path(os.environ.get("ROADSTATE_HOME") or platformdirs.user_data_path("roadstate")).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex[:12]}.part{path.suffix}")


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` only if the block succeeds."""
    if path.is_dir():
        raise RoadstateError(f"{path} is a folder. Give the name of a file to write.")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _beside(path)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_replaceable(folder: Path, what: str, is_own: Callable[[Path], bool]) -> None:
    """Refuse to replace a folder that holds anything but the entries of an earlier `what`."""
    if folder.resolve() == Path.cwd() or folder.is_mount():
        raise RoadstateError(f"{folder} is in use, so {what} cannot take its place. Give a new folder inside it.")
    if not folder.exists():
        return
    if not folder.is_dir():
        raise RoadstateError(f"{folder} is a file and not {what}, so it is left alone. Choose another place.")
    if others := sorted(path.name for path in folder.iterdir() if path.name not in DESKTOP_FILES and not is_own(path)):
        raise RoadstateError(
            f"{folder} holds {others[0]}, which is no part of {what}, so it is left alone. "
            "Move that, or choose another place."
        )


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill. It takes the place of `path` only if the block succeeds.

    The caller decides whether what is at `path` may be lost: see `check_replaceable`.
    """
    path = path.resolve()
    draft, old = _beside(path), _beside(path)
    draft.mkdir(parents=True)
    try:
        yield draft
        if path.exists():
            path.rename(old)
        draft.rename(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_file(path) as draft:
        draft.write_text(text, encoding="utf-8")
