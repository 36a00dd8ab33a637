"""Where a table begins among the first rows of a file: past titles, comments and empty rows."""

import re
from collections import Counter
from dataclasses import dataclass

from roadstate.data.readers.cells import is_blank, is_number
from roadstate.data.readers.headers import stem
from roadstate.data.readers.vocabulary import KNOWN, ROLES

Cells = list[list[str]]

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"([a-z]{{3,9}},? )?(\d{{1,4}}([-/.]) ?\d\d?\3 ?\d{{1,4}}(?!\d|\.\d)|\d{{8}}[t ]\d|\d{{4}}年"
    rf"|\d{{1,4}}(st|nd|rd|th|\.)?[- /]?{_MONTH}[-, /]*\d|{_MONTH}[- /]\d\d?(st|nd|rd|th)?\b.*\d\d)",
    re.IGNORECASE,
)
_UNIT_CELL = re.compile(
    r"[(\[].*[)\]]|(°|deg ?)?[cf]|mph|kph|km/?h|m/?s|kn|[kcm]?m|k?g|hpa|deg|°|%|s|sec|min|veh(/h)?|utc|units?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    """The parts of a file's first rows."""

    title: str
    header: list[str] | None
    start: int
    """The number of rows before the first row of data."""
    dates: int | None
    """The first column that holds dates."""


def is_date(cell: str) -> bool:
    """Whether a cell begins with a date."""
    return _DATE.match(cell) is not None


def date_column(rows: Cells) -> int | None:
    """The first column in which the later rows mostly hold a date."""
    later = [row for row in rows if any(row)]
    later = later[len(later) // 2 :][:20]
    counts = Counter(column for row in later for column, cell in enumerate(row[:200]) if is_date(cell))
    return min((column for column, count in counts.items() if 2 * count >= min(len(later), 6)), default=None)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _names(row: list[str]) -> int:
    return sum(stem(cell) in KNOWN for cell in row[:200] + row[200:][-5:] if cell)


def _is_header(top: list[str], below: Cells) -> bool:
    """Whether the first row of a table with no dates is a header: words, a known name, or 0, 1, 2 and so on."""
    cells = [cell for cell in top[1:] if not is_blank(cell)]
    if 2 * sum(map(is_number, cells)) < len(cells):
        return True
    if top[0] not in ("", "0") and any(row[0] == top[0] for row in below if row != top):
        return False  # A first cell that comes again is a class, even if it is called `day` or `link`.
    counted = len(cells) > 2 and any(cells == [str(first + n) for n in range(len(cells))] for first in (0, 1))
    numbered = counted and (top[0] in ("", "0") or not is_number(top[0]))
    return numbered or (_names(top) > 0 and stem(top[0]) not in ROLES["date"])


def _header_row(rows: Cells, used: list[int], dates: int | None) -> tuple[int, bool]:
    """The row at which the table begins, and whether it is a header."""
    if dates is not None:
        dated = [dates < len(rows[n]) and is_date(rows[n][dates]) for n in used[:100]]
        first = next((n for n in range(len(dated)) if all(dated[n : n + 3])), len(dated))
        above = [n for n, has_date in zip(used[:first], dated, strict=False) if not has_date]
        width = max(_filled(rows[n]) for n in used[:100])
        above = [n for n in above if 2 * _filled(rows[n]) >= width or _names(rows[n]) > 1]
        above = [n for n in above if not _is_units(rows[n]) or _names(rows[n])]
        if not above:
            return used[min(first, len(used) - 1)], False
        best = max(above, key=lambda n: (_names(rows[n]), _filled(rows[n]), n))
        return rows.index(rows[best]), True  # Joined files repeat their header.
    widths = sorted(_filled(rows[n]) for n in used)
    wide = [n for n in used if 2 * _filled(rows[n]) > widths[len(widths) // 2] and _filled(rows[n]) > 1]
    numeric = [n for n in used if sum(map(is_number, rows[n][:9])) > 1]
    first = min(wide[:1] + numeric[:1], default=used[0])
    return first, _is_header(rows[first], [rows[n] for n in used if n > first])


def _is_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell]
    units = [cell for cell in cells if _UNIT_CELL.fullmatch(cell)]
    return (
        bool(units) and not any(cell[0].isdigit() or is_date(cell) for cell in cells) and 2 * len(units) >= len(cells)
    )


def find_layout(rows: Cells) -> Layout | None:
    """The layout of trimmed rows, or None if they are empty. A row of units under the header joins it."""
    used = [n for n, row in enumerate(rows) if any(row) and not (row[0].startswith("#") and _filled(row) < 3)]
    if not used:
        return None
    dates = date_column(rows)
    first, is_header = _header_row(rows, used, dates)
    title = " ".join(cell for row in rows[:first] for cell in row if cell)
    if not is_header:
        return Layout(title, None, first, dates)
    header, start = rows[first], first + 1
    if start < len(rows) and _is_units(rows[start]) and not any(map(is_number, rows[start])):
        units = rows[start] + [""] * len(header)
        header = [
            f"{name} ({u.strip('()[]')})" if u.strip("-") else name for name, u in zip(header, units, strict=False)
        ]
        start += 1
    while dates is not None and start < len(rows) and not re.search(r"\d", "".join(rows[start])):
        start += 1  # Data loggers add rows that say how each column was sampled.
    return Layout(title, header, start, dates)
