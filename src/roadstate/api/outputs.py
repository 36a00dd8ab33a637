"""Checks on where results go, made before the work and not after it."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from roadstate.errors import RoadstateError

TABLE_SUFFIXES = (".csv", ".parquet")
MAP_SUFFIX = ".geojson"


def check_suffix(path: Path, known: Sequence[str] = (*TABLE_SUFFIXES, MAP_SUFFIX)) -> None:
    """Refuse a file whose suffix names none of the formats."""
    if path.suffix.lower() not in known:
        raise RoadstateError(f"The suffix of {path} names no format for this table. End it in {' or '.join(known)}.")


def is_map(path: Path | None) -> bool:
    """Whether a file is to be GeoJSON."""
    return path is not None and path.suffix.lower() == MAP_SUFFIX


def check_writable(path: Path) -> None:
    """Refuse a path beside which nothing can be created. Folders that are missing on the way are no obstacle."""
    nearest = next(folder for folder in path.resolve().parents if os.path.lexists(folder))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise RoadstateError(f"{path} cannot be written ({nearest}: {error.strerror}). Choose another place.") from None


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuse to write over an input, over a table in a folder that is read, or twice to one file."""
    read = [path.resolve() for source in inputs if source and (path := Path(source).expanduser()).exists()]
    written = []
    for output in filter(None, outputs):
        path = output.resolve()
        if path.exists():
            if not path.is_file():
                kind = "a folder" if path.is_dir() else "no plain file"
                raise RoadstateError(f"{output} is {kind}. Give the name of a file to write.")
            inside = path.suffix != ".html" and any(map(path.is_relative_to, read))
            if inside or any(map(path.samefile, read)):
                raise RoadstateError(f"{output} is among the inputs, so it is left alone. Write to another place.")
        if path in written:
            raise RoadstateError(f"{output} is given for two outputs. Give each its own name.")
        check_writable(output)
        written.append(path)
