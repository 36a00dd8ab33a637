"""A time may fill one column, or be spread over a date and a clock, or over year, month, day and hour."""

import re

import polars as pl

from roadstate.data.readers.cells import Coded, text
from roadstate.data.readers.headers import key, says, stem
from roadstate.data.readers.layout import is_date
from roadstate.data.readers.table import Table

TIME_ROLES = ("time", "clock", "until", "half", "zone", "year", "month", "hour", "minute", "minutes", "seconds")
_BEFORE_CLOCK = r"\d{4}-\d\d-\d\d |\d\d?:\d\d ?[-–] ?"
"""A spreadsheet's day 0, or the start of a span such as 06:00-06:15."""
_CLOCK = rf"(?i)((?=1899|1900|\d\d?:)({_BEFORE_CLOCK}))?\d\d?[:.h]\d\d([:.]\d\d(\.\d+)?)? ?([ap]\.?m\.?)?"
_UTC_TITLE = r"(?i)\b(time\w*|zone)[\s:=(]+(are |is |in )*(utc|gmt)\b(?! ?[-+])"
_HOUR = "^(hour(ending|ofday)|hr|hh|stunde|heure|hora|ora|uur)$"
_SINCE_MIDNIGHT = "(sec(ond)?|min(ute)?)s?(ofday|(since|after)midnight)|seconds|interval"
_MIDNIGHT = r"[ T]0?0:00(:00(\.0+)?)?$"


def _mostly(table: Table, column: int, pattern: str) -> bool:
    sample = table.sample(column)[:20]
    return 2 * sum(re.fullmatch(pattern, cell) is not None for cell in sample) > len(sample)


def _interval_end(table: Table, start: int, columns: list[int], is_named: bool) -> int:
    """A reading is known at the end of its interval. Names tell its column, or each end being the next start."""
    starts = set(table.sample(start))
    for column in columns:
        ends = set(table.sample(column))
        is_later = 2 * sum(row[column] > row[start] for row in table.head) > len(table.head)
        if says(table.header[start], "start|begin|from") and says(table.header[column], "end|to"):
            return column
        if not is_named and is_later and len(ends - starts) == 1 < len(ends):
            return column
    return start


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
    parts = {re.sub(_HOUR, "hour", stem(name)): column for column, name in enumerate(table.header[:50])}
    if dates is None and not holds_time and {"year", "month", "day"} <= parts.keys():
        roles |= {"year": parts["year"], "month": parts["month"]}
        main = parts["day"]
    if main is None:
        return
    dated = [n for n, cell in enumerate(table.head[0][:50]) if n != main and is_date(cell) and not flagged]
    timed = [n for n in dated if ":" in table.head[0][n] or says(table.header[n], "end|to")]
    roles["time"] = main = _interval_end(table, main, timed, is_named=main == named)
    for role, pattern in (("half", r"(?i)[ap]\.?m\.?"), ("zone", "(?i)utc|gmt")):
        marked = (n for n, cell in enumerate(table.head[0][:50]) if re.fullmatch(pattern, cell))
        if found := [n for n in marked if all(re.fullmatch(pattern, cell) for cell in table.sample(n))]:
            roles[role] = found[0]
    if any(re.search(r":|\d{9}|^\d{5}[.,]\d*[1-9]", re.sub(_MIDNIGHT, "", cell)) for cell in table.sample(main)):
        return
    clocks = [n for n, cell in enumerate(table.head[0][:50]) if n != main and ":" in cell and _mostly(table, n, _CLOCK)]
    if holds_clock and named is not None and named != main:
        roles["clock"] = named
    elif clocks:
        roles["clock"] = clocks[0]
        if (end := _interval_end(table, clocks[0], clocks[1:], is_named=False)) != clocks[0]:
            roles["until"] = end
    elif "hour" in parts and parts["hour"] != main:
        roles |= {part: parts[part] for part in ("hour", "minute") if part in parts}
    elif counts := [(name, n) for name, n in parts.items() if re.fullmatch(_SINCE_MIDNIGHT, name)]:
        name, column = counts[0]
        # An `interval` may as well count steps or minutes, but then it stays under 2,400.
        if name != "interval" or any(cell.isdigit() and int(cell) > 2400 for cell in table.sample(column)):
            roles["minutes" if name.startswith("min") else "seconds"] = column


def time_cells(table: Table, roles: dict[str, int], batch: pl.DataFrame) -> Coded:
    """Each row's time as one text."""

    def part(role: str) -> pl.Series:
        return text(batch.to_series(roles[role]))

    times = batch.to_series(roles["time"])
    if "year" in roles:
        times = part("year") + "-" + part("month") + "-" + part("time")
    if "clock" in roles or "hour" in roles:
        minutes = part("minute").str.zfill(2) if "minute" in roles else "00"
        clock = part("clock") if "clock" in roles else part("hour") + ":" + minutes
        if "until" in roles:
            clock = part("until").str.replace(r"^(1899-12-3\d |1900-01-0\d )?0?0:00(:00)?$", "24:00")
        clock = clock.str.replace(r"[-–] ?0?0:00$", "-24:00").str.replace(f"^({_BEFORE_CLOCK})", "")
        dates = text(times).str.replace(_MIDNIGHT, "")
        times = dates.zip_with(dates.str.contains(":").fill_null(False), dates + " " + clock)  # A whole time stands.
    for role in roles.keys() & {"minutes", "seconds"}:
        nanoseconds = part(role).cast(pl.Float64, strict=False) * (60e9 if role == "minutes" else 1e9)
        clock = nanoseconds.cast(pl.Int64, strict=False).cast(pl.Time, strict=False)
        times = text(times).str.replace(_MIDNIGHT, "") + " " + clock.cast(pl.String)
    if "half" in roles:
        is_half = text(times).str.contains(r" (0?[1-9]|1[0-2]):\d\d(:\d\d)?$") & part("half").is_not_null()
        times = (text(times) + " " + part("half")).zip_with(is_half.fill_null(False), text(times))
    coded = Coded.of(times)
    names = " ".join(key(table.header[roles[role]]) for role in TIME_ROLES if role in roles)
    if "zone" in roles or re.search(r"(\b|_)(utc|gmt)\b", names) or re.search(_UTC_TITLE, table.title):
        return coded.respelled(coded.names.str.replace(r"([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?)$", "${1}Z"))
    return coded
