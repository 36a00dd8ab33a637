"""The code that can change a stage's result. DVC does not follow imports, so the pipeline does."""

import ast
import hashlib
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from roadstate import __version__

LOCK = Path("requirements.lock")
NO_EFFECT = (
    # They only list other modules or data sets. What a stage takes from one is in its recipe.
    "roadstate.data.sources",
    "roadstate.models.registry",
    "roadstate.tasks.registry",
    "roadstate.plugins",
    # They decide where work runs, where it is recorded, and what the user is told.
    "pipeline.cluster",
    "pipeline.tracking",
    "roadstate.tracking",
    "roadstate.data.download",
    "roadstate.errors",
    "roadstate.files",
    "roadstate.progress",
    "roadstate.retries",
    # No stage is given a file of the coming weather.
    "roadstate.data.forecasts.attach",
    "roadstate.data.forecasts.files",
    # A stage opens only the models that this very code has written.
    "roadstate.artifacts.migrations",
    # The libraries for those.
    "filelock",
    "httpx",
    "ruamel",
)
DISTRIBUTIONS = {"PIL": "pillow", "dateutil": "python-dateutil", "sklearn": "scikit-learn", "yaml": "pyyaml"}
"""Where a library is installed under another name than it is imported by."""


def code_of(modules: Iterable[str]) -> dict[str, dict[str, str]]:
    """A hash of each file that these modules use, directly or not, and the locked version of each library."""
    waiting = list(modules)
    own = {"roadstate", "pipeline", *(_top(module) for module in waiting)}
    source: dict[str, str] = {}
    libraries: dict[str, str] = {}
    seen = {"roadstate"}  # The package itself only lists the API.
    while waiting:
        module = waiting.pop()
        if module in seen or any(f"{module}.".startswith(f"{name}.") for name in NO_EFFECT):
            continue
        seen.add(module)
        package = _top(module)
        if module == "roadstate.__version__":
            libraries[package] = __version__  # A model folder states it.
        elif package in own:
            if path := _path(module):
                source |= _hashes(module, path)
                waiting += _imported(module, path)
        elif package not in sys.stdlib_module_names:
            name = DISTRIBUTIONS.get(package, package.lower().replace("_", "-"))
            libraries[name] = _locked(LOCK.read_text(encoding="utf-8")).get(name, "not locked")
    return {"source": dict(sorted(source.items())), "libraries": dict(sorted(libraries.items()))}


def file_hash(path: Path) -> str:
    """Of its content."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]


def _top(module: str) -> str:
    return module.partition(".")[0]


@cache
def _path(module: str) -> Path | None:
    """Found without importing anything."""
    spec = find_spec(_top(module))
    if spec is None:
        return None
    place = Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))
    stem = place.parent.joinpath(*module.split("."))
    return next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)


@cache
def _nodes(path: Path) -> list[ast.AST]:
    return list(_running_nodes(ast.parse(path.read_bytes())))


def _running_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """All but those that only a type checker reads."""
    yield node
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from _running_nodes(child)


@cache
def _imported(module: str, path: Path) -> list[str]:
    """Every name that might be a module, from imports inside functions too."""
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    names = []
    for node in _nodes(path):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            names += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
    return names


@cache
def _hashes(module: str, path: Path) -> dict[str, str]:
    """The module's own, and those of the files beside it that it names, such as weights or a folder of templates."""
    hashes = {module: file_hash(path)}
    texts = [node.value for node in _nodes(path) if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    named = {text.partition("/")[0] for text in texts}
    for entry in path.parent.iterdir() if "." in module else ():
        if (entry / "__init__.py").exists() or entry.suffix == ".py" or entry.name == "__pycache__":
            continue
        files = [file for file in (entry, *entry.rglob("[!.]*")) if file.is_file()]
        # A template may include others of its kind.
        kinds = {file.suffix for file in files if named & {entry.name, file.name}}
        for file in files:
            if file.suffix in kinds:
                hashes[f"{module} {file.relative_to(path.parent).as_posix()}"] = file_hash(file)
    return hashes


@cache
def _locked(lock: str) -> dict[str, str]:
    """Each library's versions, for whichever Python or system: so every machine writes the same recipe."""
    versions = defaultdict(list)
    for line in lock.splitlines():
        name, _, version = line.partition(";")[0].strip().partition("==")
        versions[name].append(version)
    return {name: ", ".join(listed) for name, listed in versions.items()}
