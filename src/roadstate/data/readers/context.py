"""The state of one reading: what the caller said, and what has been found so far."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from roadstate.data.options import ReadOptions, Settled
from roadstate.data.types import About


@dataclass
class Context:
    """Passed through the readers, which add to its notes, counts and settled values."""

    about: About
    options: ReadOptions
    fallback: Settled
    notes: list[str] = field(default_factory=list)
    masked: Counter[str] = field(default_factory=Counter)
    settled: dict[str, Any] = field(default_factory=dict)

    def note(self, sentence: str) -> None:
        """Record a rule that applied, once."""
        if sentence not in self.notes:
            self.notes.append(sentence)

    def mask(self, cause: str, count: Any) -> None:
        """Count readings that were blanked or left out."""
        if count:
            self.masked[cause] += int(count)

    def given(self, name: str) -> Any:
        """A flag's value, or else the model's. It is settled for later files too."""
        self.settled[name] = getattr(self.options, name) or getattr(self.fallback, name)
        return self.settled[name]

    def finish(self, formats: Iterable[str]) -> About:
        """The account of this reading."""
        return replace(
            self.about,
            format=", ".join(dict.fromkeys(formats)),
            notes=(*self.about.notes, *self.notes),
            masked=dict(self.masked),
            options=Settled(**self.settled).model_dump(mode="json", exclude_defaults=True),
        )


def some(names: Iterable[object], most: int = 8) -> str:
    """The first few names, quoted and cut short, for a message of one line."""
    shown = [repr(str(name)[:40]) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
