"""Which speeds were measured, and which their source filled in from the past or its neighbours, or marks as faulty."""

import numpy as np
import polars as pl

from roadstate.data.readers import cells
from roadstate.data.readers.headers import key, says
from roadstate.data.readers.sheet import Sheet

_MADE_UP = r"(?i)imputed|interpolated|estimated|historic(al)?|(back)?filled|substituted"
_FAULTY = r"^((sensor|detector|loop)[ _])?(fault|fail|err|bad|invalid|offline|malfunction|stuck|defe[ck]t)"
_TRUTH = dict.fromkeys(("t", "true", "y", "yes"), 1.0) | dict.fromkeys(("f", "false", "n", "no"), 0.0)
INRIX_HISTORICAL = 20
"""Up to this confidence score, an INRIX speed is its reference speed or its historical one."""
MARKS = ("observed", "imputed", "cvalue")
"""The kinds of column that tell."""


def _numbers(sheet: Sheet, column: pl.Series) -> np.ndarray:
    """[n] numbers, with 1 for true and 0 for false."""
    values, words = cells.numbers(column, sheet.table.decimal)
    if words is None:
        return values
    return np.fmin(values, words.str.to_lowercase().replace_strict(_TRUTH, default=np.nan).to_numpy())


def filled_in(sheet: Sheet, batch: pl.DataFrame) -> dict[str, np.ndarray]:
    """By column, [n] the rows whose speed it shows to be no measurement."""
    found, scores = {}, {}
    for column in sheet.others("speed"):
        name, kind, cells_of = sheet.table.header[column], sheet.kinds[column], batch.to_series(column)
        if kind in ("observed", "imputed"):
            found[name] = _numbers(sheet, cells_of) == (kind == "imputed")
        elif key(name) == "confidence_score" and "xd_id" in sheet.format.marks:
            scores[name] = _numbers(sheet, cells_of) <= INRIX_HISTORICAL
        elif says(name, "source|type|status|method|quality|health"):
            text = cells.Coded.of(cells_of)
            found[name] = text.spread(text.names.str.contains(f"{_MADE_UP}|{_FAULTY}").to_numpy(), False)
    for column in (n for n in sheet.others() if sheet.kinds[n] == "cvalue"):
        absent = np.isnan(_numbers(sheet, batch.to_series(column)))
        if not absent.all():  # A column that is empty throughout may not have been delivered.
            return found | {sheet.table.header[column]: absent}
    return found | scores
