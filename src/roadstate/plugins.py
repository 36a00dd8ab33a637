"""Modules outside the package that register models or tasks of their own."""

import os
from functools import cache
from importlib import import_module, metadata

from roadstate.errors import RoadstateError

VARIABLE = "ROADSTATE_PLUGINS"
ENTRY_POINTS = "roadstate.plugins"


def plugin_modules() -> list[str]:
    """Those that installed packages declare, then those that the environment names, with commas between."""
    declared = [entry.module for entry in metadata.entry_points(group=ENTRY_POINTS)]
    named = [name.strip() for name in os.environ.get(VARIABLE, "").split(",")]
    return [name for name in (*declared, *named) if name]


@cache
def load_plugins() -> None:
    """Import each once. A model folder never names a module, so opening one cannot start other code."""
    for name in plugin_modules():
        try:
            import_module(name)
        except ImportError as error:
            raise RoadstateError(
                f"The plugin {name} cannot be imported ({error}). Install it, or put its folder on PYTHONPATH."
            ) from None
