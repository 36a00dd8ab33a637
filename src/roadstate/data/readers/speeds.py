"""Speed tables, wide or long, as one array of times by sites in mph."""

import re
from collections import Counter

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.readers import cells
from roadstate.data.readers.columns import Sheet
from roadstate.data.readers.context import Context, some
from roadstate.data.readers.formats import PLAIN
from roadstate.data.readers.grid import Grid, build_grid
from roadstate.data.readers.headers import key, speed_unit, without_speed_unit
from roadstate.data.readers.rows import Rows, placed_sites, time_fields
from roadstate.data.readers.sites import describe_sites
from roadstate.data.readers.speed_units import Cleaner
from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.progress import progress

_OTHER_MEASURE = re.compile("(^|_)(flow|volume|count|occupancy)(_|$)")
_SITE_PARTS = ("direction", "dir", "bound", "carriageway", "lane")
_NOT_SITES = {"total", "sum", "average", "mean", "year", "month", "day", "weekday", "day_of_week", "hour", "minute"}


def _site_columns(sheet: Sheet, context: Context) -> dict[str, int]:
    """The sites of a wide table, and the column of each."""
    table = sheet.table
    columns = sheet.others("date", "unit", "case")
    if not columns or ("site" in sheet.roles and sheet.roles["site"] != sheet.roles.get("case")):
        raise sheet.lacks("speed", "--speed-column")

    names_speeds = any("speed" in name.lower() or speed_unit(name) for name in table.header)

    def is_site(column: int) -> bool:
        sample = [cell for cell in table.sample(column)[:30] if not cells.is_blank(cell)]
        wordy = len(sample) > 0 and not any(map(cells.is_number, sample)) and len(set(sample)) > 1
        name = key(table.header[column])
        return not wordy and name not in _NOT_SITES and not (names_speeds and _OTHER_MEASURE.search(name))

    if left := [table.header[column] for column in columns if not is_site(column)]:
        context.note(f"Left out the columns {some(left)}, which hold no site's speeds.")
    ids = cells.names(pl.Series([without_speed_unit(name) for name in table.header])).to_list()
    names = [(ids[n], n) for n in columns if table.header[n] not in left]
    if not names:
        raise sheet.lacks("speed", "--speed-column")
    if twice := [name for name, count in Counter(name for name, _ in names).items() if count > 1]:
        raise RoadstateError(f"{table.name} has more than one column for the site {some(twice)}. Rename or remove one.")
    return dict(names)


def _mostly_clash(grid: Grid, sites: np.ndarray, values: np.ndarray) -> bool:
    """Whether most rows share their site and time with a different row: then something else tells them apart."""
    frame = pl.DataFrame(
        {"site": sites[grid.rows], "step": grid.steps, "early": grid.early_s, "value": values[grid.rows]}
    )
    return frame.height > 5 and 2 * frame.n_unique() > 3 * frame.n_unique(["site", "step", "early"])


def _clash(sheet: Sheet, context: Context) -> RoadstateError:
    return RoadstateError(
        f"{context.about.name} has several different rows for each time at one site. Among {some(sheet.table.header)}, "
        "name what tells sites apart with --site-column (two as in road+direction), and the --speed-column."
    )


