"""Dataclasses that hold arrays, stored as JSON beside safetensors. Loading one runs no code from it."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import PlainSerializer, PlainValidator, SerializationInfo, TypeAdapter, ValidationInfo
from safetensors.numpy import load, load_file, save

from roadstate.files import atomic_file

T = TypeVar("T")
Files = dict[str, bytes]
"""Files in memory, by name."""


def _put(array: np.ndarray, info: SerializationInfo) -> dict[str, str]:
    arrays: Any = info.context
    key = str(len(arrays))
    arrays[key] = np.ascontiguousarray(array.view(np.int64) if array.dtype.kind == "M" else array)
    return {"array": key, "dtype": str(array.dtype)}


def _get(entry: dict[str, str], info: ValidationInfo) -> np.ndarray:
    arrays: Any = info.context
    return arrays[entry["array"]].view(entry["dtype"])


Array = Annotated[np.ndarray, PlainValidator(_get), PlainSerializer(_put)]
"""A field that holds numbers, booleans or datetime64. Text goes in tuples."""


def _flatten(record: object) -> tuple[bytes, dict[str, np.ndarray]]:
    arrays: dict[str, np.ndarray] = {}
    return TypeAdapter(type(record)).dump_json(record, context=arrays, indent=1), arrays


def record_files(record: object, stem: str) -> Files:
    """A record as `stem`.safetensors and `stem`.json."""
    text, arrays = _flatten(record)
    return {f"{stem}.safetensors": save(arrays), f"{stem}.json": text}


def read_record(kind: type[T], files: Files, stem: str) -> T:
    """The reverse of `record_files`."""
    return TypeAdapter(kind).validate_json(files[f"{stem}.json"], context=load(files[f"{stem}.safetensors"]))


def prefixed(files: Files, prefix: str) -> Files:
    """The files of one part of a whole, under names that no other part has."""
    return {prefix + name: content for name, content in files.items()}


def files_under(files: Files, prefix: str) -> Files:
    """The reverse of `prefixed`."""
    return {name.removeprefix(prefix): content for name, content in files.items() if name.startswith(prefix)}


def save_record(record: object, path: Path) -> None:
    """Write `path`.safetensors and `path`.json."""
    for name, content in record_files(record, path.name).items():
        with atomic_file(path.with_name(name)) as draft:
            draft.write_bytes(content)


def load_record(kind: type[T], path: Path) -> T:
    """Read what `save_record` wrote. Its arrays may be large, so their file is not held in memory beside them."""
    arrays = load_file(path.with_name(path.name + ".safetensors"))
    return TypeAdapter(kind).validate_json(path.with_name(path.name + ".json").read_bytes(), context=arrays)


def digest(record: object) -> str:
    """A hash of a record's whole content."""
    text, arrays = _flatten(record)
    total = hashlib.sha256(text)
    for array in arrays.values():
        total.update(array.reshape(-1).view(np.uint8).data)
    return total.hexdigest()
