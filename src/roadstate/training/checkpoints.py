"""A place for unfinished work, found again by what the work is."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from roadstate import __version__
from roadstate.files import home


def work_key(*parts: object) -> str:
    """A hash of all that decides a result."""
    return hashlib.sha256(json.dumps([__version__, *parts], sort_keys=True, default=str).encode()).hexdigest()[:32]


def work_folder(key: str) -> Path:
    """Where the work with this key keeps its checkpoints."""
    return home() / "checkpoints" / key


@contextmanager
def resumable(key: str, *, keep: bool = False) -> Iterator[Path]:
    """Yield the work's folder, to one process at a time. Unless `keep`, it is removed once the work succeeds."""
    folder = work_folder(key)
    folder.parent.mkdir(exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        folder.mkdir(exist_ok=True)
        yield folder
        if not keep:
            shutil.rmtree(folder)
