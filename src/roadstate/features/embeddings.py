"""Embeddings from frozen encoders, computed once and kept by content."""

import hashlib
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from roadstate.files import atomic_file, home
from roadstate.progress import progress

SHARD = 1024
"""Embeddings to a file, and so the most that an interrupted run loses."""


def _held(path: Path, wanted: Container[bytes]) -> dict[bytes, np.ndarray]:
    """The wanted embeddings in one file. Of a file that has none, only the keys are read."""
    with safe_open(path, "numpy") as shard:
        rows = {key: row for row, key in enumerate(map(bytes, shard.get_tensor("keys"))) if key in wanted}
        return dict(zip(rows, shard.get_tensor("vectors")[list(rows.values())], strict=True)) if rows else {}


@dataclass(frozen=True)
class EmbeddingCache:
    """Looks embeddings up in all its folders, and adds new ones to the first."""

    folders: tuple[Path, ...]

    @classmethod
    def default(cls, *others: Path) -> "EmbeddingCache":
        """The user's own cache, with any others to read from."""
        return cls((home() / "embeddings", *others))

    def get(self, encoder: str, keys: Sequence[bytes], encode: Callable[[list[int]], np.ndarray]) -> np.ndarray:
        """[len(keys), D] for items with these SHA-256 digests.

        `encoder` names all else that the embeddings depend on. `encode` is given the positions of new items.
        """
        shelf = hashlib.sha256(encoder.encode()).hexdigest()[:16]
        wanted = {key: position for position, key in enumerate(keys)}
        found: dict[bytes, np.ndarray] = {}
        for folder in self.folders:
            for path in sorted((folder / shelf).glob("[!.]*.safetensors")):
                found.update(_held(path, wanted))
        new = [key for key in wanted if key not in found]
        for start in progress(range(0, len(new), SHARD), "encoding", unit=f"×{SHARD}"):
            part = new[start : start + SHARD]
            vectors = np.ascontiguousarray(encode([wanted[key] for key in part]), np.float32)
            packed = b"".join(part)
            name = f"{hashlib.sha256(packed).hexdigest()[:16]}.safetensors"
            with atomic_file(self.folders[0] / shelf / name) as draft:
                draft.write_bytes(save({"keys": np.frombuffer(packed, np.uint8).reshape(-1, 32), "vectors": vectors}))
            found.update(zip(part, vectors, strict=True))
        return np.stack([found[key] for key in keys])
