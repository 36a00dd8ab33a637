"""Rows that give one site two values at one time. A few are resends. More mean that something tells them apart."""

import shlex

import numpy as np
import polars as pl

from roadstate.data.readers import cells
from roadstate.data.readers.context import Context
from roadstate.data.readers.headers import says
from roadstate.data.readers.rows import Placed
from roadstate.data.readers.sheet import Sheet
from roadstate.errors import Question, RoadstateError

DOUBTFUL_SHARE = 0.1
SYSTEMATIC_SHARE = 0.45
"""Of a site's rows: from the first a column is looked for, and from the second they cannot be resends."""
_MARKS_A_RESEND = (
    r"status|rev(ision)?|final|seq(uence)?|received\w*|updated\w*|quality|confidence|score\d*|version|flag"
)
_MAY_TELL_APART = ("", "id", "place", "lane", "direction", "road", "position_km", "calendar", "quality")


def _candidates(sheets: list[Sheet], placed: Placed) -> pl.DataFrame:
    """Each row's site, lane and time, and its cells in the columns that hold no measurement."""
    frames = []
    for sheet in sheets:
        keys = ("site", "speed", "surface", "frame", "lane", "site_part")
        columns = {sheet.table.header[n]: n for n in sheet.others(*keys) if sheet.kinds[n] in _MAY_TELL_APART}
        columns = {name: n for name, n in columns.items() if not says(name, _MARKS_A_RESEND)}
        for batch in sheet.table.batches():
            named = [cells.text(batch.to_series(n)).alias(f"={name}") for name, n in columns.items()]
            frames.append(pl.DataFrame([pl.int_range(batch.height, eager=True).alias("row"), *named]))
    keys_of = {"site": placed.sites.codes, "lane": placed.lanes, "step": placed.steps, "late": -placed.early_s}
    return pl.concat(frames, how="diagonal").drop("row").hstack(pl.DataFrame(keys_of))


def _telling_column(rows: pl.DataFrame, disputed: np.ndarray) -> str | None:
    """The column with the fewest values that parts the disputed rows, if it is no amount and no row number."""
    instant = ["site", "lane", "step", "late"]
    clashing = rows.filter(disputed)
    for name in sorted((name for name in rows.columns if name[0] == "="), key=lambda name: rows[name].n_unique()):
        parted = clashing.n_unique([*instant, name]) >= 1.8 * clashing.n_unique(instant)
        is_amount = clashing[name].str.contains(r"^-?\d*[.,]\d*[1-9]$").any() and clashing[name].n_unique() > 20
        recurs = 2 * rows.n_unique(["site", name]) <= rows.height or rows["step"].n_unique() == 1
        if parted and recurs and not is_amount:
            return name[1:]
    return None


def _alternating_column(rows: pl.DataFrame) -> str | None:
    """A column of few values that take turns, as the ids of stations do that report at different moments."""
    rows = rows.filter(pl.col("step") >= 0).sort("site", "lane", "step", "late")
    for name in (name for name in rows.columns if name[0] == "="):
        codes = cells.Coded.of(rows[name]).codes
        turn = len(np.unique(codes))
        if not 1 < turn <= len(codes) / 4:
            continue
        if np.mean(np.diff(codes) != 0) > 0.9 and np.mean(codes[turn:] == codes[:-turn]) > 0.8:
            return name[1:]
    return None


def _may_alternate(sheet: Sheet, placed: Placed) -> bool:
    """Whether a second pass over the rows could pay: they name no site, or are speeds at uneven times."""
    unknown = [n for n in sheet.others(*sheet.roles) if sheet.kinds[n] in ("", "id")]
    if "site" not in sheet.roles:
        return bool(unknown and len(placed.sites.names) == 1 and {"speed", "surface"} & sheet.roles.keys())
    has_few = sheet.has_speeds and any(1 < len(set(sheet.table.sample(n))) <= 8 for n in unknown)
    is_sparse = 2 * len(placed.steps) < len(placed.timing["times"]) * len(placed.sites.names)
    return has_few and (is_sparse or bool(placed.early_s.any()))


def check_disputes(sheets: list[Sheet], placed: Placed, disputed: np.ndarray, context: Context) -> None:
    """Ask, unless the [n] `disputed` rows can be resends."""
    sheet, name = sheets[0], context.about.name
    on_grid = placed.steps >= 0
    counts = np.bincount(placed.sites.codes[disputed], minlength=len(placed.sites.names))
    shares = counts / np.maximum(np.bincount(placed.sites.codes[on_grid], minlength=len(counts)), 1)
    if context.given("repeats") or not (shares.max() >= DOUBTFUL_SHARE or _may_alternate(sheet, placed)):
        return
    rows = _candidates(sheets, placed)
    is_disputed = shares.max() >= DOUBTFUL_SHARE or ("site" not in sheet.roles and disputed.any())
    column = _telling_column(rows, disputed) if is_disputed else _alternating_column(rows)
    systematic = ((shares >= SYSTEMATIC_SHARE) & (counts >= 6)).any()
    doubt = f"{name} has several different rows for one site at one time"
    has_hours = (placed.timing["times"].astype(np.int64) % 86_400).any()
    if systematic and not has_hours and (not column or rows[f"={column}"].n_unique() > 20):
        raise RoadstateError(f"{doubt}, and its times have no hour. Write them like 2024-01-31 14:05.")
    if column:
        ids = [sheet.table.header[sheet.roles["site"]]] if "site" in sheet.roles else []
        answers = f"--site-column {shlex.quote('+'.join([*ids, column]))}", f"--lane-column {shlex.quote(column)}"
        raise Question(f"{doubt}, which {column!r} tells apart: as sites, or as lanes of one site.", *answers)
    if systematic:
        doubt += ", and no column tells them apart. They may be to combine, or each may correct the one before."
        raise Question(doubt, "--repeats combine", "--repeats last")
