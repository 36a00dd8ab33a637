"""Speed tables with a column for each site."""

import re
from collections import Counter, defaultdict

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.readers import cells
from roadstate.data.readers.combining import MEAN, Meeting
from roadstate.data.readers.context import Context
from roadstate.data.readers.disputes import check_disputes
from roadstate.data.readers.fields import Fields
from roadstate.data.readers.headers import key, says, speed_unit, without_speed_unit
from roadstate.data.readers.rows import Rows, Speeds
from roadstate.data.readers.sheet import Sheet
from roadstate.data.readers.speed_units import Cleaner
from roadstate.data.readers.vocabulary import SPEED
from roadstate.data.types import UNUSED
from roadstate.errors import Question, RoadstateError, some

_NAMES_OF_ROADS = ("", "place", "road", "position_km")
MOST_UNLIKE = 4
"""How many times one site's high speeds can be another's, in a long record."""


def _check_sites(sheet: Sheet, columns: list[int]) -> None:
    """Columns whose names do not show that they are speeds must look alike, and no other may name the rows' site."""
    table, answers = sheet.table, ("--speed-column NAME", "--task congestion")
    names = [table.header[column] for column in columns]
    caption = f"{table.path.stem} {table.title}"
    if says(caption, "volumes?|counts|occupancy|travel_?times?") and not says(caption, f"{SPEED}|speeds"):
        raise Question(f"{table.name} has no speeds by its name or its title. If it has, say so.", answers[1])
    if len(columns) > 20 or all(re.search(r"\d", name) for name in names):
        return
    for column in sheet.others("date", "unit", "label"):
        found = table.sample(column)
        if len(set(found)) == 1 < len(found) == len(table.head):
            is_name = column == columns[0] and not (cells.is_blank(found[0]) or cells.is_number(found[0]))
            if is_name or sheet.kinds[column] == "id":
                raise Question(f"All of {table.name} is about {found[0][:40]!r}, so it may be one site's.", *answers)
    if len(table.head) >= 24:
        block = cells.number_block(next(table.batches())[:, columns], table.decimal)[0]
        # Of the distinct values, so that a mark for a missing one, such as 999, counts once.
        highs = [np.percentile(np.unique(values[values > 0]), 80) for values in block.T if (values > 0).any()]
        if highs and max(highs) > MOST_UNLIKE * min(highs):
            doubt = f"The columns {some(names)} of {table.name} differ too much to be the speeds of sites."
            raise Question(doubt, *answers)


def _site_columns(sheet: Sheet, context: Context) -> dict[str, int]:
    """The sites, and the column of each. If any column is named for a speed, no other is a site."""
    table, kinds = sheet.table, sheet.kinds
    columns = sheet.others("date", "unit", "case", "label", "latitude", "longitude")

    def is_wordy(column: int) -> bool:
        sample = [cell for cell in table.sample(column)[:30] if not cells.is_blank(cell)]
        return len(set(sample)) > 1 and not any(map(cells.is_number, sample))

    named = [n for n in columns if kinds[n] == "speed"]
    sites = named or [n for n in columns if kinds[n] in _NAMES_OF_ROADS and not is_wordy(n)]
    with_unit = [n for n in sites if speed_unit(table.header[n])]
    if len(with_unit) == 1 or (not named and 0 < len(with_unit) <= len(sites) / 2):
        sites = with_unit
    if not sites and any(table.header) and "site" not in sheet.roles:
        raise RoadstateError(f"{table.name} has no speed among {some(table.header)}. Give a table that has speeds.")
    if not sites or sheet.roles.get("site") not in (None, sheet.roles.get("case")):
        raise sheet.lacks("speed", "--speed-column")
    if not named and not with_unit and not context.options.task:
        _check_sites(sheet, sites)
    if len(sites) > 1 and all(says(table.header[n], "cars?|pkw|light|trucks?|heavy|hgv|lkw|bus") for n in sites):
        answers = (f"--speed-column {key(table.header[n])}" for n in sites)
        raise Question(f"{table.name} has a speed for each class of vehicle.", *answers)
    ids = cells.names(pl.Series([without_speed_unit(table.header[n]) for n in sites])).to_list()
    if twice := [name for name, count in Counter(ids).items() if count > 1]:
        raise RoadstateError(f"{table.name} has more than one column for the site {some(twice)}. Rename or remove one.")
    sheet.account(("unit", "lane"), context)
    context.columns |= {table.header[n]: UNUSED + "it holds no site's speeds" for n in sheet.others("unit", "lane")}
    context.columns |= {table.header[n]: "speeds of one site" for n in sites}
    return dict(zip(ids, sites, strict=True))


def read_wide(sheets: list[Sheet], rows: Rows, fields: Fields, cleaner: Cleaner) -> Speeds:
    """A site for each column of speeds. Weather beside the speeds goes to `fields`, for all sites."""
    context = rows.context
    pieces: dict[str, list[tuple[range, np.ndarray]]] = defaultdict(list)
    words = Counter[str]()
    filled = [np.zeros(0, int)]
    for sheet in sheets:
        columns = _site_columns(sheet, context)
        shared = fields.choose(sheet, [n for n in sheet.others() if sheet.kinds[n] in ("weather", "measure")])
        units = [cleaner.unit(sheet, column) for column in columns.values()]
        for batch in sheet.table.batches():
            span = range(rows.count, rows.count + batch.height)
            fields.add(sheet, shared, batch, rows.count)
            rows.add(sheet, batch)
            limits.GRID.check(rows.count * len(columns), context.about.name)
            values, counts = cells.number_block(batch[:, list(columns.values())], sheet.table.decimal)
            words.update(dict(zip(columns, counts.tolist(), strict=True)))
            filled.append(np.count_nonzero(~np.isnan(values), axis=1))
            for site, column in zip(columns, cleaner.mph(values, units, sheet, batch).T, strict=True):
                pieces[site].append((span, column))
    for site in [site for site in +words if all(np.isnan(column).all() for _, column in pieces[site])]:
        context.columns[site] = UNUSED + "it holds only text"
        del pieces[site], words[site]
    if not pieces:
        raise sheets[0].lacks("speed", "--speed-column")
    context.turn_away("text in place of a speed", words.total())
    limits.SITES.check(len(pieces), context.about.name)
    rows.filled = np.concatenate(filled)
    placed = rows.place(values_per_site=len(pieces), by_file=False)
    ids = list(pieces)
    speed = np.empty((len(placed.timing["times"]), len(ids)))
    zeros = np.zeros(speed.shape, bool)
    meetings: dict[tuple[range, ...], tuple[np.ndarray, Meeting]] = {}
    disputed = np.zeros(rows.count, bool)
    for number, site in enumerate(ids):
        spans, parts = zip(*pieces.pop(site), strict=True)
        if spans not in meetings:
            own = np.concatenate([np.arange(span.start, span.stop) for span in spans])
            meetings[spans] = own, placed.meeting(own)
        own, meeting = meetings[spans]
        values = np.concatenate(parts)
        zeros[:, [number]] = placed.mark(own[cleaner.take_zeros(values, sheets[0])])
        speed[:, [number]] = meeting.combine(values, MEAN)
        placed.count(~np.isnan(values), meeting.used, context, own)
    for own, meeting in meetings.values():
        disputed[own] |= meeting.disputed
    check_disputes(sheets, placed, disputed, context)
    return Speeds(placed, ids, speed, zeros)
