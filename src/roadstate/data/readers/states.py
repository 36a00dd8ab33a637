"""From a column of surface states, in words or in codes, to classes."""

import re
from pathlib import Path

import numpy as np

from roadstate.data.readers import cells
from roadstate.data.readers.cells import Coded
from roadstate.data.readers.context import Context
from roadstate.data.readers.headers import stem
from roadstate.data.readers.opening import open_tables
from roadstate.data.readers.sheet import Sheet
from roadstate.data.readers.vocabulary import names_a_surface
from roadstate.data.surface_classes import MISSING, class_map, code_table, holds_states, state_key
from roadstate.data.types import SURFACE_CLASSES
from roadstate.errors import Question, RoadstateError, some


def own_map(path: Path, context: Context) -> dict[str, str]:
    """A user's table of two columns, a state and its class, with or without a header."""
    classes = {state_key(state): name for state, name in class_map().items()}
    own = {}
    for table in (table for table in open_tables(path, context) if len(table.header) > 1):
        rows = [row for batch in table.batches() for row in batch.rows()]
        top = [table.header] if state_key(table.header[1]) in classes else []
        for state, name in ((str(row[0] or "").strip(), str(row[1] or MISSING).strip()) for row in top + rows):
            if state_key(name) not in classes:
                raise RoadstateError(
                    f"{path.name} maps {state!r} to {name!r}, which is no class. "
                    f"Use one of: {', '.join(SURFACE_CLASSES)}, {MISSING}."
                )
            own[state] = classes[state_key(name)]
    if not own:
        raise RoadstateError(f"{path.name} maps no state. Give it the columns surface,class and a row for each state.")
    return own


def state_columns(sheet: Sheet, context: Context) -> list[int]:
    """The state's column, and those of the site's other sensors.

    These differ from it in a number only, or are named for a surface and hold states in words. A column that is
    called just `surface` is the user's own verdict on such others, and so is one that a flag names.
    """
    if "surface" not in sheet.roles or "label" in context.settled.get("columns", {}):
        return [sheet.roles["surface"]] if "surface" in sheet.roles else []
    table, main = sheet.table, sheet.roles["surface"]
    stems = [re.sub(r"\d+", "", stem(name)) for name in table.header]
    found = [main]
    for column in sheet.others("surface"):
        is_named = stems[main] != "surface" and names_a_surface(table.header[column])
        if stems[column] in (stems[main], *sheet.format.spares) or (is_named and holds_states(table.sample(column))):
            found.append(column)
    return found


def _scheme(sheet: Sheet, states: Coded, context: Context) -> str | None:
    """The table of codes that is known to apply: by a flag, by the column's name, or from the model's file."""
    name = stem(sheet.table.header[sheet.roles["surface"]])
    if scheme := context.options.surface_codes or sheet.format.surface_codes:
        return scheme
    if re.search("(ntcip|pavementsensor).*surfacecondition", name):
        return "j2735"
    if re.search("(ess|ntcip)(surface)?status", name):
        return "ntcip"
    if context.fallback.surface_codes:
        return context.fallback.surface_codes
    counts = dict(zip(map(state_key, states.names), states.counts() / max(len(states.codes), 1), strict=True))
    first, second = code_table("ntcip"), code_table("j2735")
    if "ntcip" in name and ("14" in counts or all(first.get(code) == second.get(code) for code in counts)):
        return "ntcip"
    # NTCIP's own name for it, with NTCIP's dry. Vendors' tables use 0, 1 and 2 for their commonest states.
    fits = "3" in counts and sum(counts.get(code, 0) for code in "012") < 0.15 and "0" not in counts
    return "ntcip" if name.endswith("surfacestatus") and fits else None


def classes_of(states: Coded, sheet: Sheet, context: Context) -> np.ndarray:
    """[n] int8 into SURFACE_CLASSES, -1 where the state is missing."""
    scheme = context.settled["surface_codes"] = context.settled.get("surface_codes") or _scheme(sheet, states, context)
    table = class_map(context.settled)
    numbers = {state_key(state): (*SURFACE_CLASSES, MISSING).index(name) for state, name in table.items()}
    missing = len(SURFACE_CLASSES)
    found = np.array([numbers.get(state_key(s), missing if cells.is_blank(s) else -1) for s in states.names], np.int8)
    strange = sorted(states.names.filter(found < 0))
    if strange and not sheet.format.other_states_missing:
        if not scheme and all(map(cells.is_number, strange)):
            doubt = f"{sheet.table.name} has numbered surface states, such as {some(strange, 4)}, by no known table."
            tables = [name for name in ("ntcip", "j2735", "wmo") if {*map(state_key, strange)} <= {*code_table(name)}]
            raise Question(doubt, *(f"--surface-codes {name}" for name in tables), "--class-map FILE")
        raise RoadstateError(
            f"{sheet.table.name} has the unknown surface state {some(strange, 4)}. Add it with a --class-map of "
            f"surface,class, or use one of: {', '.join(table)}."
        )
    context.mask("unknown surface state", states.counts()[found < 0].sum())
    return states.spread(np.where(found == missing, -1, found), -1)
