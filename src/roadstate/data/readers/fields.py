"""The further columns beside a speed or a surface state, each found to be continuous or discrete, and cleaned."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.ranges import range_of
from roadstate.data.readers import cells
from roadstate.data.readers.combining import LATEST, Meeting, rule_for
from roadstate.data.readers.context import Context
from roadstate.data.readers.headers import field_name, says, stem
from roadstate.data.readers.layout import is_date
from roadstate.data.readers.sheet import Sheet
from roadstate.data.readers.vocabulary import ROLES
from roadstate.data.types import UNUSED, Category
from roadstate.errors import Question, RoadstateError, some

MOST_CATEGORIES = 1000
MOST_LIKELY_CELSIUS = 25
MOST_LIKELY_SLIPPERY_CELSIUS = 12
_MARKS_MISSING = np.array([-999, -999.9, -9999, -99999], np.float32)
_TO_CELSIUS = {
    "c": lambda values: values,
    "f": lambda values: (values - 32) / 1.8,
    "k": lambda values: values - 273.15,
    "tenths": lambda values: values / 10,
}


class _Native(NamedTuple):
    parts: int
    """How many make a degree Celsius, a metre or a metre a second."""
    missing: int


_NTCIP = {
    "^(ntcip_?)?ess_.*(temp|freeze_point)": _Native(10, 1001),
    "^(ntcip_?)?ess_.*wind.*speed$": _Native(10, 65535),
    "^(ntcip_?)?ess_visibility$": _Native(10, 1_000_001),
    "^(ntcip_?)?ess_relative_humidity$": _Native(1, 101),
}
"""NTCIP 1204's objects, which hold whole numbers."""
Columns = dict[str, tuple[int, str | None]]
"""By field: its column and, for a temperature, its unit, which is empty if unstated."""


