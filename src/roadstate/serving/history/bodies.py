"""Tables as they were sent. They are kept, so that rows which meet in one cell can be read as one file later."""

import hashlib
import json
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roadstate.serving.store import Store

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat")


@dataclass(frozen=True)
class Body:
    """The content of a request or of a watched file."""

    content: bytes
    suffix: str = ".csv"
    origin: str = ""
    """A watched file's path below the watched folder."""

    @cached_property
    def digest(self) -> str:
        """The same for a body that is sent again."""
        return hashlib.sha256(self.origin.encode(errors="replace") + b"\0" + self.content).hexdigest()

    @property
    def is_text(self) -> bool:
        """Whether it is made of lines."""
        return self.suffix in _TEXT_SUFFIXES

    @property
    def opening(self) -> str:
        """A mark of its first two lines, which a growing file keeps and a rolling one does not."""
        lines = self.content[:1_000_000].split(b"\n", 2)[:2] if self.is_text else []
        return hashlib.sha256(b"\n".join(lines)).hexdigest()


def is_kept(store: Store, body: Body) -> bool:
    """Whether the very same body has come before."""
    return bool(store.value("SELECT 1 FROM bodies WHERE digest = ?", body.digest))


def keep(store: Store, body: Body, times: list[int], sites: np.ndarray) -> None:
    """Keep a body that has a part in these steps, at the sites that are marked."""
    marks, packed = np.packbits(sites).tobytes(), zlib.compress(body.content, level=1)
    values = (body.digest, body.origin, body.suffix, body.opening, marks, packed)
    number = store.write("INSERT INTO bodies VALUES (NULL, ?, ?, ?, ?, ?, ?)", *values)
    for time in times:
        store.write("INSERT INTO body_steps VALUES (?, ?)", time, number)


def drop_earlier_versions(store: Store, body: Body, times: list[int]) -> set[int]:
    """Forget the versions of a watched file that this one continues. The result is the steps that they had."""
    dropped: set[int] = set()
    query = "SELECT number FROM bodies WHERE origin = ? AND origin != '' AND opening = ?"
    for (number,) in store.rows(query, body.origin, body.opening):
        own = {time for (time,) in store.rows("SELECT time FROM body_steps WHERE body = ?", number)}
        if own.issubset(times):
            store.write("DELETE FROM bodies WHERE number = ?", number)
            dropped |= own
    return dropped


def sharing(store: Store, times: list[int], sites: np.ndarray) -> list[Body]:
    """The bodies that have a part in any of these steps and any of the marked sites, the oldest first."""
    query = """
        SELECT number, sites FROM bodies
        WHERE number IN (SELECT body FROM body_steps WHERE time IN (SELECT value FROM json_each(?))) ORDER BY number
    """
    return [
        _load(store, number)
        for number, marks in store.rows(query, json.dumps(times))
        if np.unpackbits(np.frombuffer(marks, np.uint8), count=len(sites))[sites].any()
    ]


def every(store: Store) -> list[Body]:
    """All of them, the oldest first."""
    return [_load(store, number) for (number,) in store.rows("SELECT number FROM bodies ORDER BY number")]


def _load(store: Store, number: int) -> Body:
    packed, suffix, origin = store.rows("SELECT content, suffix, origin FROM bodies WHERE number = ?", number)[0]
    return Body(zlib.decompress(packed), suffix, origin)
