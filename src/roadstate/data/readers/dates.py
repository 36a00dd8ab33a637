"""From the spellings of a time to seconds. Each distinct spelling is parsed once."""

import datetime as dt
import re

import numpy as np
import polars as pl
from dateutil import parser

from roadstate.data.readers.cells import Coded
from roadstate.data.readers.context import Context
from roadstate.data.readers.layout import is_date
from roadstate.errors import Question, RoadstateError

_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "jst": 9}

_TAIL = (
    r"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<zone>" + "|".join(_ZONE_HOURS) + r")?"
    r"\s*(?:(?<sign>[-+])(?<zone_h>\d\d?):?(?<zone_m>\d\d)?)?$"
)
_STAMP = (
    r"^(?<date>.{6,}?)(?:(?:t|_|,?\s+(?:at\s+|klo\s+|-\s+)?)(?<hour>\d\d?)"
    r"(?:[:.h](?<minute>\d\d)(?:[:.](?<second>\d\d(?:[.,]\d+)?))?|\s?(?<bare>[ap])\.?m\.?)" + _TAIL + "|$)"
)
_REWRITES = (
    (r"\s+", " "),
    (r"^'|\[.*\]$", ""),
    (r"^((?:19|20)\d\d)([01]\d)([0-3]\d)[t _]?([0-2]\d)([0-5]\d)((?:[0-5]\d)?(?:z|[-+]\d{4})?)$", "$1-$2-$3 $4:$5$6"),
    (r"( \d\d:\d\d)(\d\d)", "$1:$2"),
    (r"^(\d\d?:\d\d\S*(?: [ap]m)?),? (.{6,})$", "$2 $1"),
    (r"^(.{5,}) (\d\d?:\d\d\S*(?: [a-z]{3})?) (\d{4})$", "$1 $3 $2"),
)
"""Towards a date and then a clock: from 20240131T140500, from 14:05 31/01/2024, and from Jan 31 14:05 2024."""
_NUMERIC_DATE = re.compile(r"(?:[a-z]{2,9}\.?,? )?(\d{1,4})([-/.年]) ?(\d\d?)[-/.月] ?(\d{1,4})[.日]?")
_EPOCH = dt.datetime(1970, 1, 1)
_SPREADSHEET_EPOCH_DAYS = 25_569


def _day_order(dates: list[re.Match[str]], declared: str | None, context: Context) -> str:
    """The order in dates such as 01/02/2024: by flag, by a day over 12, by format, or by the model's file."""
    day_first = [date[0] for date in dates if int(date[1]) > 12 >= int(date[3])]
    month_first = [date[0] for date in dates if int(date[3]) > 12 >= int(date[1])]
    flag, name = context.options.day_order, context.about.name
    proven = {order: found[0] for order, found in (("dmy", day_first), ("mdy", month_first)) if found}
    if len(proven) == 2 and not flag:
        raise RoadstateError(
            f"{name} has both {day_first[0]!r} and {month_first[0]!r}, so its dates mix two orders. "
            "Write them all alike, best as 2024-01-31."
        )
    if flag and (against := [date for order, date in proven.items() if order != flag]):
        raise RoadstateError(
            f"{name} has the date {against[0]!r}, which --day-order {flag} does not fit. Drop the flag."
        )
    dotted = "dmy" if all(date[2] == "." for date in dates) else None
    shown: str = min(proven, default="")
    order = flag or shown or declared or dotted or context.fallback.day_order
    if order is None:
        if doubtful := next((date[0] for date in dates if int(date[1]) != int(date[3])), None):
            doubt = f"{name} has dates such as {doubtful!r}, where the day or the month may come first."
            raise Question(doubt, "--day-order dmy", "--day-order mdy")
        return "dmy"
    context.settled["day_order"] = order
    context.note(f"Dates have the {'day' if order == 'dmy' else 'month'} first.")
    return order


