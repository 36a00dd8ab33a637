"""Readings from the files that appear or change under a path."""

import threading
from pathlib import Path

from roadstate.data import limits
from roadstate.data.reading import GRAPH_FILE, SITES_FILE, data_files
from roadstate.errors import RoadstateError, one_line
from roadstate.serving.history.bodies import Body
from roadstate.serving.service import Service
from roadstate.serving.store import StoreError


def stamp(path: Path) -> str | None:
    """What changes when a file does. None if it is gone."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return f"{status.st_size} {status.st_mtime_ns}"


class Watcher:
    """It polls, which also works on a network share. A file is read once it is the same in two polls."""

    def __init__(self, service: Service, path: Path, stop: threading.Event) -> None:
        self.service, self.path, self.stop = service, path.resolve(), stop
        self._folder = self.path if self.path.is_dir() else self.path.parent
        self._done: dict[str, str | None] = dict(service.store.rows("SELECT path, stamp FROM watched"))
        self._seen: dict[Path, str | None] = {}

    def poll(self) -> None:
        """Store all that is new, and then forecast once: a backlog sets off no old warnings."""
        if not self.path.exists():
            raise RoadstateError(f"The watched path {self.path} is gone.")
        paths = data_files(self.path) if self.path.is_dir() else [self.path]
        sites = next((path for path in paths if SITES_FILE.match(path.name)), None)
        before = self._seen
        self._seen = {path: stamp(path) for path in paths if path != sites and not GRAPH_FILE.match(path.name)}
        for path in before.keys() - self._seen.keys():
            self.service.problems.clear(str(path))
        for path, now in self._seen.items():
            if now and now == before.get(path) and now != self._done.get(str(path)) and not self.stop.is_set():
                self._take(path, now, sites)
        self.service.catch_up()

    def _take(self, path: Path, now: str, sites: Path | None) -> None:
        """A file that cannot be read holds up no other, and is tried again when it changes."""
        try:
            self._receive(path, sites)
        except StoreError:
            raise
        except (RoadstateError, OSError) as error:
            self.service.problems.report(str(path), f"A watched file was left out: {one_line(error)}")
        else:
            with self.service.store.transaction():
                self.service.store.write("REPLACE INTO watched VALUES (?, ?)", str(path), now)
            self.service.problems.clear(str(path))
        self._done[str(path)] = now

    def _receive(self, path: Path, sites: Path | None) -> None:
        limits.FILE_BYTES.check(path.stat().st_size, path.name)
        body = Body(path.read_bytes(), path.suffix.lower(), path.relative_to(self._folder).as_posix())
        try:
            self.service.receive(body, frames=path.parent, sites=sites, forecast=False)
        except RoadstateError as error:
            has_only_header = body.is_text and len(body.content.strip().splitlines()) < 2
            if isinstance(error, StoreError) or not has_only_header:
                raise
