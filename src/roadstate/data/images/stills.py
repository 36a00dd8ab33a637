"""Images with a class each, from a folder for each class, a plain folder, or a table `frame,label`."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

import numpy as np
import polars as pl

from roadstate.data import limits
from roadstate.data.images.looks import FAULTS, SOUND, describe_faults, look_at
from roadstate.data.images.outlines import EVERY_SITE
from roadstate.data.images.road_marks import settle_road_marks
from roadstate.data.readers import cells
from roadstate.data.readers.columns import Sheet
from roadstate.data.readers.context import Context
from roadstate.data.types import StillSet
from roadstate.errors import RoadstateError, some

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".heic", ".heif", ".avif")
"""The last three cannot be opened, and are listed so that they are counted."""
PARTS = {"train", "training", "val", "valid", "validation", "test"}
_DATE = re.compile(r"(?<!\d)(20\d\d)([-_./]?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])(?=\D|$|\d{4}(\d\d)?(\D|$))")
_EPOCH = re.compile(r"\d{10}")
SECONDS_A_DAY = 86_400


@dataclass(frozen=True, kw_only=True)
class Still:
    """One image, before it is looked at."""

    case: str
    path: str
    label: str = ""
    site: str = ""
    day: str = ""
    is_test: bool = False


def _is_image(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def image_files(folder: Path) -> list[Path]:
    """The images in and below a folder, relative to it, without those that are hidden."""
    children = (child for child in folder.iterdir() if child.is_dir())
    below = [*folder.iterdir(), *(path for child in children for path in child.rglob("*"))]
    images = (path.relative_to(folder) for path in below if _is_image(path.name) and not path.is_dir())
    return sorted(path for path in images if not any(part.startswith((".", "__MACOSX", "@")) for part in path.parts))


def has_sorted_images(folder: Path) -> bool:
    """Whether two folders or more in it hold images."""
    return len({path.parts[0] for path in image_files(folder) if len(path.parts) > 1}) > 1


def day_in(name: str) -> str:
    """The last date in a file's path, as in 2026-02-14_19-01.jpg or cam_20261101-0118.jpg. Empty if it has none."""
    dates = _DATE.findall(name)
    if not dates:
        return ""
    year, _, month, day, *_ = dates[-1]
    return f"{year}-{month}-{day}"