def _read_wide(sheets: list[Sheet], rows: Rows, cleaner: Cleaner) -> tuple[Grid, list[str], np.ndarray]:
    context = rows.context
    ids: dict[str, int] = {}
    blocks, words = [], Counter[str]()
    for sheet in progress(sheets, "reading", unit="file", disable=len(sheets) < 2):
        columns = _site_columns(sheet, context)
        places = [ids.setdefault(site, len(ids)) for site in columns]
        units = [cleaner.unit(sheet, column) for column in columns.values()]
        for batch in sheet.table.batches():
            rows.add(sheet, batch)
            limits.GRID.check(rows.count * len(places), context.about.name)
            values, counts = cells.number_block(batch[:, list(columns.values())], sheet.table.decimal)
            words.update(dict(zip(columns, counts.tolist(), strict=True)))
            blocks.append((places, cleaner.mph(values, units, sheet, batch)))
    limits.SITES.check(len(ids), context.about.name)
    # Each set of columns keeps its own run of times, in which a repeat may be a clock change.
    runs: dict[frozenset[int], int] = {}
    run = np.concatenate(
        [np.full(len(block), runs.setdefault(frozenset(places), len(runs)), np.int32) for places, block in blocks]
        or [np.zeros(0, np.int32)]
    )
    grid = build_grid(rows.finish()[0], run, sheets[0].format, context, step_s=None, width=len(ids))
    if _mostly_clash(grid, run, np.concatenate([np.nansum(block, axis=1) for _, block in blocks])):
        raise _clash(sheets[0], context)
    speed = np.full((len(grid.times), len(ids)), np.nan)
    earliness = np.full(speed.shape, grid.step_s, np.min_scalar_type(grid.step_s))
    start = readings = 0
    while blocks:
        places, block = blocks.pop(0)
        mine = slice(*np.searchsorted(grid.rows, [start, start + len(block)]))
        order = np.argsort(-grid.early_s[mine], kind="stable")
        own, steps, early = grid.rows[mine][order] - start, grid.steps[mine][order], grid.early_s[mine][order]
        for place, column in zip(places, block.T, strict=True):
            values = column[own]
            present = ~np.isnan(values)
            readings += int(np.count_nonzero(present))
            wins = present & (early <= earliness[steps, place])
            # Of an index that repeats, NumPy keeps the last value assigned: the latest reading.
            speed[steps[wins], place], earliness[steps[wins], place] = values[wins], early[wins]
        start += len(block)
    counts = np.count_nonzero(~np.isnan(speed), axis=0)
    context.mask("replaced by a later reading", readings - counts.sum())
    kept = {site: place for site, place in ids.items() if counts[place] or not words[site]}
    context.mask("text in place of a speed", sum(words[site] for site in kept))
    if len(kept) < len(ids):
        context.note(f"Left out the columns {some(site for site in ids if site not in kept)}, which hold only text.")
        speed = speed[:, list(kept.values())]
    return grid, list(kept), speed


def _read_long(sheets: list[Sheet], rows: Rows, cleaner: Cleaner) -> tuple[Grid, list[str], np.ndarray]:
    context = rows.context
    parts = []
    for sheet in progress(sheets, "reading", unit="file", disable=len(sheets) < 2):
        if "speed" not in sheet.roles:
            raise sheet.lacks("speed", "--speed-column")
        unit = cleaner.unit(sheet, sheet.roles["speed"])
        for batch in sheet.table.batches():
            rows.add(sheet, batch)
            values, words = cells.numbers(batch.to_series(sheet.roles["speed"]), sheet.table.decimal)
            context.mask("text in place of a speed", 0 if words is None else words.count())
            parts.append(cleaner.mph(values[:, None], [unit], sheet, batch)[:, 0])
    rows.name_sites_by_file()
    times, ids, sites = rows.finish()
    values = np.concatenate([*parts, [np.nan]])  # The row -1 is the missing reading.
    parts.clear()
    form, usable = sheets[0].format, ~np.isnan(values)
    grid = build_grid(times, sites, form, context, step_s=None, width=len(ids))
    parted = any(key(sheets[0].table.header[n]) in _SITE_PARTS for n in sheets[0].others())
    if ("site" not in sheets[0].roles or (parted and form is PLAIN)) and _mostly_clash(grid, sites, values):
        raise _clash(sheets[0], context)
    silent = form.drop_silent_sites and usable[grid.rows].any()
    placed, sites = placed_sites(grid, ids, sites, usable if silent else None)
    if silent and len(placed) < len(ids):
        context.note(f"Left out {len(ids) - len(placed):,} stations with no measured speed, such as ramps.")
    winners = grid.winners(sites, len(placed), usable)
    context.mask("replaced by a later reading", np.count_nonzero(usable[grid.rows]) - np.count_nonzero(winners >= 0))
    return grid, placed, values[winners]


def read_speeds(sheets: list[Sheet], listings: list[Sheet], context: Context) -> TimeTable:
    """Grid the speeds of all sheets. At each grid point a site's latest valid reading counts."""
    rows, cleaner = Rows(context), Cleaner(context)
    is_long = any("speed" in sheet.roles for sheet in sheets)
    grid, ids, speed = (_read_long if is_long else _read_wide)(sheets, rows, cleaner)
    if not ids or np.isnan(speed).all():
        causes = ", ".join(f"{count:,} × {cause}" for cause, count in context.masked.items()) or "every cell is empty"
        raise RoadstateError(f"{context.about.name} has no usable speed ({causes}). Check --speed-column and --unit.")
    sites = describe_sites(ids, rows.facts, listings, cleaner.settle(speed), context)
    fields = time_fields(grid, context)
    shape = "long speed table" if is_long else "wide speed table"
    about = context.finish(sheet.format.name.replace("plain table", shape) for sheet in sheets)
    return TimeTable.of_speeds(about=about, sites=sites, speed_mph=speed, **fields)
