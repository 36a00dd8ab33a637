"""Road weather tables on the 20-minute grid: the surface state, further fields and camera frames."""

import os
from pathlib import Path

import numpy as np
import polars as pl

from roadstate.data.readers import cells
from roadstate.data.readers.cells import Coded
from roadstate.data.readers.columns import Sheet, position
from roadstate.data.readers.context import Context, some
from roadstate.data.readers.fields import Fields, field_columns
from roadstate.data.readers.grid import build_grid
from roadstate.data.readers.opening import open_tables
from roadstate.data.readers.rows import Rows, placed_sites, time_fields
from roadstate.data.readers.sites import describe_sites
from roadstate.data.surface_classes import MISSING, class_map, state_key
from roadstate.data.types import SURFACE_CLASSES, TimeTable
from roadstate.errors import RoadstateError
from roadstate.progress import progress

STEP_S = 20 * 60


def _own_map(path: Path, context: Context) -> dict[str, str]:
    """A user's table of two columns, a state and its class, with or without a header."""
    classes = {state_key(state): name for state, name in class_map().items()}
    own = {}
    for table in (table for table in open_tables(path, context) if len(table.header) > 1):
        rows = [row for batch in table.batches() for row in batch.select(pl.all().cast(pl.String).fill_null("")).rows()]
        top = [table.header] if state_key(table.header[1]) in classes else []
        for state, name, *_ in (map(str.strip, row) for row in top + rows):
            if state_key(name or MISSING) not in classes:
                raise RoadstateError(
                    f"{path.name} maps {state!r} to {name!r}, which is no class. "
                    f"Use one of: {', '.join(SURFACE_CLASSES)}, {MISSING}."
                )
            own[state] = classes[state_key(name or MISSING)]
    if not own:
        raise RoadstateError(f"{path.name} maps no state. Give it the columns surface,class and a row for each state.")
    return own


def _states(column: pl.Series, sheet: Sheet, context: Context) -> np.ndarray:
    """[n] int8 into SURFACE_CLASSES, -1 where the state is missing."""
    scheme = context.options.surface_codes or sheet.format.surface_codes or context.fallback.surface_codes
    context.settled["surface_codes"] = scheme
    table = class_map(context.settled)
    numbers = {
        state_key(state): -1 if name == MISSING else SURFACE_CLASSES.index(name) for state, name in table.items()
    }
    coded = Coded.of(column)
    found = np.array(
        [numbers.get(state_key(state), -1 if cells.is_blank(state) else -2) for state in coded.names], np.int8
    )
    if (found == -2).any() and not sheet.format.other_states_missing:
        strange = coded.names.filter(found == -2).to_list()
        if not scheme and all(map(cells.is_number, strange)):
            raise RoadstateError(
                f"{sheet.table.name} has numbered surface states, such as {some(strange, 4)}. "
                "Give --surface-codes ntcip for NTCIP 1204, or a --class-map of surface,class."
            )
        raise RoadstateError(
            f"{sheet.table.name} has the unknown surface state {some(strange, 4)}. Add it with a --class-map of "
            f"surface,class, or use one of: {', '.join(table)}."
        )
    context.mask("unknown surface state", coded.counts()[found == -2].sum())
    return coded.spread(np.maximum(found, -1), -1)


def _batch_states(sheet: Sheet, batch: pl.DataFrame, context: Context) -> np.ndarray:
    states = np.full(batch.height, -1, np.int8)
    spares = (position(sheet.table.header, name) for name in sheet.format.spare_surfaces)
    for column in (sheet.roles.get("surface"), *spares):
        if column is not None:
            states = np.where(states >= 0, states, _states(batch.to_series(column), sheet, context))
    return states


def _batch_frames(sheet: Sheet, batch: pl.DataFrame) -> Coded:
    if "frame" not in sheet.roles:
        return Coded(pl.Series(dtype=pl.String), np.broadcast_to(np.int32(-1), batch.height))
    coded = Coded.of(batch.to_series(sheet.roles["frame"]))
    named = np.array([not cells.is_blank(name) for name in coded.names], bool)
    paths = [os.path.normpath(sheet.table.folder / name.replace("\\", "/")) for name in coded.names]
    return Coded(pl.Series(paths, dtype=pl.String), coded.spread(np.where(named, np.arange(len(named)), -1), -1))


def _gridded_frames(frames: Coded, winners: np.ndarray) -> tuple[np.ndarray | None, tuple[str, ...]]:
    """[T, S] numbers into the paths that are on the grid, which are in the order of the grid."""
    codes = np.append(frames.codes, -1)[winners]
    if not (codes >= 0).any():
        return None, ()
    used = Coded.of(frames.names.gather(codes[codes >= 0]))
    codes[codes >= 0] = used.codes
    return codes.astype(np.int32), tuple(used.names)


def read_surface(sheets: list[Sheet], listings: list[Sheet], context: Context) -> TimeTable:
    """Grid the rows of all sheets. At each grid point a site's latest row wins whole, even with no state."""
    path = context.options.class_map
    context.settled["class_map"] = context.fallback.class_map | (_own_map(path, context) if path else {})
    rows, fields = Rows(context), Fields(context)
    states, frames, headed = [], [], set[str]()
    for sheet in progress(sheets, "reading", unit="file", disable=len(sheets) < 2):
        columns = field_columns(sheet, context.options.temperature_unit)
        headed.update(columns)
        if not columns and not {"surface", "frame"} & sheet.roles.keys():
            raise sheet.lacks("surface", "--label-column")
        for batch in sheet.table.batches():
            fields.add(sheet, columns, batch, rows.count)
            rows.add(sheet, batch)
            states.append(_batch_states(sheet, batch, context))
            frames.append(_batch_frames(sheet, batch))
    if not any("surface" in sheet.roles for sheet in sheets):
        context.note("There is no surface column, so no state is known; --label-column names one.")
    rows.name_sites_by_file()
    times, ids, sites = rows.finish()
    grid = build_grid(times, sites, sheets[0].format, context, step_s=STEP_S, width=len(ids) * (len(fields) + 1))
    ids, sites = placed_sites(grid, ids, sites)
    winners = grid.winners(sites, len(ids))
    context.mask("replaced by a later row", len(grid.rows) - np.count_nonzero(winners >= 0))
    state = np.concatenate([*states, np.array([-1], np.int8)])  # The row -1 is the missing reading.
    numbers, categories, sensor_fields = fields.finish(state > 0, winners, headed)
    frame_numbers, frame_paths = _gridded_frames(Coded.join(frames), winners)
    described = describe_sites(ids, rows.facts, listings, "mph", context)
    timing = time_fields(grid, context)
    return TimeTable(
        task="surface",
        about=context.finish(sheet.format.name.replace("plain", "surface") for sheet in sheets),
        sites=described,
        present=winners >= 0,
        state=state[winners],
        numbers=numbers,
        categories=categories,
        sensor_fields=sensor_fields,
        frames=frame_numbers,
        frame_paths=frame_paths,
        **timing,
    )
