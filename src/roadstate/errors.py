"""The error that users are meant to see."""

from collections.abc import Iterable


class RoadstateError(ValueError):
    """A fault in the input or the set-up. Its message is one line: the cause, then the remedy."""


def unknown(kind: str, name: object, known: Iterable[str]) -> RoadstateError:
    """The error for a name that is not among the known ones."""
    return RoadstateError(f"Unknown {kind} {name!r}. Use one of: {', '.join(known)}.")
