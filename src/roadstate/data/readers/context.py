"""The state of one reading: what the caller said, and what has been found so far."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from roadstate.data.options import ReadOptions, Settled
from roadstate.data.types import UNUSED, About
from roadstate.errors import some

UNWANTED = TOO_OLD, TOO_NEW = "older than the model looks back", "later than the time of the forecast"
"""Why readings with no fault are left out."""
UNUSED_NOTE = "Unused columns: "


@dataclass
class Context:
    """Passed through the readers, which add to the fields of `About` that it holds."""

    about: About
    options: ReadOptions
    fallback: Settled
    last_s: int | None = None
    """How far back from the present the caller needs readings, if not all the way."""
    part: bool = False
    """Whether the source is one part of a longer feed."""
    notes: list[str] = field(default_factory=list)
    masked: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)
    readings_in: int = 0
    readings_used: int = 0
    columns: dict[str, str] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    settled: dict[str, Any] = field(default_factory=dict)
    last_reading: str | None = None
    steps_counted: int = 0
    """The steps in the tables so far that had no times."""

    def note(self, sentence: str) -> None:
        """Record a rule that applied, once."""
        if sentence not in self.notes:
            self.notes.append(sentence)

    def mask(self, cause: str, count: Any) -> None:
        """Count values that were blanked."""
        if count:
            self.masked[cause] += int(count)

    def leave_out(self, cause: str, count: Any) -> None:
        """Count readings that have no part in the result. Each is counted once."""
        if count:
            self.left_out[cause] += int(count)

    def turn_away(self, cause: str, count: Any) -> None:
        """Count readings that give no number, and so are left out as they come in."""
        self.readings_in += int(count)
        self.leave_out(cause, count)

    def given(self, name: str) -> Any:
        """A flag's value, or else the model's. It is settled for later files too."""
        self.settled[name] = getattr(self.options, name) or getattr(self.fallback, name)
        return self.settled[name]

    def finish(self, formats: Iterable[str]) -> About:
        """The account of this reading."""
        if unused := [name for name, role in self.columns.items() if role.startswith(UNUSED)]:
            self.note(f"{UNUSED_NOTE}{some(unused, 20)}. `roadstate inspect` says why.")
        return replace(
            self.about,
            format=", ".join(dict.fromkeys(formats)),
            notes=(*self.about.notes, *self.notes),
            masked={cause: n for cause, n in (self.masked + self.left_out).items() if cause not in UNWANTED},
            left_out=dict(self.left_out),
            readings_in=int(self.readings_in),
            readings_used=int(self.readings_used),
            columns=self.columns,
            origins=self.origins,
            last_reading=self.last_reading,
            metric=self.settled.get("unit", self.settled.get("temperature_unit")) not in ("mph", "f"),
            options=Settled(**self.settled).model_dump(mode="json", exclude_defaults=True),
        )
