"""From the numbers in a speed column to mph, by the rules for units and for readings that are none."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from roadstate.data.ranges import SPEED
from roadstate.data.readers import cells
from roadstate.data.readers.columns import Sheet, position
from roadstate.data.readers.context import Context, some
from roadstate.data.readers.headers import MPH_IN, UNIT_NAMES, speed_unit
from roadstate.errors import RoadstateError

MOST_LIKELY_MPH = 85


@dataclass
class Cleaner:
    """Turns cells into mph, and keeps count of what it assumed and blanked."""

    context: Context
    units: Counter[str] = field(default_factory=Counter)
    unstated: bool = False

    def unit(self, sheet: Sheet, column: int) -> str:
        """The unit of a column: from the file, else a flag, the format, the model's file, or mph."""
        table, flag = sheet.table, self.context.options.unit
        hints = [table.header[column], table.head[0][column], table.title]
        stated = next(filter(None, map(speed_unit, hints)), None)
        if stated and flag and stated != flag:
            raise RoadstateError(
                f"{table.name} gives speeds in {UNIT_NAMES[stated]}, but --unit says {flag}. Drop the flag."
            )
        known = stated or flag or sheet.format.unit
        top = table.head[0][column]
        is_word = not (cells.is_blank(top) or cells.is_number(top)) and column != sheet.roles.get("speed")
        self.unstated |= not known and not is_word and "unit" not in sheet.roles
        return known or self.context.fallback.unit or "mph"

    def mph(self, values: np.ndarray, units: list[str], sheet: Sheet, batch: pl.DataFrame) -> np.ndarray:
        """[rows, columns] in mph, with NaN for every reading that is none."""
        context = self.context
        scale = np.array([MPH_IN[unit] for unit in units])
        if "unit" in sheet.roles:
            named = cells.Coded.of(batch.to_series(sheet.roles["unit"]))
            if unknown := [name for name in named.names if not speed_unit(name)]:
                raise RoadstateError(f"{sheet.table.name} has speeds in {some(unknown)}. Use mph, km/h or m/s.")
            units = [speed_unit(name) or "" for name in named.names] or units
            scale = named.spread(np.array([MPH_IN[unit] for unit in units]), scale[0])[:, None]
        self.units.update(units)
        if (scale != 1).any():
            values = np.round(values / scale, 9)  # so that a speed on a class bound stays on it
        blanked = {"speed out of range": SPEED.outside(values)}
        if context.given("zero_is_standstill") or sheet.format.zero_is_standstill:
            context.note("A speed of 0 is a standstill.")
        else:
            blanked["speed of 0"] = values == 0
        if sheet.format.observed and (column := position(sheet.table.header, sheet.format.observed)) is not None:
            observed = cells.numbers(batch.to_series(column), sheet.table.decimal)[0]
            blanked["imputed (0% observed)"] = (observed == 0)[:, None] & (values > 0)
        for cause, where in blanked.items():
            context.mask(cause, np.count_nonzero(where))
            values[where] = np.nan
        return values

    def _check_mph(self, speed: np.ndarray) -> None:
        """Ask for the unit where the sites' 85th percentiles on the training span are too fast for mph."""
        early = speed[: max(int(0.7 * len(speed)), 1)]
        columns = (column[~np.isnan(column)] for column in (speed if np.isnan(early).all() else early).T)
        # A few fast readings are no reason to doubt what the model's whole record showed.
        least = 50 if self.context.fallback.unit_from == "rule" else 0
        fast = [np.percentile(column, 85) for column in columns if len(column) > least]
        if fast and np.median(fast) > MOST_LIKELY_MPH:
            raise RoadstateError(
                f"{self.context.about.name} gives no unit, and its free-flow speed of {np.median(fast):.0f} is "
                "high for mph. Give --unit kmh or --unit mph."
            )

    def settle(self, speed: np.ndarray) -> str:
        """Note the unit, or stop where it is in doubt."""
        context, fallback = self.context, self.context.fallback
        unit = self.units.most_common(1)[0][0]
        origin = "flag" if context.options.unit else "rule" if self.unstated else "file"
        if not self.unstated:
            context.note(f"Speeds are in {' and '.join(UNIT_NAMES[name] for name in self.units)}.")
        elif fallback.unit and fallback.unit_from == "flag":
            context.note(f"The file gives no unit, so speeds are in {UNIT_NAMES[fallback.unit]}, as for the model.")
        elif others := {fallback.unit or "mph", *self.units} - {"mph"}:
            raise RoadstateError(
                f"{context.about.name} has speeds with no unit, but others of these roads were in "
                f"{UNIT_NAMES[others.pop()]}. Give --unit kmh or --unit mph."
            )
        else:
            self._check_mph(speed)
            context.note("The file gives no unit, so speeds are taken as mph; --unit names another.")
        if zeros := context.masked["speed of 0"]:
            context.note(
                f"A speed of 0 is a missing reading ({zeros / speed.size:.2%} of the grid); see --zero-is-standstill."
            )
        context.settled |= {"unit": unit, "unit_from": origin}
        return unit
