"""Road weather tables on the 20-minute grid: the surface state, further fields and camera frames."""

import os
import re

import numpy as np
import polars as pl

from roadstate.data.holding import held
from roadstate.data.readers import cells
from roadstate.data.readers.cells import Coded
from roadstate.data.readers.combining import LATEST, WORST
from roadstate.data.readers.context import Context
from roadstate.data.readers.disputes import check_disputes
from roadstate.data.readers.fields import Fields
from roadstate.data.readers.headers import stem
from roadstate.data.readers.rows import Rows
from roadstate.data.readers.sheet import FACTS, Sheet
from roadstate.data.readers.sites import SiteFacts, describe_sites
from roadstate.data.readers.states import classes_of, own_map, state_columns
from roadstate.data.readers.vocabulary import ROLES
from roadstate.data.types import TimeTable
from roadstate.progress import progress

STEP_S = 20 * 60
_ROLES = ("site", "site_part", "lane", "surface", "frame", *FACTS)
_SENSOR = re.compile(r"grip|friction|^surface_")


def _frames(sheet: Sheet, batch: pl.DataFrame) -> Coded:
    if "frame" not in sheet.roles:
        return Coded.repeat(None, batch.height)
    coded = Coded.of(batch.to_series(sheet.roles["frame"]))
    folder = sheet.table.folder
    paths = [None if cells.is_blank(n) else os.path.normpath(folder / n.replace("\\", "/")) for n in coded.names]
    return coded.respelled(pl.Series(paths, dtype=pl.String))


def read_surface(sheets: list[Sheet], listed: SiteFacts, context: Context) -> TimeTable:
    """Grid the rows of all sheets. Rows that share a step and a site complete each other; the worst state counts."""
    path = context.options.class_map
    context.settled["class_map"] = context.fallback.class_map | (own_map(path, context) if path else {})
    rows, fields = Rows(context), Fields(context)
    states, frames = [], []
    state_fields: set[str] = set()
    for sheet in progress(sheets, "reading", unit="file", disable=len(sheets) < 2):
        sheet.account(_ROLES, context)
        columns = fields.choose(sheet, sheet.others(*_ROLES))
        if not columns and not {"surface", "frame"} & sheet.roles.keys():
            raise sheet.lacks("surface", "--label-column")
        sensors = state_columns(sheet, context)
        state_fields |= {name for name, (column, _) in columns.items() if column in sensors}
        for batch in sheet.table.batches():
            fields.add(sheet, columns, batch, rows.count)
            rows.add(sheet, batch)
            classes = [classes_of(Coded.of(batch.to_series(column)), sheet, context) for column in sensors]
            states.append(np.max([np.full(batch.height, -1, np.int8), *classes], axis=0))
            frames.append(_frames(sheet, batch))
    if not any("surface" in sheet.roles for sheet in sheets):
        context.note("There is no surface column, so no state is known; --label-column names one.")
    placed = rows.place(step_s=STEP_S, values_per_site=len(fields.headers) + 1)
    meeting, row_states, paths = placed.meeting(), np.concatenate(states), Coded.join(frames)
    if sheets[0].format.latest_row_wins:
        meeting.keep_latest()
    present = meeting.choose(np.zeros(rows.count, np.int8), LATEST) >= 0
    state = meeting.choose(row_states, WORST)
    numbers, categories = fields.finish(meeting, row_states > 0)
    shown = Coded.repeat(None, 0)
    if len(paths.names):  # numbered anew, in the order of the grid
        shown = Coded.of(Coded(paths.names, meeting.choose(paths.codes, LATEST).ravel()).cells())
    context.readings_in = rows.count
    placed.count(np.ones(rows.count, bool), meeting.ever_used, context)
    check_disputes(sheets, placed, meeting.disputed, context)

    hidden = state_fields | fields.named("sensor_fields")
    hidden |= {
        name for name in fields.headers if _SENSOR.search(name) or stem(name) in ROLES["surface"] + ROLES["label"]
    }
    sensor_fields = tuple(sorted(hidden & {*numbers, *categories}))
    context.settled |= {"continuous_fields": tuple(numbers), "discrete_fields": tuple(categories)}
    context.settled["sensor_fields"] = sensor_fields
    table = TimeTable(
        task="surface",
        sites=describe_sites(placed.sites.names.to_list(), rows.facts, listed, "mph", context),
        about=context.finish(sheet.format.name.replace("plain", "surface") for sheet in sheets),
        present=present,
        state=state,
        numbers=numbers,
        categories=categories,
        sensor_fields=sensor_fields,
        frames=shown.codes.reshape(state.shape) if len(shown.names) else None,
        frame_paths=tuple(shown.names),
        **placed.timing,
    )
    return table if context.part else held(table)