def _day(spelling: str, parts: re.Match[str] | None, order: str) -> float:
    """Days since 1970, or NaN."""
    try:
        if parts:
            day_and_month = "%d %m" if order == "dmy" else "%m %d"
            form = "%Y %m %d" if len(parts[1]) > 2 else f"{day_and_month} {'%Y' if len(parts[4]) > 2 else '%y'}"
            return (dt.datetime.strptime(parts.expand(r"\1 \3 \4"), form) - _EPOCH).days
        if not (is_date(spelling) or re.fullmatch(r"(19|20)\d{6}", spelling)) or ":" in spelling:
            return np.nan
        day = parser.parse(spelling, default=_EPOCH, dayfirst=not spelling[:4].isdigit(), ignoretz=True)
        return (day - _EPOCH).days
    except (ValueError, OverflowError):
        return np.nan


def _days(spellings: pl.Series, declared: str | None, context: Context) -> np.ndarray:
    coded = Coded.of(spellings)
    matches = [_NUMERIC_DATE.fullmatch(name) for name in coded.names]
    year_last = [match for match in matches if match and len(match[1]) <= 2]
    order = _day_order(year_last, declared, context) if year_last else ""
    days = [_day(name, match, order) for name, match in zip(coded.names, matches, strict=True)]
    return coded.spread(np.array(days, float), np.nan)


def _counted(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Times that are plain numbers: a spreadsheet's days, or Unix time in any of its units."""
    seconds = np.where(
        (numbers > 20_000) & (numbers < 80_000), np.round((numbers - _SPREADSHEET_EPOCH_DAYS) * 86_400), np.nan
    )
    offsets = np.full(len(numbers), np.nan)
    for scale in (1, 1e3, 1e6, 1e9):
        fits = (numbers >= 1e8 * scale) & (numbers < 1e10 * scale)
        seconds[fits], offsets[fits] = np.ceil(np.round(numbers[fits] / scale, 3)), 0
    return seconds, offsets


def parse_times(spellings: pl.Series, declared_order: str | None, context: Context) -> tuple[np.ndarray, np.ndarray]:
    """[n] seconds since 1970 by the clock as written, and [n] UTC offsets. NaN where unreadable or unstated."""
    text = spellings.str.to_lowercase()
    for pattern, replacement in _REWRITES:
        text = text.str.replace_all(pattern, replacement)
    parts = text.str.extract_groups(_STAMP).struct.unnest()

    def amount(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    half = pl.coalesce("half", "bare")
    hour = (
        pl.when(half.is_null() | (amount("hour") > 12))
        .then(amount("hour"))
        .otherwise(amount("hour") % 12 + 12 * (half == "p"))
    )
    clock = 3600 * hour + 60 * amount("minute") + amount("second").ceil()
    shift = (3600 * amount("zone_h") + 60 * amount("zone_m")) * (1 - 2 * (pl.col("sign") == "-"))
    named = 3600 * pl.col("zone").replace_strict(_ZONE_HOURS, default=None, return_dtype=pl.Float64)
    valid = (clock <= 86_400) & (amount("minute") < 60) & (amount("second") < 61) & (amount("zone_h") < 15)
    clocks, offsets = parts.select(clock=pl.when(valid).then(clock), offset=pl.coalesce(shift, named)).to_numpy().T
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
    counted, counted_offsets = _counted(numbers)
    is_count = ~np.isnan(counted)
    dates = parts["date"].scatter(np.flatnonzero(is_count), None) if is_count.any() else parts["date"]
    seconds = 86_400 * _days(dates, declared_order, context) + clocks
    return np.where(is_count, counted, seconds), np.where(is_count, counted_offsets, offsets)


def flag_time(text: str, flag: str, context: Context) -> tuple[int, float]:
    """A flag's time: seconds since 1970 as written, and its UTC offset or NaN."""
    seconds, offsets = parse_times(pl.Series([text]), None, Context(context.about, context.options, context.fallback))
    if np.isnan(seconds[0]):
        raise RoadstateError(f"{text!r} is no time. Give {flag} one like 2024-01-31T14:05.")
    return int(seconds[0]), offsets[0]
