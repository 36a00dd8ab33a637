"""How much input is accepted. Each limit is far above real use, and is checked before memory is spent."""

from dataclasses import dataclass

from roadstate.errors import RoadstateError


@dataclass(frozen=True)
class Limit:
    """The most there may be of something."""

    most: int
    what: str
    remedy: str

    def check(self, count: int, subject: str) -> None:
        """Refuse `subject` if it has more than the limit."""
        if count > self.most:
            raise RoadstateError(
                f"{subject} has {count:,} {self.what} or more, over the limit of {self.most:,}. {self.remedy}"
            )


_SHORTEN = "Use a shorter period or fewer sites."

FILE_BYTES = Limit(8_000_000_000, "bytes", _SHORTEN)
WORKBOOK_BYTES = Limit(500_000_000, "bytes unpacked", "Save it as CSV or Parquet.")
LINE_LENGTH = Limit(16_000_000, "characters in one line", "Check that it is a table.")
ROWS = Limit(100_000_000, "rows", _SHORTEN)
PADDING = Limit(30_000_000, "cells absent from short rows", "Check that its rows are of like length.")
COLUMNS = Limit(50_000, "columns", "Use fewer sites, or shorter series.")
SITES = Limit(50_000, "sites", "Use fewer sites, or name the right column with --site-column.")
FIELDS = Limit(500, "fields", "Leave some out with --ignore-columns.")
STEPS = Limit(10_000_000, "grid steps", "Check its first and last times, or set a longer --step-min.")
GRID = Limit(
    200_000_000,
    "grid values (steps × sites × fields)",
    "Check its first and last times, use fewer sites, or set a longer --step-min.",
)
SERIES_LENGTH = Limit(20_000, "steps in one series", "Cut or resample the series.")
SERIES_VALUES = Limit(200_000_000, "values (cases × channels × steps)", "Use fewer or shorter series.")
IMAGES = Limit(200_000, "images", "Use fewer of them.")
MAX_IMAGE_PIXELS = 50_000_000
