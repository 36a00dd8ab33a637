"""The collected data on disk: a plain `surface` table for each day, frames, `sites.csv` and `store.json`.

Every file is replaced whole, and a cell that has a value is never changed. So a run that is killed, or run
twice, loses and doubles nothing. A run opens only the days that it writes to, however large the store is.
"""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from pathlib import Path

import filelock
from pydantic import BaseModel, ValidationError

from roadstate.data.digitraffic.columns import Cells, header
from roadstate.data.digitraffic.options import Selection
from roadstate.data.digitraffic.stations import Site
from roadstate.errors import RoadstateError
from roadstate.files import atomic_file, write_text

FORMAT_VERSION = 1
MANIFEST = "store.json"
WORK = ".collector"


class Manifest(BaseModel):
    """What `store.json` holds."""

    format: str = "roadstate-digitraffic"
    format_version: int = FORMAT_VERSION
    credit: str = "Source: Fintraffic / digitraffic.fi, license CC 4.0 BY"
    licence: str = "https://creativecommons.org/licenses/by/4.0/"
    changes: str = "Thinned to 20 minutes, paired by distance, surface states grouped into three classes."
    selection: Selection = Selection()
    following: list[str] = []
    """The sites that the selection came to."""
    sites: dict[str, Site] = {}
    """Every site that was ever followed, with its sensors and their distances."""


class Snapshot(BaseModel):
    """Values that the service keeps no history of. They wait here for the rows that come after them."""

    site: str
    time: datetime
    cells: Cells


class Memory(BaseModel):
    """What one run leaves to the next. No collected row depends on it."""

    open_days: set[date] = set()
    optical_sensor: int | None = None
    snapshots: list[Snapshot] = []
    frame_digests: dict[str, list[str]] = {}
    """By site: the hashes of its latest frames, by which a frozen camera shows."""
    frame_tries: dict[datetime, dict[str, int]] = {}
    """By time and site: the runs that got no usable frame."""


def stamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


class Store:
    """An open store. Get one from `open_store`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = _read_manifest(folder / MANIFEST)
        self.cache = folder / WORK / "replies"
        self.new_rows = 0
        self._days: dict[date, dict[tuple[str, str], Cells]] = {}
        self._changed: set[date] = set()
        self._memory_file = folder / WORK / "memory"
        try:
            self.memory = Memory.model_validate_json(self._memory_file.read_bytes())
        except (FileNotFoundError, ValidationError):
            self.memory = Memory()

    def follow(self, selection: Selection, sites: list[Site]) -> None:
        """Record which cameras runs collect from now on."""
        known = self.manifest.sites | {site.id: site for site in sites}
        changes = {"selection": selection, "following": [site.id for site in sites], "sites": known}
        self.manifest = self.manifest.model_copy(update=changes)
        columns = ["name", "latitude", "longitude"]
        rows = [{"site": name, **site.model_dump(include=set(columns))} for name, site in known.items()]
        _write_table(self.folder / "sites.csv", ["site", *columns], rows)
        write_text(self.folder / MANIFEST, self.manifest.model_dump_json(indent=1) + "\n")

    def open_days(self, days: set[date]) -> None:
        """Load these days, and first finish those of a run that was cut short."""
        for day in self.memory.open_days | days:
            self._load(day)
        self.save()
        self.memory.open_days = days
        self.save()

    def row(self, site: str, moment: datetime) -> Cells:
        return self._days[moment.date()].get((stamp(moment), site), {})

    def fill(self, site: str, moment: datetime, cells: Cells) -> None:
        """Put values in the row's empty cells."""
        row = self.row(site, moment)
        if new := {column: value for column, value in cells.items() if value and not row.get(column)}:
            self.new_rows += not row
            self._days[moment.date()][stamp(moment), site] = row | new | {"site": site, "time": stamp(moment)}
            self._changed.add(moment.date())

    def add_frame(self, site: str, moment: datetime, jpeg: bytes) -> None:
        name = f"frames/{moment.date()}/{site}_{moment:%H%M}.jpg"
        with atomic_file(self.folder / name) as draft:
            draft.write_bytes(jpeg)
        self.fill(site, moment, {"frame": name})

    def save(self) -> None:
        for day in sorted(self._changed):
            rows = [row for _, row in sorted(self._days[day].items())]
            added = sorted(set().union(*rows) - set(header()))
            _write_table(self.folder / f"{day}.csv", header() + added, rows)
        self._changed.clear()
        write_text(self._memory_file, self.memory.model_dump_json())

    def _load(self, day: date) -> None:
        """Read a day's table, and enter the frames that reached the disk before their rows did."""
        self._days[day] = _read_table(self.folder / f"{day}.csv")
        frames = self.folder / "frames" / str(day)
        _drop_drafts(frames)
        entered = {row.get("frame") for row in self._days[day].values()}
        for path in frames.glob("*_[0-2][0-9][024]0.jpg"):
            site, clock = path.stem.rsplit("_", 1)
            if (name := f"frames/{day}/{path.name}") not in entered and site in self.manifest.sites:
                self.fill(site, datetime.combine(day, time.fromisoformat(clock), UTC), {"frame": name})


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """The store in `folder`, for this process alone. It is saved on the way out, after an error too."""
    foreign = folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*"))
    if foreign and not ((folder / MANIFEST).exists() or (folder / WORK).exists()):
        raise RoadstateError(f"{folder} holds other files than a collector's. Give a new or empty folder.")
    (folder / WORK).mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / WORK / "lock").acquire(timeout=0)
    except filelock.Timeout:
        raise RoadstateError(f"Another run is collecting into {folder}. Let it finish.") from None
    with lock:
        store = Store(folder)
        for place in (folder, folder / WORK, store.cache):
            _drop_drafts(place)
        try:
            yield store
        finally:
            store.save()


def credit_of(folder: Path) -> str:
    """The line that the licence asks for, if `folder` is a store. Else nothing."""
    try:
        return str(json.loads((folder / MANIFEST).read_bytes())["credit"])
    except (OSError, ValueError, KeyError, TypeError):
        return ""


def _drop_drafts(folder: Path) -> None:
    """Remove what `atomic_file` was writing when a run was killed."""
    for draft in folder.glob(f".{'[0-9a-f]' * 12}.part*"):
        draft.unlink()


def _read_manifest(path: Path) -> Manifest:
    if not path.exists():
        return Manifest()
    try:
        content = json.loads(path.read_bytes())
        if (found := content["format_version"]) == FORMAT_VERSION:
            return Manifest.model_validate(content)
    except (ValueError, KeyError, TypeError):
        raise RoadstateError(f"{path} is not a collector's. Restore it, or give a new folder.") from None
    raise RoadstateError(
        f"{path.parent} has format version {found}, and this roadstate writes {FORMAT_VERSION}. Upgrade it."
    )


def _read_table(path: Path) -> dict[tuple[str, str], Cells]:
    if not path.exists():
        return {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            rows = {(row["time"], row["site"]): row for row in csv.DictReader(stream, restval="")}
        if all(stamp(datetime.fromisoformat(moment)) == moment for moment in {moment for moment, _ in rows}):
            return rows
    except (ValueError, KeyError, csv.Error):
        pass
    raise RoadstateError(f"{path} is no longer as the collector wrote it. Restore it, or move it away.")


def _write_table(path: Path, columns: list[str], rows: list[Cells]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())
