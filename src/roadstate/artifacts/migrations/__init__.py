"""Bring a model of an earlier format up to date, in memory. The folder itself is never changed."""

from pkgutil import resolve_name

from roadstate.artifacts.stored import Stored

VERSION = 2
STEPS = {1: "roadstate.artifacts.migrations.from_1:migrate"}
"""For each earlier format, the function that turns it into the next."""


def migrate(stored: Stored, version: int) -> Stored:
    """From `version` to VERSION."""
    for step in range(version, VERSION):
        stored = resolve_name(STEPS[step])(stored)
    return stored
