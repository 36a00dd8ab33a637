"""The `.ts` format of the UEA and UCR archives: a line per case, channels between colons, the label last."""

import re
from pathlib import Path

import numpy as np

from roadstate.data import limits
from roadstate.data.readers.context import Context
from roadstate.data.readers.delimited import encoding_of, lines, open_text
from roadstate.data.readers.series import Cases, as_float32
from roadstate.data.readers.table import faults_of
from roadstate.errors import RoadstateError


def is_ts(path: Path) -> bool:
    """Whether a file's name or its first lines say that it is in this format."""
    if path.suffix.lower() == ".txt" and path.is_file():
        with faults_of(path.name), path.open("rb") as stream:
            return re.search(rb"(?im)^@(problemName|classLabel) ", stream.read(20_000)) is not None
    return path.name.lower().endswith((".ts", ".ts.gz"))


def _channel(text: str, place: str) -> np.ndarray:
    limits.SERIES_LENGTH.check(text.count(",") + 1, place)
    cells = text.replace("?", "nan").split(",")
    try:
        return as_float32(np.array([cell.strip() or "nan" for cell in cells], np.float64))
    except ValueError as error:
        value = str(error).rpartition(": ")[2][:40]
        raise RoadstateError(f"{place} has {value} among its values. Use numbers, and ? for a gap.") from None


def _case(line: str, tags: dict[str, list[str]], place: str) -> tuple[list[np.ndarray], str]:
    """A line's channels and its label, which is empty where the file has none."""
    if tags.get("timestamps") == ["true"]:
        line = re.sub(r"\([^()]*,([^(),]*)\)", r"\1", line)
    channels, label = line.split(":"), ""
    declared = tags.get("classlabel", ["false"])
    if declared[0] == "true":
        label = channels.pop().strip()
        if not channels or ("," in label and label.lower() not in declared):
            raise RoadstateError(f"{place} has no label. End it with :LABEL, or declare @classLabel false.")
    return [_channel(channel, place) for channel in channels], "" if label == "?" else label


def ts_cases(path: Path, context: Context) -> Cases:
    """The cases of a file, padded to its longest series."""
    tags: dict[str, list[str]] = {}
    cases: list[list[np.ndarray]] = []
    labels, length = [], 0
    with faults_of(path.name), open_text(path, encoding_of(path, context)) as (stream, _):
        for number, line in enumerate(map(str.strip, lines(stream, path.name)), start=1):
            place = f"Line {number} of {path.name}"
            if line.startswith("@"):
                tag, *words = line.lower().split()
                tags[tag[1:]] = words or ["true"]
                if tags.get("targetlabel") == ["true"]:
                    raise RoadstateError(f"{path.name} has numeric targets, not classes. Give a file with @classLabel.")
            elif "data" in tags and line and line[0] not in "#%":
                channels, label = _case(line, tags, place)
                if cases and len(channels) != len(cases[0]):
                    raise RoadstateError(
                        f"{place} has {len(channels)} channels, and the first case {len(cases[0])}. "
                        "Check that the file is whole."
                    )
                cases.append(channels)
                labels.append(label)
                length = max(length, *map(len, channels))
                limits.SERIES_VALUES.check(len(cases) * len(channels) * length, path.name)
    if not cases:
        raise RoadstateError(f"{path.name} has no cases after a line @data. Check that it is a whole .ts file.")
    values = np.full((len(cases), len(cases[0]), length), np.nan, np.float32)
    for case, channels in zip(values, cases, strict=True):
        for row, channel in zip(case, channels, strict=True):
            row[: len(channel)] = channel
    return Cases(file=path.name, format=".ts", values=values, labels=labels)
