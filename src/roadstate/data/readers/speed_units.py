"""From the numbers in a speed column to mph, by the rules for units and for readings that are none."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from roadstate.data.ranges import SPEED
from roadstate.data.readers import cells
from roadstate.data.readers.context import Context
from roadstate.data.readers.headers import MPH_IN, UNIT_NAMES, key, says, speed_unit
from roadstate.data.readers.sheet import Sheet
from roadstate.data.readers.vocabulary import METRIC_SPEED
from roadstate.errors import Question, RoadstateError, some

MOST_LIKELY_MPH = 85
_UNITS = ("--unit kmh", "--unit mph")


@dataclass
class Cleaner:
    """Turns cells into mph, and keeps count of what it assumed and blanked."""

    context: Context
    free_flow_unit: str | None
    """The unit of the free-flow speeds that a sites file or a flag gives."""
    units: Counter[str] = field(default_factory=Counter)
    unstated: bool = False

    def unit(self, sheet: Sheet, column: int) -> str:
        """The unit of a column: from the file, else a flag, the format, related speeds, the model's file, or mph."""
        table, flag = sheet.table, self.context.options.unit
        hints = [table.header[column], table.head[0][column], table.title]
        stated = next(filter(None, map(speed_unit, hints)), None)
        if stated and flag and stated != flag:
            raise RoadstateError(
                f"{table.name} gives speeds in {UNIT_NAMES[stated]}, but --unit says {flag}. Drop the flag."
            )
        if re.search(r"(?i)(\b0[.,]1|1/10|tenths?( of)?)[ _]?(km|mph|m/s)", table.header[column]):
            raise RoadstateError(f"{table.name} has speeds in tenths, by {table.header[column]!r}. Divide them by 10.")
        known = stated or flag or sheet.format.unit
        if known or "unit" in sheet.roles:
            return known or self.context.fallback.unit or "mph"
        if says(table.header[column], "ft_s|fps|knots?|kts?"):
            raise RoadstateError(f"{table.name} has speeds in {table.header[column]!r}. Use mph, km/h or m/s.")
        kindred = (
            (n for n in sheet.others() if sheet.kinds[n] in ("free_flow", "other_speed")) if sheet.has_speeds else ()
        )
        beside = next(filter(None, (speed_unit(table.header[n]) for n in kindred)), None)
        if self.context.fallback.unit_from != "flag":
            if related := beside or self.free_flow_unit:
                return related
            is_foreign = column == sheet.roles.get("speed") and not key(table.header[column]).isascii()
            in_km = "length_km" in sheet.roles and says(table.header[sheet.roles["length_km"]], "km")
            if is_foreign or (in_km and not self.context.fallback.unit) or says(table.header[column], METRIC_SPEED):
                raise Question(f"{table.name} gives no unit for {table.header[column]!r}.", *_UNITS)
        top = table.head[0][column]
        self.unstated |= cells.is_blank(top) or cells.is_number(top) or column == sheet.roles.get("speed")
        return self.context.fallback.unit or "mph"

    def mph(self, values: np.ndarray, units: list[str], sheet: Sheet, batch: pl.DataFrame) -> np.ndarray:
        """[rows, columns] in mph, with NaN for every impossible reading."""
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
        self.context.readings_in += int(np.count_nonzero(~np.isnan(values)))
        too_fast = values[values > SPEED.high]
        if too_fast.size > values.size / 10 and np.unique(too_fast).size > 20:
            most = np.nanmax(values * scale)
            raise RoadstateError(f"{sheet.table.name} has values up to {most:.0f}: no speeds. Check --speed-column.")
        self.blank(values, "speed out of range", SPEED.outside(values))
        return values

    def take_zeros(self, values: np.ndarray, sheet: Sheet) -> np.ndarray:
        """Blank the speeds of 0, unless they are standstills, and say where they were."""
        if self.context.given("zero_is_standstill") or sheet.format.zero_is_standstill:
            self.context.note("A speed of 0 is a standstill.")
            return np.zeros(values.shape, bool)
        zeros = values == 0
        self.blank(values, "speed of 0", zeros)
        return zeros

    def blank(self, values: np.ndarray, cause: str, where: np.ndarray) -> None:
        """Leave out the readings for which `where` holds."""
        self.context.leave_out(cause, np.count_nonzero(~np.isnan(values[where])))
        values[where] = np.nan

    def _check_mph(self, speed: np.ndarray) -> None:
        """Ask for the unit where the sites' 85th percentiles on the training span are too fast for mph."""
        early = speed[: max(int(0.7 * len(speed)), 1)]
        early = np.sort((speed if np.isnan(early).all() else early)[:: 1 + len(early) // 5000], axis=0)
        counts = np.count_nonzero(~np.isnan(early), axis=0)
        # A few fast readings are no reason to doubt what the model's whole record showed.
        sites = np.flatnonzero(counts > (50 if self.context.fallback.unit_from == "rule" else 0))
        fast = np.median(early[(0.85 * (counts[sites] - 1)).round().astype(int), sites]) if len(sites) else 0
        if fast > MOST_LIKELY_MPH:
            doubt = f"{self.context.about.name} gives no unit, and its free-flow speed of {fast:.0f} is high for mph."
            raise Question(doubt, *_UNITS)

    def settle(self, speed: np.ndarray) -> str:
        """Note the unit, or stop where it is in doubt."""
        context, fallback = self.context, self.context.fallback
        unit = max(sorted(self.units), key=self.units.__getitem__)
        origin = "flag" if context.options.unit else "file"
        if not self.unstated:
            context.note(f"Speeds are in {' and '.join(UNIT_NAMES[name] for name in sorted(self.units))}.")
        elif fallback.unit and fallback.unit_from == "flag":
            origin = "model"
            context.note(f"The file gives no unit, so speeds are in {UNIT_NAMES[fallback.unit]}, as for the model.")
        elif others := {fallback.unit or "mph", *self.units} - {"mph"}:
            doubt = f"{context.about.name} has speeds with no unit, but others were in {UNIT_NAMES[others.pop()]}."
            raise Question(doubt, *_UNITS)
        else:
            origin = "assumed"
            self._check_mph(speed)
            context.note("The file gives no unit, so speeds are taken as mph; --unit names another.")
        if zeros := context.left_out["speed of 0"]:
            share = zeros / context.readings_in
            context.note(f"A speed of 0 is a missing reading ({share:.2%} of all); see --zero-is-standstill.")
        context.origins["speed_unit"] = origin
        context.settled |= {"unit": unit, "unit_from": {"assumed": "rule", "model": "flag"}.get(origin, origin)}
        return unit
