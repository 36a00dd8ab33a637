"""Tell what state a road is in, now and in the next hours. The names here are the Python API."""

from pkgutil import resolve_name
from typing import Any

__version__ = "0.2.0"

_API = {
    "RoadstateError": "roadstate.errors",
    "SeriesClassifier": "roadstate.api.estimator",
    "evaluate": "roadstate.api.evaluate",
    "explain": "roadstate.api.explain",
    "fit": "roadstate.api.fit",
    "inspect": "roadstate.api.inspect",
    "label": "roadstate.api.label",
    "load": "roadstate.api.inputs",
    "predict": "roadstate.api.predict",
    "preview": "roadstate.api.preview",
    "register_model": "roadstate.models.registry",
    "register_task": "roadstate.tasks.registry",
}
__all__ = list(_API)


def __getattr__(name: str) -> Any:
    """Import on first use, since torch alone takes longer than a command's help may."""
    if name not in _API:
        raise AttributeError(f"module 'roadstate' has no attribute {name!r}")
    return resolve_name(f"{_API[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
