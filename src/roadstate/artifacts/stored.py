"""A model folder's content, in memory."""

from dataclasses import dataclass
from typing import Any

from roadstate.records import Files


@dataclass(frozen=True, kw_only=True)
class Stored:
    """What the manifest says, and the files that it lists."""

    model: str
    task: str
    settings: dict[str, Any]
    files: Files
