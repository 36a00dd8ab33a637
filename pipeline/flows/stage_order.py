"""Which stage to start next, while others run."""

from collections.abc import Callable, Mapping
from graphlib import TopologicalSorter


class StageOrder:
    """Hands out the changed stages whose upstream stages are done, those with most stages after them first.

    Asking DVC takes a second, so `changed` is asked of all stages at once, and again only of those whose inputs a
    stage has since rewritten.
    """

    def __init__(self, upstream: Mapping[str, set[str]], changed: Callable[[set[str]], set[str]]) -> None:
        self._upstream = upstream
        self._ask = changed
        self._sorter = TopologicalSorter(upstream)
        self._sorter.prepare()
        self._ready: set[str] = set()
        self._unfinished: set[str] = set()
        self._changed = changed(set(upstream))
        self._doubtful: set[str] = set()
        self._later: dict[str, set[str]] = {stage: set() for stage in upstream}
        for stage in reversed(list(TopologicalSorter(upstream).static_order())):
            for before in upstream[stage]:
                self._later[before] |= {stage, *self._later[stage]}

    def next(self) -> str | None:
        """None if no stage can start until a running one is done."""
        while True:
            self._ready.update(self._sorter.get_ready())
            if self._ready & self._doubtful:
                self._settle_doubts()
            unchanged = self._ready - self._changed
            if not unchanged:
                break
            self._ready -= unchanged
            self._sorter.done(*unchanged)
        if not self._ready:
            return None
        stage = max(sorted(self._ready), key=lambda name: len(self._later[name]))
        self._ready.remove(stage)
        self._unfinished.add(stage)
        return stage

    def done(self, stage: str) -> None:
        """Say that a stage has run well. One that failed holds back the stages after it."""
        self._sorter.done(stage)
        self._unfinished.remove(stage)
        self._doubtful |= {name for name, inputs in self._upstream.items() if stage in inputs} - self._changed

    def _settle_doubts(self) -> None:
        """A stage that reads what a running one writes stays in doubt."""
        asked = {stage for stage in self._doubtful if not self._upstream[stage] & self._unfinished}
        self._changed |= self._ask(asked)
        self._doubtful -= asked
