"""Speeds from travel times: by each section's length or, with no lengths, by its free-flow time."""

import shlex

import numpy as np
import polars as pl

from roadstate.data.readers import cells
from roadstate.data.readers.context import Context
from roadstate.data.readers.headers import KM_PER, MPH_IN, SECONDS_PER, scale
from roadstate.data.readers.sheet import Sheet
from roadstate.data.readers.sites import SiteFacts
from roadstate.errors import Question

NOMINAL_MPH = 65.0
"""The free-flow speed of a section of which only the travel times are known."""


def _seconds(sheet: Sheet, batch: pl.DataFrame, role: str, context: Context) -> np.ndarray:
    """[n] a column of times. One that is not positive is -1, and so gives a speed that is out of range."""
    name = sheet.table.header[sheet.roles[role]]
    context.columns[name] = role.replace("_", " ")
    times = cells.numbers(batch.to_series(sheet.roles[role]), sheet.table.decimal)[0]
    return np.where(times <= 0, -1, times * (scale(name, SECONDS_PER) or 1))


def _lengths_km(sheet: Sheet, batch: pl.DataFrame, listed: SiteFacts) -> np.ndarray | None:
    """[n] from a column beside the times, or else from the sites file."""
    column = sheet.roles.get("length_km")
    if column is not None and (km := scale(sheet.table.header[column], KM_PER)):
        return km * cells.numbers(batch.to_series(column), sheet.table.decimal)[0]
    if not any("length_km" in facts for facts in listed.seen.values()):
        return None
    sites = cells.Coded.of(sheet.site_cells(batch))
    return sites.spread(np.array([listed.of(site).get("length_km", np.nan) for site in sites.names], float), np.nan)


def travel_speeds(sheet: Sheet, batch: pl.DataFrame, listed: SiteFacts, context: Context) -> np.ndarray:
    """[n] mph."""
    table = sheet.table
    names = [table.header[column] for column in sheet.others() if sheet.kinds[column] == "travel_time"]
    if len(names) > 1 and "speed" not in context.settled.get("columns", {}):
        raise Question(f"{table.name} has several travel times.", *(f"--speed-column {shlex.quote(n)}" for n in names))
    seconds = _seconds(sheet, batch, "travel_time", context)
    km = _lengths_km(sheet, batch, listed)
    if km is not None and scale(table.header[sheet.roles["travel_time"]], SECONDS_PER):
        context.note("Speeds are the sections' lengths over their travel times.")
        context.turn_away("no length", np.count_nonzero(np.isnan(km) & ~np.isnan(seconds)))
        return (3600 * km / MPH_IN["kmh"] / seconds).round(9)
    if "free_flow_time" not in sheet.roles:
        need = "They need a unit, as in travel_time_s, and each site's length_km or length_miles."
        raise Question(f"{table.name} has travel times and no speeds. {need}", "--sites FILE")
    mph = context.settled["nominal_mph"] = context.options.free_flow_mph or context.fallback.nominal_mph or NOMINAL_MPH
    context.note(f"With no lengths, a speed is {mph:g} mph times the free-flow time over the travel time.")
    free = _seconds(sheet, batch, "free_flow_time", context)
    return np.where(free < 0, -1, mph * free / seconds).round(9)
