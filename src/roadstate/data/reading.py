"""The one way in for data: a file, a folder, a data frame or the name of a known data set."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roadstate import files
from roadstate.data.images.road_marks import settle_road_marks
from roadstate.data.images.stills import has_sorted_images, read_image, read_stills
from roadstate.data.images.vantaa import vantaa_sheet
from roadstate.data.options import ReadOptions, Settled
from roadstate.data.readers.cells import natural_order
from roadstate.data.readers.columns import check_flags, sheet_of, task_of
from roadstate.data.readers.containers import frame_table
from roadstate.data.readers.context import Context
from roadstate.data.readers.formats import recognise
from roadstate.data.readers.long_series import case_shape, long_cases
from roadstate.data.readers.opening import OPENERS, open_tables
from roadstate.data.readers.reshaping import plain_sheet
from roadstate.data.readers.series import join_cases, table_cases
from roadstate.data.readers.sheet import Sheet
from roadstate.data.readers.sites import SiteFacts, listed_sites
from roadstate.data.readers.speeds import read_speeds
from roadstate.data.readers.surfaces import read_surface
from roadstate.data.readers.table import faults_of
from roadstate.data.readers.ts_files import is_ts, ts_cases
from roadstate.data.readers.vocabulary import kind_of
from roadstate.data.sources import SOURCES, fetch
from roadstate.data.types import About, Data
from roadstate.errors import RoadstateError, some, unknown

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["ReadOptions", "data_files", "read", "read_known"]

NO_FLAGS = ReadOptions()
_PROSE = re.compile(r"[.~_]|(.*[-_ ])?(readme|licen[cs]e|credits?|contents|notice|notes)\b", re.IGNORECASE)
SITES_FILE = re.compile(r"(sites|.*_identification)\.", re.IGNORECASE)
GRAPH_FILE = re.compile(r"(.*[-_])?(distances?|adjacency|adj)([-_].*)?\.", re.IGNORECASE)


def read(
    source: "str | Path | pd.DataFrame",
    options: ReadOptions = NO_FLAGS,
    fallbacks: Mapping[str, Any] | None = None,
    *,
    last_s: int | None = None,
    part: bool = False,
) -> Data:
    """Read data, with dirty readings masked and counted in its `about`.

    `fallbacks` is the `about.options` of the data that a model was fitted on. It fixes the grid's step, and
    settles units, day order and columns wherever neither the new data nor `options` does.
    With `last_s`, the grid covers only that many seconds up to the present: `options.as_of`, or else the time of
    the bulk of the sites. It still has every site. A `part` of a longer feed may have no usable speed, and its
    weather is not held between reports.
    """
    settled = Settled.parse(fallbacks or {})
    if not isinstance(source, str | Path):
        context = Context(About(name="The data frame"), options, settled, last_s, part)
        table = frame_table(source)
        if not table.head:
            raise RoadstateError("The data frame is empty. Give one with rows.")
        return _read_sheets([plain_sheet(table, context)], [], context)
    path = Path(source).expanduser()
    # A folder of a known name wins only if it holds data: it may well be the model fitted on that set.
    if str(source) in SOURCES and not _holds_data(path):
        folder = files.home() / "downloads" / str(source)
        fetch(str(source), folder)
        return read_known(str(source), folder, options, fallbacks, last_s=last_s)
    if not path.exists():
        raise RoadstateError(
            f"There is no file or folder {str(source)!r}. Give a path, or one of: {', '.join(SOURCES)}."
        )
    context = Context(About(name=path.resolve().name), options, settled, last_s, part)
    if path.is_dir():
        return _read_files(data_files(path), context, path)
    return read_image(path, context) or _read_files([path], context)


def _holds_data(path: Path) -> bool:
    return path.is_file() or (path.is_dir() and bool(data_files(path) or has_sorted_images(path)))


def read_known(
    name: str,
    folder: Path,
    options: ReadOptions = NO_FLAGS,
    fallbacks: Mapping[str, Any] | None = None,
    *,
    last_s: int | None = None,
) -> Data:
    """Read a known data set whose files are in `folder`."""
    if name not in SOURCES:
        raise unknown("data set", name, SOURCES)
    source, folder = SOURCES[name], Path(folder)
    if options.task not in (None, source.task):
        raise RoadstateError(f"{name} is data for the task {source.task}, not {options.task}. Give other data.")
    values = {"task": source.task, "steps_per_day": source.steps_per_day, **source.options}
    if source.sites:
        values["sites"] = folder / source.sites.name
    options = ReadOptions.parse(values | options.model_dump(exclude_defaults=True))
    paths = [folder / file.name for file in source.files] or data_files(folder)
    return _read_files(paths, Context(source.about, options, Settled.parse(fallbacks or {}), last_s), folder)


def data_files(folder: Path) -> list[Path]:
    """The tables in a folder and, if these only describe the sites, in the folders below it. 9 comes before 10."""

    def tables(pattern: str) -> list[Path]:
        found = (path for path in folder.glob(pattern) if path.suffix.lower() in OPENERS or is_ts(path))
        shown = (path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts))
        named = (path for path in shown if path.is_file() and not _PROSE.match(path.name))
        return sorted(named, key=lambda path: (natural_order(str(path)), path))

    with faults_of(folder.name):
        top = tables("*")
        describing = all(SITES_FILE.match(path.name) or GRAPH_FILE.match(path.name) for path in top)
        return tables("**/*") if describing else top


def _read_files(paths: list[Path], context: Context, folder: Path | None = None) -> Data:
    options = context.options
    if archives := [path for path in paths if is_ts(path)]:
        if options.task not in (None, "series"):
            raise RoadstateError(
                f"{archives[0].name} holds series, not data for {options.task}. Give a table of readings."
            )
        return join_cases([ts_cases(path, context) for path in archives], context)
    flagged = {path.resolve() for path in (options.sites, options.class_map, options.road_marks) if path}
    sheets: list[Sheet] = []
    listings: list[Sheet] = []
    for path in paths:
        if folder and path.resolve() in flagged:
            continue
        if len(paths) > 1 and GRAPH_FILE.match(path.name):
            context.note(f"Left out {path.name}, which by its name holds the roads' graph.")
            continue
        for table in open_tables(path, context):
            if SITES_FILE.match(path.name) and len(paths) > 1:
                listings.append(sheet_of(*recognise(table), context))
            else:
                sheet = vantaa_sheet(table, context) or plain_sheet(table, context)
                (listings if sheet.lists_sites else sheets).append(sheet)
    if not sheets and (stills := read_stills(folder, [], context)):
        return stills
    if not sheets:
        found = "lists sites, but has no readings" if listings else "has no rows of data"
        remedy = (
            "Pass it as --sites beside the readings"
            if listings
            else "Give CSV, Parquet, xlsx, h5 or .ts files with rows"
        )
        raise RoadstateError(f"{context.about.name} {found}. {remedy}.")
    return _read_sheets(sheets, listings, context, folder)


def _read_sheets(sheets: list[Sheet], listings: list[Sheet], context: Context, folder: Path | None = None) -> Data:
    options = context.options
    check_flags(sheets, context)
    if stills := read_stills(folder, sheets, context):
        return stills
    settle_road_marks(context)
    timed = [sheet for sheet in sheets if "time" in sheet.roles]
    if timed and len(timed) < len(sheets) and options.task != "series":
        context.note(
            f"Left out {some(s.table.name for s in sheets if 'time' not in s.roles)}, with no column of times."
        )
        sheets = timed
    if any(kind_of(sheet.table.path.stem) == "speed" for sheet in sheets):
        counts = [s for s in sheets if kind_of(s.table.path.stem) in ("flow", "occupancy") and "site" not in s.roles]
        for sheet in counts:
            context.note(f"Left out {sheet.table.name}, which by its name holds no speeds.")
            sheets.remove(sheet)
    has_speeds = any(sheet.has_speeds for sheet in sheets)
    deciding = [sheet for sheet in sheets if sheet.has_speeds or not (has_speeds and sheet.completes_speeds)]
    tasks = {options.task or task_of(sheet, context): sheet.table.name for sheet in deciding}
    if len(tasks) > 1:
        kinds = " and ".join(f"{task} ({file})" for task, file in tasks.items())
        raise RoadstateError(f"{context.about.name} mixes tables for {kinds}. Keep each kind in a folder of its own.")
    if "series" in tasks:
        if (shape := case_shape(sheets, context)) == "row":
            return join_cases([cases for sheet in sheets for cases in table_cases(sheet, context)], context)
        context.settled["cases"] = shape
        by_folder = shape == "file" and len({sheet.table.folder for sheet in sheets}) > 1
        return join_cases([long_cases(sheet, shape, by_folder, context) for sheet in sheets], context)
    listed = _sites_file(options.sites, context) if options.sites else listed_sites(listings)
    return (read_surface if "surface" in tasks else read_speeds)(sheets, listed, context)


def _sites_file(path: Path, context: Context) -> SiteFacts:
    """The flags name the columns and the sheet of the readings, not those of this file."""
    flags = ReadOptions(site_column=context.options.site_column, encoding=context.options.encoding)
    plain = replace(context, options=flags, settled={})
    if not (tables := open_tables(path, plain)):
        raise RoadstateError(f"{path.name} lists no sites. Give it a header and a row for each.")
    return listed_sites([sheet_of(*recognise(table), plain) for table in tables])
