"""The mark and the words of each class, on the page and on the dashboard."""

from collections.abc import Sequence

LOOKS = {
    "low": ("clear", "Low congestion"),
    "moderate": ("middle", "Moderate congestion"),
    "high": ("severe", "High congestion"),
    "dry_wet": ("clear", "Dry or wet"),
    "slush": ("middle", "Slush"),
    "snow_ice": ("severe", "Snow or ice"),
}
DOUBTS = {
    "suspect": "the sensor is stuck, or has dropped to 0",
    "no_view": "the camera does not show the road",
    "unreadable": "the frame cannot be read",
}
"""Why a site that is not stale has no answer, by its status."""


def class_looks(classes: Sequence[str]) -> list[tuple[str, str]]:
    """Each class's mark and words. A class of another task goes by its name, and its place from clear to severe."""
    marks = ["clear", *["middle"] * (len(classes) - 2), "severe"]
    return [LOOKS.get(name, (mark, name)) for name, mark in zip(classes, marks, strict=True)]
