"""A time may fill one column, or be spread over a date and a clock, or over year, month, day and hour."""

import re

import polars as pl

from roadstate.data.readers.cells import Coded, text
from roadstate.data.readers.headers import key, stem
from roadstate.data.readers.layout import is_date
from roadstate.data.readers.table import Table

TIME_ROLES = ("time", "clock", "year", "month", "hour", "minute", "second")
_CLOCK = re.compile(r"(1899-12-3\d |1900-01-0\d )?\d\d?[:.h]\d\d([:.]\d\d(\.\d+)?)? ?([ap]\.?m\.?)?", re.IGNORECASE)
_MIDNIGHT = r"[ T]0?0:00(:00(\.0+)?)?$"


def _mostly(table: Table, column: int, pattern: str | re.Pattern[str]) -> bool:
    sample = table.sample(column)[:20]
    return 2 * sum(re.fullmatch(pattern, cell) is not None for cell in sample) > len(sample)


def settle_time(table: Table, roles: dict[str, int], flagged: bool) -> None:
    """Find the time by content where no name gives it, and the columns that complete a bare date."""
    named, dates = roles.pop("time", None), table.dates
    if dates is None and "date" in roles and _mostly(table, roles["date"], r"\d{5}.*"):
        dates = roles["date"]
    holds_time = named is not None and (
        _mostly(table, named, r"\d{5}.*") or any(map(is_date, table.sample(named)[:20]))
    )
    holds_clock = named is not None and _mostly(table, named, _CLOCK)
    main = named if dates is None or holds_time or (flagged and not holds_clock) else dates
    parts = {stem(name): column for column, name in enumerate(table.header[:50])}
    if dates is None and not holds_time and {"year", "month", "day"} <= parts.keys():
        roles |= {"year": parts["year"], "month": parts["month"]}
        main = parts["day"]
    if main is None:
        return
    roles["time"] = main
    if any(re.search(r":|\d{9}|^\d{5}[.,]\d*[1-9]", re.sub(_MIDNIGHT, "", cell)) for cell in table.sample(main)):
        return
    clocks = [n for n, cell in enumerate(table.head[0][:50]) if n != main and ":" in cell and _mostly(table, n, _CLOCK)]
    if holds_clock and named is not None and named != main:
        roles["clock"] = named
    elif clocks:
        roles["clock"] = clocks[0]
    elif "hour" in parts and parts["hour"] != main:
        roles |= {part: parts[part] for part in ("hour", "minute") if part in parts}
    elif seconds := [n for name, n in parts.items() if re.fullmatch("sec(ond)?s?(ofday|(since|after)midnight)?", name)]:
        roles["second"] = seconds[0]


def time_cells(table: Table, roles: dict[str, int], batch: pl.DataFrame) -> Coded:
    """Each row's time as one text."""

    def part(role: str) -> pl.Series:
        return text(batch.to_series(roles[role]))

    times = batch.to_series(roles["time"])
    if "year" in roles:
        times = part("year") + "-" + part("month") + "-" + part("time")
    if "clock" in roles or "hour" in roles:
        minutes = part("minute").str.zfill(2) if "minute" in roles else "00"
        clock = (
            part("clock").str.replace(r"^\d{4}-\d\d-\d\d ", "") if "clock" in roles else part("hour") + ":" + minutes
        )
        dates = text(times).str.replace(_MIDNIGHT, "")
        times = dates.zip_with(dates.str.contains(":").fill_null(False), dates + " " + clock)  # A whole time stands.
    if "second" in roles:
        clock = (part("second").cast(pl.Float64, strict=False) * 1e9).cast(pl.Int64).cast(pl.Time, strict=False)
        times = text(times).str.replace(_MIDNIGHT, "") + " " + clock.cast(pl.String)
    coded = Coded.of(times)
    names = " ".join(key(table.header[roles[role]]) for role in TIME_ROLES if role in roles)
    if re.search(r"(\b|_)(utc|gmt)\b", names):
        return coded.respelled(coded.names.str.replace(r"([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?)$", "${1}Z"))
    return coded
