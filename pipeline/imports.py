"""The source that a module depends on. DVC does not follow imports, so the pipeline does."""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import roadstate

ROOTS = {"roadstate": Path(roadstate.__file__).parent.parent, "pipeline": Path(__file__).parent.parent}
INDEXES = ("roadstate", "roadstate.models.registry")
"""They only list other modules by name. A new line in one changes no result."""


def _path(module: str) -> Path | None:
    root = ROOTS.get(module.partition(".")[0])
    if root is None or module in INDEXES:
        return None
    stem = root.joinpath(*module.split("."))
    return next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)


@cache
def _imported(path: Path) -> list[str]:
    """Every name that might be a module, from imports inside functions too."""
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names


def source_hashes(modules: Iterable[str]) -> dict[str, str]:
    """A hash for each of the project's modules that these import, directly or not."""
    hashes, waiting = {}, list(modules)
    while waiting:
        module = waiting.pop()
        if module not in hashes and (path := _path(module)):
            hashes[module] = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
            waiting += _imported(path)
    return dict(sorted(hashes.items()))
