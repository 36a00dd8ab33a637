"""Progress bars on standard error, or as lines of a log."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

_log: ContextVar[Callable[[str], None] | None] = ContextVar("log", default=None)
LOG_EVERY_S = 10.0


class _Lines:
    """The file that a bar draws on, when it goes to a log."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = log

    def write(self, text: str) -> None:
        if text.strip():
            self._log(text.strip())


@contextmanager
def progress_to(log: Callable[[str], None]) -> Iterator[None]:
    """Within the block, bars call `log` with a line now and then."""
    before = _log.set(log)
    try:
        yield
    finally:
        _log.reset(before)


def progress(items: Iterable[Any] | None, description: str, **options: Any) -> tqdm:
    """A bar that shows only once the work has proved long, and seldom when it goes to a log."""
    log = _log.get()
    if log:
        options |= {"file": _Lines(log), "ncols": 0}
    pace = 0.2 if sys.stderr.isatty() and not log else LOG_EVERY_S
    return tqdm(items, desc=description, delay=max(pace, 1.0), mininterval=pace, leave=False, **options)
