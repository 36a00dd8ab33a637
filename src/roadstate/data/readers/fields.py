"""The further columns of a surface table, each found to be continuous or discrete, and cleaned."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.ranges import range_of
from roadstate.data.readers import cells
from roadstate.data.readers.columns import Sheet
from roadstate.data.readers.context import Context, some
from roadstate.data.readers.headers import ROLES, field_name, stem
from roadstate.data.readers.layout import is_date
from roadstate.data.readers.sites import FACTS
from roadstate.data.types import Category
from roadstate.errors import RoadstateError

MOST_CATEGORIES = 1000
MOST_LIKELY_CELSIUS = 25
MOST_LIKELY_SLIPPERY_CELSIUS = 12
_CODE = re.compile(r"(^|_)(type|code|status|state|class|category|condition)$")
_SENSOR = re.compile(r"grip|friction|^surface_")
_TO_CELSIUS = {"f": lambda values: (values - 32) / 1.8, "k": lambda values: values - 273.15}


def field_columns(sheet: Sheet, flag: str | None) -> dict[str, tuple[int, str | None]]:
    """Each field's column and, for a temperature, its unit: its own or, with no `flag`, that of the others.

    Further times and ids are no fields.
    """
    table = sheet.table
    found: dict[str, tuple[int, str | None]] = {}
    for column in sheet.others("site", "surface", "frame", *FACTS):
        top = table.sample(column)[:1]
        if any(map(is_date, top)) or stem(table.header[column]) in ROLES["time"] + ROLES["site"]:
            continue
        name, unit = field_name(table.header[column])
        if unit == "" and top and (degrees := re.search(r"[°º]\s?([cf])$", top[0].lower())):
            unit = degrees[1]
        if name in found and unit is None:
            raise RoadstateError(f"{table.name} has two columns named {table.header[column]!r}. Rename or remove one.")
        found.setdefault(name, (column, unit))
    stated = {unit for _, unit in found.values() if unit}
    shared = stated.pop() if len(stated) == 1 and not flag else ""
    return {name: (column, shared if unit == "" else unit) for name, (column, unit) in found.items()}


@dataclass
class Fields:
    """Filled a batch at a time. Tables may differ in their columns."""

    context: Context
    _numbers: dict[str, list[tuple[int, np.ndarray]]] = field(default_factory=lambda: defaultdict(list))
    _words: dict[str, list[tuple[int, cells.Coded]]] = field(default_factory=lambda: defaultdict(list))
    _codes: dict[str, dict[int, str]] = field(default_factory=dict)
    _unitless: set[str] = field(default_factory=set)

    def __len__(self) -> int:
        return len(self._numbers)

    def add(self, sheet: Sheet, columns: dict[str, tuple[int, str | None]], batch: pl.DataFrame, start: int) -> None:
        """Take the fields of a batch whose first row is row `start` of the data."""
        context = self.context
        self._codes |= sheet.format.codes
        limits.FIELDS.check(len(columns.keys() | self._numbers.keys()), context.about.name)
        limits.GRID.check((start + batch.height) * len(columns), context.about.name)
        for name, (column, unit) in columns.items():
            values, words = cells.numbers(batch.to_series(column), sheet.table.decimal)
            if sheet.format.missing_number is not None:
                values[values == sheet.format.missing_number] = np.nan
            if unit == "":
                self._unitless.add(name)
                unit = context.given("temperature_unit")
            elif unit == "f":
                context.settled.setdefault("temperature_unit", unit)
            if unit in _TO_CELSIUS:
                values = np.round(_TO_CELSIUS[unit](values), 6)
                context.note(f"Temperatures in {'°F' if unit == 'f' else 'kelvin'} were converted to °C.")
            values[np.abs(values) > 1e30] = np.nan
            if not np.isnan(values).all() or words is not None:
                self._numbers[name].append((start, values.astype(np.float32)))
            if words is not None:
                coded = cells.Coded.of(words)
                plain = coded.names.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
                self._words[name].append((start, coded.respelled(plain)))

    def _named(self, flag: str, known: set[str]) -> set[str]:
        """The fields that a flag names, or that it named when the model was fitted."""
        names = {field_name(name)[0]: name for name in getattr(self.context.options, flag)}
        if absent := [name for plain, name in names.items() if plain not in known]:
            raise RoadstateError(
                f"{self.context.about.name} has no field {some(absent)}. "
                f"Give --{flag.replace('_', '-')} any of {some(sorted(known), 30)}."
            )
        return set(names) | set(getattr(self.context.fallback, flag))

    def _category(
        self, name: str, values: np.ndarray, words: list[tuple[int, cells.Coded]]
    ) -> tuple[list[str], np.ndarray]:
        """Sorted names, and [n] codes into them."""
        distinct = np.unique(values[~np.isnan(values)])
        if meanings := self._codes.get(name):
            distinct, words = distinct[np.isin(distinct, list(meanings))], []
        spelled = [
            meanings[int(value)] if meanings else np.format_float_positional(value, trim="-")
            for value in distinct[: MOST_CATEGORIES + 1]
        ]
        names = sorted({*spelled, *(word for _, part in words for word in part.names[: MOST_CATEGORIES + 1])})
        codes = np.full(len(values), -1, np.int16)
        if len(names) <= MOST_CATEGORIES:
            numbered = np.isin(values, distinct)
            codes[numbered] = np.searchsorted(names, spelled)[np.searchsorted(distinct, values[numbered])]
            for start, part in words:
                rows = codes[start : start + len(part.codes)]
                np.maximum(
                    rows, part.spread(np.searchsorted(names, part.names.to_list()), -1), out=rows, casting="unsafe"
                )
        return names, codes

    def _continuous(self, name: str, values: np.ndarray, slippery: np.ndarray) -> np.ndarray:
        context = self.context
        if name in self._unitless and not (context.options.temperature_unit or context.fallback.temperature_unit):
            known = ~np.isnan(values)
            for rows, most in ((known, MOST_LIKELY_CELSIUS), (known & slippery, MOST_LIKELY_SLIPPERY_CELSIUS)):
                if rows.any() and (median := np.median(values[rows])) > most:
                    raise RoadstateError(
                        f"{context.about.name} gives no unit for {name.removesuffix('_c')}, and {median:.0f} is high "
                        "for °C on a winter road. Give --temperature-unit f or --temperature-unit c."
                    )
            context.settled["temperature_unit"] = "c"
            context.note("Temperatures with no unit are taken as °C; --temperature-unit names another.")
        if bounds := range_of(name):
            outside = bounds.outside(values)
            context.mask(f"{bounds.quantity} out of range", np.count_nonzero(outside))
            values[outside] = np.nan
        return values

    def finish(
        self, slippery: np.ndarray, winners: np.ndarray, headed: set[str]
    ) -> tuple[dict[str, np.ndarray], dict[str, Category], tuple[str, ...]]:
        """Continuous and discrete fields on the grid, by name, and those that come from the surface sensor.

        `slippery` has an entry for each row, and a last one for the missing row that `winners` calls -1.
        """
        context = self.context
        discrete, sensors = self._named("discrete_fields", headed), self._named("sensor_fields", headed)
        numbers, categories = {}, {}
        for name in sorted(self._numbers):
            values = np.full(len(slippery), np.nan, np.float32)
            for start, part in self._numbers.pop(name):
                values[start : start + len(part)] = part
            words = self._words.pop(name, [])
            wordy = sum(np.count_nonzero(part.codes >= 0) for _, part in words)
            numeric = np.count_nonzero(~np.isnan(values))
            coded = name in discrete or name in self._codes
            if coded or (name not in context.fallback.continuous_fields and (wordy > numeric or _CODE.search(name))):
                names, codes = self._category(name, values, words)
                if 0 < len(names) <= MOST_CATEGORIES:
                    context.mask("unknown code", wordy + numeric - np.count_nonzero(codes >= 0))
                    categories[name] = Category(names=tuple(names), codes=codes[winners])
            else:
                context.mask("text in place of a number", wordy)
                numbers[name] = self._continuous(name, values, slippery)[winners]
        kept = sorted(numbers.keys() | categories.keys())
        if left := sorted(headed.difference(kept)):
            context.note(f"Left out the fields {some(left)}, which are empty or hold free text.")
        states = ROLES["surface"] + ROLES["label"]
        sensor_fields = tuple(name for name in kept if name in sensors or _SENSOR.search(name) or stem(name) in states)
        context.settled |= {
            "discrete_fields": tuple(categories),
            "continuous_fields": tuple(numbers),
            "sensor_fields": sensor_fields,
        }
        return numbers, categories, sensor_fields
