"""Where the road is in each camera's view: a table `site,x,y` with a row for each corner of its outline."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from roadstate.data.images.outlines import EVERY_SITE, Outline
from roadstate.data.options import ReadOptions, Settled
from roadstate.data.readers import cells
from roadstate.data.readers.columns import position
from roadstate.data.readers.context import Context
from roadstate.data.readers.opening import open_tables
from roadstate.errors import RoadstateError, some


def _encloses_area(outline: Outline) -> bool:
    x, y = np.array(outline).T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) > 1e-9


def _outlines(path: Path, context: Context) -> dict[str, list[tuple[float, float]]]:
    """Each site's outline. A table with no column `site` marks every camera alike."""
    outlines = defaultdict(list)
    for table in open_tables(path, context):
        site, x, y = (position(table.header, name) for name in ("site", "x", "y"))
        if x is None or y is None:
            raise RoadstateError(f"{path.name} has no columns x and y. Give it site,x,y and a row for each corner.")
        for batch in table.batches():
            for row in batch.select(pl.all().cast(pl.String).fill_null("").str.strip_chars()).rows():
                if not any(row):
                    continue
                if site is not None and not row[site]:
                    raise RoadstateError(f"{path.name} has a corner with no site. Name the site in every row.")
                if not all(cells.is_number(row[column]) for column in (x, y)):
                    raise RoadstateError(f"{path.name} has the corner {row[x]!r}, {row[y]!r}. Give two numbers.")
                corner = (float(row[x].replace(",", ".")), float(row[y].replace(",", ".")))
                outlines[EVERY_SITE if site is None else row[site]].append(corner)
    for name, outline in (outlines or {EVERY_SITE: [(0.0, 0.0)]}).items():
        if not _encloses_area(outline):
            raise RoadstateError(
                f"{path.name} encloses no road for {name or 'its camera'}. Give three corners or more, in order."
            )
    return dict(outlines)


def settle_road_marks(context: Context) -> None:
    """Keep the marks of `--road-marks` with the data, over any that the model was fitted with."""
    path = context.options.road_marks
    plain = Context(context.about, ReadOptions(encoding=context.options.encoding), Settled())
    marks = context.fallback.road_marks | (_outlines(path, plain) if path else {})
    context.settled["road_marks"] = marks
    if marks:
        cameras = "every camera" if EVERY_SITE in marks else some(marks, 5)
        context.note(f"Only the marked road is judged in the frames of {cameras}.")