def _day_of(time: str) -> str:
    """A day only has to be told from other days, so its spelling does not matter."""
    if epoch := _EPOCH.match(time):
        return day_in(time) or str(int(epoch[0]) // SECONDS_A_DAY)
    return day_in(time) or re.split(r"[ T]\d\d?[:.]\d\d", time)[0]


def _are_classes(names: set[str], context: Context) -> bool:
    """Folders that a fitted model knows none of are cameras."""
    known = {name.casefold() for name in context.fallback.classes}
    return not known or any(name.casefold() in known for name in names)


def _folder_stills(folder: Path, files: list[Path], context: Context) -> list[Still]:
    """The first folder of a path is its class. A folder such as `train` or `test` may stand above that."""
    is_parted = all(len(path.parts) > 2 and path.parts[0].lower() in PARTS for path in files)
    owners = [path.parts[is_parted] if len(path.parts) > 1 else "" for path in files]
    are_classes = _are_classes(set(owners), context)
    if any(owners) and not are_classes:
        context.note("No folder is named for one of the model's classes, so each is taken for a camera.")
    return [
        Still(
            case=(folder / path).as_posix(),
            path=os.path.normpath(folder / path),
            label=owner if are_classes else "",
            site="" if are_classes else owner,
            day=day_in(path.as_posix()),
            is_test=is_parted and path.parts[0].lower() == "test",
        )
        for path, owner in zip(files, owners, strict=True)
    ]


def _frame_column(sheet: Sheet) -> int | None:
    """The column that is named for frames, or else the first that holds names of images."""
    if "frame" in sheet.roles:
        return sheet.roles["frame"]
    samples = (sheet.table.sample(column)[:3] for column in range(len(sheet.table.header)))
    return next((column for column, names in enumerate(samples) if names and all(map(_is_image, names))), None)


def _texts(batch: pl.DataFrame, column: int | None) -> list[str]:
    if column is None:
        return [""] * batch.height
    return batch.to_series(column).cast(pl.String).fill_null("").str.strip_chars().to_list()


def _table_stills(sheet: Sheet, context: Context) -> list[Still]:
    roles = sheet.roles
    if not any(sheet.table.header) or any(map(_is_image, sheet.table.header)):
        raise RoadstateError(f"{sheet.table.name} has no header. Add a first row such as frame,label.")
    # A column `id` numbers the images, and names no camera.
    site = None if roles.get("site") == roles.get("case") else roles.get("site")
    label = roles.get("label", roles.get("surface"))
    columns = (_frame_column(sheet), label, site, roles.get("time", roles.get("date")))
    stills = []
    for batch in sheet.table.batches():
        for frame, state, camera, time in zip(*(_texts(batch, column) for column in columns), strict=True):
            if cells.is_blank(frame):
                context.mask("no image named", 1)
                continue
            name = frame.replace("\\", "/")
            still = Still(
                case=frame,
                path=os.path.normpath(sheet.table.folder / name),
                label="" if cells.is_blank(state) else state,
                site=camera,
                day=_day_of(time) or day_in(name),
            )
            stills.append(still)
        limits.IMAGES.check(len(stills), sheet.table.name)
    return stills


def _spelt_alike(stills: list[Still], context: Context) -> list[Still]:
    """`Dry` and `dry.` are the class `dry`: each takes the model's spelling, or else the commonest."""
    spellings = [*context.fallback.classes, *(label for label, _ in Counter(s.label for s in stills).most_common())]
    chosen: dict[str, str] = {}
    same = {label: chosen.setdefault(normalize("NFKC", label).casefold().rstrip("."), label) for label in spellings}
    return [replace(still, label=same[still.label]) for still in stills]


def _once_each(stills: list[Still], context: Context) -> list[Still]:
    """A table may list an image twice, but not with two classes."""
    first: dict[str, Still] = {}
    for still in stills:
        earlier = first.setdefault(still.path, still)
        if earlier.label != still.label:
            raise RoadstateError(
                f"{context.about.name} lists {still.case} as {earlier.label!r} and as {still.label!r}. Keep one row."
            )
    context.mask("listed twice", len(stills) - len(first))
    return list(first.values())


def still_set(stills: Sequence[Still], form: str, context: Context) -> StillSet:
    """Look at each image. One with a fault keeps its place, and loses its label."""
    limits.IMAGES.check(len(stills), context.about.name)
    settle_road_marks(context)
    cameras = {EVERY_SITE, *(still.site for still in stills)}
    if context.options.road_marks and cameras.isdisjoint(context.settled["road_marks"]):
        raise RoadstateError(
            f"{context.options.road_marks.name} marks none of the cameras of {context.about.name}. "
            "Name them alike in both, or leave its column site out to mark every image."
        )
    paths = tuple(still.path for still in stills)
    ids = tuple(still.case for still in stills)
    faults, layouts = look_at(paths)
    for fault in faults[faults != SOUND]:
        context.mask(FAULTS[fault], 1)
    if faults.any():
        context.note(f"Images that are neither learned from nor answered: {describe_faults(faults, ids)}.")
    labels = tuple("" if fault else still.label for still, fault in zip(stills, faults, strict=True))
    context.settled["classes"] = tuple(sorted(set(labels) - {""}))
    is_test = np.array([still.is_test for still in stills])
    return StillSet(
        about=context.finish([form]),
        frame_paths=paths,
        ids=ids,
        labels=labels if any(labels) else None,
        cameras=tuple(still.site for still in stills),
        days=tuple(still.day for still in stills),
        faults=faults,
        layouts=layouts,
        test=is_test if is_test.any() and not is_test.all() else None,
    )


def read_image(path: Path, context: Context) -> StillSet | None:
    """One image file by itself. None if the path is no image's."""
    if not _is_image(path.name) or path.is_dir():
        return None
    return still_set([Still(case=path.as_posix(), path=str(path), day=day_in(path.name))], "image", context)


def read_stills(folder: Path | None, sheets: list[Sheet], context: Context) -> StillSet | None:
    """The images that these tables list, or else those in the folder. None if the data is another task's.

    Frames in a table with times are a road surface's, unless the task is given.
    """
    task = context.options.task
    if task != "stills" and (task or any("time" in sheet.roles for sheet in sheets)):
        return None
    if listings := [sheet for sheet in sheets if _frame_column(sheet) is not None]:
        listed = [still for sheet in listings for still in _table_stills(sheet, context)]
        stills = _once_each(_spelt_alike(listed, context), context)
        data = still_set(stills, "table of images", context)
        if not any(Path(still.path).is_file() for still in stills):
            raise RoadstateError(
                f"None of the images in {listings[0].table.name} exists, such as {some(data.frame_paths[:1])}. "
                "Give each path from the table's own folder."
            )
        return data
    if folder and (task or not sheets or has_sorted_images(folder)) and (files := image_files(folder)):
        if sheets:
            context.note(f"Left out {some(sheet.table.name for sheet in sheets)}, with no column of images.")
        return still_set(_spelt_alike(_folder_stills(folder, files, context), context), "folder of images", context)
    if task:
        raise RoadstateError(f"{context.about.name} has no images. Give a folder of them, or a table frame,label.")
    return None
