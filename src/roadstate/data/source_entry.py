"""What an entry in `sources` states about a data set."""

from dataclasses import dataclass, field
from typing import Any

from roadstate.data.types import About


@dataclass(frozen=True)
class File:
    """One file of a data set. With no `url`, `record` or `bundled`, only the mirror can supply it."""

    name: str
    """Its path within the data set's folder."""
    md5: str | None = None
    url: str | None = None
    record: str | None = None
    """The address of a Zenodo record, whose listing gives the file's URL and its checksum."""
    bundled: bool = False


@dataclass(frozen=True, kw_only=True)
class Source:
    """A known data set."""

    task: str
    about: About
    steps_per_day: int
    credit: str
    files: tuple[File, ...] = ()
    """The readings: for series, the training file and then the test file. Empty where simulated."""
    sites: File | None = None
    """The sites' coordinates. `fetch` puts this file beside the readings."""
    extras: tuple[File, ...] = ()
    """Further files that are fetched, and are no readings."""
    options: dict[str, Any] = field(default_factory=dict)
    """Values for `ReadOptions`."""
    simulator: str | None = None
    """The module in `data.simulators` whose `write(folder)` makes the files."""

    @property
    def all_files(self) -> list[File]:
        return [*self.files, *filter(None, [self.sites]), *self.extras]
