"""Work that goes on beside the requests. A chore that fails is tried again, and its fault is shown meanwhile."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from roadstate.errors import RoadstateError, one_line

LONGEST_PAUSE_S = 60.0
PATIENCE_S = 5.0
"""At the end, a chore that waits for another server is given this long."""
log = logging.getLogger("roadstate.serve")


class Problems:
    """What is wrong at present, a sentence for each part that has a fault."""

    def __init__(self) -> None:
        self._sentences: dict[str, str] = {}

    def report(self, part: str, sentence: str) -> None:
        """It is logged once, however often it recurs."""
        if self._sentences.get(part) != sentence:
            log.warning(sentence)
        self._sentences[part] = sentence

    def clear(self, part: str) -> None:
        """The part works again."""
        self._sentences.pop(part, None)

    def sentences(self) -> list[str]:
        """Each once, the oldest first."""
        return list(dict.fromkeys(self._sentences.copy().values()))


@dataclass(frozen=True)
class Chore:
    """`work` is called every `period_s`, and more rarely while it fails."""

    name: str
    work: Callable[[], object]
    period_s: float


def _repeat(chore: Chore, problems: Problems, stop: threading.Event) -> None:
    pause_s = chore.period_s
    started = time.monotonic()
    while not stop.wait(max(started + pause_s - time.monotonic(), 0.01)):
        started = time.monotonic()
        try:
            chore.work()
        except Exception as error:
            if not isinstance(error, RoadstateError | OSError):
                log.exception("The %s failed.", chore.name)
            problems.report(chore.name, one_line(error))
            pause_s = max(min(2 * pause_s, LONGEST_PAUSE_S), chore.period_s)
            started = time.monotonic()
        else:
            problems.clear(chore.name)
            pause_s = chore.period_s


@contextmanager
def doing(chores: Sequence[Chore], problems: Problems, stop: threading.Event) -> Iterator[None]:
    """Run each chore in a thread of its own, for the length of the block."""
    threads = [threading.Thread(target=_repeat, args=(chore, problems, stop), daemon=True) for chore in chores]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(PATIENCE_S)
