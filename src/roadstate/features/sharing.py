"""Features that several models need of the same data are worked out once, while `shared_features` is open."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
_KEPT: ContextVar[dict[Hashable, Any] | None] = ContextVar("shared features", default=None)


@contextmanager
def shared_features() -> Iterator[None]:
    """The data must not change meanwhile. What is kept is let go at the end of the outermost block."""
    kept = _KEPT.get()
    token = _KEPT.set({} if kept is None else kept)
    try:
        yield
    finally:
        _KEPT.reset(token)


def shared(owners: tuple[object, ...], settings: Hashable, build: Callable[[], T]) -> T:
    """What `build` gives, or gave before for these very `owners` and for equal `settings`."""
    kept = _KEPT.get()
    if kept is None:
        return build()
    key = (*map(id, owners), settings)
    if key not in kept:
        kept[key] = (build(), owners)  # While the owners are held, no other object can have their ids.
    return kept[key][0]