@dataclass
class Fields:
    """Filled a batch at a time. Tables may differ in their columns."""

    context: Context
    optional: bool = False
    """Beside speeds, a field that is in doubt is unused, and stops nothing."""
    headers: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """What the tables call each field."""
    _numbers: dict[str, list[tuple[int, np.ndarray]]] = field(default_factory=lambda: defaultdict(list))
    _words: dict[str, list[tuple[int, cells.Coded]]] = field(default_factory=lambda: defaultdict(list))
    _codes: dict[str, dict[int, str]] = field(default_factory=dict)
    _unitless: set[str] = field(default_factory=set)

    def choose(self, sheet: Sheet, candidates: list[int]) -> Columns:
        """The columns that are fields. A temperature with no unit takes that of the others, unless a flag says."""
        table, context = sheet.table, self.context
        found: Columns = {}
        for column in candidates:
            header, top = table.header[column], table.sample(column)[:1]
            if any(map(is_date, top)) or stem(header) in ROLES["time"] + ROLES["site"]:
                context.columns[header] = UNUSED + "a further time or id"
                continue
            name, unit = field_name(header)
            if unit == "" and top and (degrees := re.search(r"[°º]\s?([cf])$", top[0].lower())):
                unit = degrees[1]
            if name in found and unit is None and not self.optional:
                raise RoadstateError(f"{table.name} has two columns named {header!r}. Rename or remove one.")
            found.setdefault(name, (column, unit))
            self.headers[name].add(header)
        self._codes |= sheet.format.codes
        limits.FIELDS.check(len(self.headers), context.about.name)
        stated = {unit for _, unit in found.values() if unit}
        shared = stated.pop() if len(stated) == 1 and not context.options.temperature_unit else ""
        return {name: (column, shared if unit == "" else unit) for name, (column, unit) in found.items()}

    def _celsius(self, name: str, values: np.ndarray, unit: str) -> np.ndarray:
        context, origin = self.context, "file"
        if not unit:
            flag, fitted = context.options.temperature_unit, context.fallback.temperature_unit
            unit, origin = flag or fitted or "c", "flag" if flag else "model" if fitted else "assumed"
            context.settled["temperature_unit"] = unit
            self._unitless |= {name} if origin == "assumed" else set()
        if context.origins.get("temperature_unit", "file") == "file":
            context.origins["temperature_unit"] = origin
        if unit == "f":
            context.settled.setdefault("temperature_unit", unit)
        if unit != "c":
            context.note(f"Temperatures in {({'f': '°F', 'k': 'kelvin'}).get(unit, unit)} were converted to °C.")
        return _TO_CELSIUS[unit](values).round(6) if unit != "c" else values

    def add(self, sheet: Sheet, columns: Columns, batch: pl.DataFrame, start: int) -> None:
        """Take the fields of a batch whose first row is row `start` of the data."""
        limits.GRID.check((start + batch.height) * len(columns), self.context.about.name)
        for name, (column, unit) in columns.items():
            values, words = cells.numbers(batch.to_series(column), sheet.table.decimal)
            values[(np.abs(values) > 1e30) | (values == (sheet.format.missing_number or np.nan))] = np.nan
            native = next((entry for pattern, entry in _NTCIP.items() if re.search(pattern, name)), None)
            if native and not unit and not (values % 1 > 0).any() and not self.context.options.temperature_unit:
                values = np.where(values == native.missing, np.nan, values / native.parts)
                self.context.note("NTCIP 1204 gives temperatures and wind speeds in tenths; they were converted.")
                unit = None if unit is None else "c"
            if unit is not None:
                values = self._celsius(name, values, unit)
            if not np.isnan(values).all() or words is not None:
                self._numbers[name].append((start, values.astype(np.float32)))
            if words is not None:
                coded = cells.Coded.of(words)
                plain = coded.names.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
                self._words[name].append((start, coded.respelled(plain)))

    def named(self, flag: str) -> set[str]:
        """The fields that a flag names, or that it named when the model was fitted."""
        names = {field_name(name)[0]: name for name in getattr(self.context.options, flag)}
        if absent := [name for plain, name in names.items() if plain not in self.headers]:
            raise RoadstateError(
                f"{self.context.about.name} has no field {some(absent)}. "
                f"Give --{flag.replace('_', '-')} any of {some(sorted(self.headers), 30)}."
            )
        return set(names) | set(getattr(self.context.fallback, flag))

    def _category(self, name: str, values: np.ndarray, words: list[tuple[int, cells.Coded]]) -> cells.Coded:
        """A field's numbers and words as one column, with its names sorted."""
        numbers = pl.Series(values, nan_to_null=True)
        if meanings := self._codes.get(name):
            return cells.Coded.of(numbers.replace_strict(meanings, default=None)).sorted(natural=False)
        coded = cells.Coded.of(numbers)
        joined = cells.Coded.join([coded, *(part for _, part in words)])
        codes, end = joined.codes[: len(values)], len(values)
        for start, part in words:
            own = joined.codes[end : (end := end + len(part.codes))]
            np.copyto(codes[start : start + len(own)], own, where=own >= 0)
        return cells.Coded(joined.names, codes).sorted(natural=False)

    def _unit_in_doubt(self, name: str, values: np.ndarray, slippery: np.ndarray) -> Question | None:
        known = ~np.isnan(values) & (name in self._unitless)
        for rows, most in ((known, MOST_LIKELY_CELSIUS), (known & slippery, MOST_LIKELY_SLIPPERY_CELSIUS)):
            if rows.any() and not -MOST_LIKELY_CELSIUS <= (median := np.median(values[rows])) <= most:
                likely = "k" if median > 200 else "f" if median > 0 else "tenths"
                doubt = f"{self.context.about.name} gives no unit for {name[:-2]}, and {median:.0f} is odd for °C here."
                return Question(doubt, f"--temperature-unit {likely}", "--temperature-unit c")
        return None

    def _continuous(self, name: str, values: np.ndarray) -> np.ndarray:
        context = self.context
        if name in self._unitless:
            context.note("Temperatures with no unit are taken as °C; --temperature-unit names another.")
        bounds = range_of(name)
        impossible = bounds.outside(values) if bounds else np.isin(values, _MARKS_MISSING)
        cause = f"{bounds.quantity} out of range" if bounds else "mark for a missing value"
        context.mask(cause, np.count_nonzero(impossible))
        values[impossible] = np.nan
        return values

    def leave_unused(self, name: str, why: str) -> None:
        """Record that a field is not kept."""
        self.context.columns |= dict.fromkeys(self.headers[name], UNUSED + why)

    def finish(self, meeting: Meeting, slippery: np.ndarray) -> tuple[dict[str, np.ndarray], dict[str, Category]]:
        """The continuous and the discrete fields on the grid. `slippery` is [n], for the rows."""
        context, discrete = self.context, self.named("discrete_fields") | self._codes.keys()
        numbers, categories = {}, {}
        for name in sorted(self.headers):
            if name not in self._numbers:
                self.leave_unused(name, "it is empty")
                continue
            values = np.full(len(slippery), np.nan, np.float32)
            for start, part in self._numbers.pop(name):
                values[start : start + len(part)] = part
            words = self._words.pop(name, [])
            wordy = sum(np.count_nonzero(part.codes >= 0) for _, part in words)
            numeric = np.count_nonzero(~np.isnan(values))
            looks_coded = wordy > numeric or says(name, "(type|code|status|state|class|category|condition)$")
            if name in discrete or (looks_coded and name not in context.fallback.continuous_fields):
                coded = self._category(name, values, words)
                if not 0 < len(coded.names) <= MOST_CATEGORIES:
                    self.leave_unused(name, "it holds free text" if len(coded.names) else "it has no known code")
                    continue
                context.mask("unknown code", wordy + numeric - np.count_nonzero(coded.codes >= 0))
                codes = meeting.choose(coded.codes.astype(np.int16), LATEST)
                categories[name] = Category(names=tuple(coded.names), codes=codes)
            elif doubt := self._unit_in_doubt(name, values, slippery):
                if not self.optional:
                    raise doubt
                self.leave_unused(name, "it is odd for °C; --temperature-unit names its unit")
                continue
            else:
                context.mask("text in place of a number", wordy)
                numbers[name] = meeting.combine(self._continuous(name, values), rule_for(name))
            role = f"{'discrete' if name in categories else 'continuous'} field"
            context.columns |= dict.fromkeys(self.headers[name], role)
        return numbers, categories
