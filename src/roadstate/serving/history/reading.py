"""Bodies through the same readers as `predict`'s files."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from roadstate.api.inputs import read_data
from roadstate.data.types import TimeTable
from roadstate.models.model import Model
from roadstate.serving.history.bodies import Body


@dataclass(frozen=True)
class BodyReader:
    """What a small body cannot show, such as its step, is as the model's data or the earlier bodies settled it."""

    model: Model
    options: dict[str, Any]
    settled: dict[str, Any] = field(default_factory=dict)

    @property
    def knows_step(self) -> bool:
        """Whether the model or a flag fixes the grid's step."""
        return bool(self.options.get("step_min") or self.model.training.about.options.get("step_s"))

    def one(self, body: Body, frames: Path | None) -> TimeTable:
        """Its frames' paths start at the folder `frames`, and may not leave it."""
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, Path(body.origin).name or f"request{body.suffix}")
            path.write_bytes(body.content)
            table = self._read(path)
        table = replace(table, about=replace(table.about, name=body.origin or "The request"))
        return _with_frames_in(table, Path(scratch), frames)

    def together(self, bodies: Sequence[Body]) -> TimeTable:
        """As one folder of files, in which the later body is the later file."""
        with tempfile.TemporaryDirectory() as scratch:
            for number, body in enumerate(bodies):
                Path(scratch, f"readings.{number:06}{body.suffix}").write_bytes(body.content)
            repeats = self.options.get("repeats") or self.model.training.about.options.get("repeats") or "last"
            return replace(self, options=self.options | {"repeats": repeats})._read(Path(scratch))

    def _read(self, path: Path) -> TimeTable:
        training = self.model.training
        settled = self.settled | training.about.options
        informed = replace(self.model, training=replace(training, about=replace(training.about, options=settled)))
        table = read_data(path, self.options, informed, part=True)
        assert isinstance(table, TimeTable)
        return table


def _with_frames_in(table: TimeTable, scratch: Path, folder: Path | None) -> TimeTable:
    """The dashboard shows a site's frame, so a sender must not be able to name any picture on this machine."""
    if table.frames is None:
        return table
    paths: list[str] = []
    codes = np.full(len(table.frame_paths) + 1, -1, np.int32)
    for code, written in enumerate(map(Path, table.frame_paths) if folder else ()):
        assert folder is not None
        path = (folder / written.relative_to(scratch) if written.is_relative_to(scratch) else written).resolve()
        if path.is_relative_to(folder.resolve()):
            codes[code] = len(paths)
            paths.append(str(path))
    if left_out := len(table.frame_paths) - len(paths):
        note = f"Left out {left_out:,} frames whose paths do not lie in the folder of --frames."
        table = replace(table, about=replace(table.about, notes=(*table.about.notes, note)))
    return replace(table, frames=codes[table.frames] if paths else None, frame_paths=tuple(paths))
