"""The store's steps as a time table."""

from collections.abc import Sequence

import numpy as np

from roadstate.data.types import About, Category, TimeTable
from roadstate.serving.history.catalogue import Catalogue
from roadstate.serving.history.steps import CATEGORY, FRAME, NUMBER, PRESENT, STATE, ZEROS, Layers, blank, load_step
from roadstate.serving.store import Store

SPARE_SITES = 500
NO_OFFSET = -1
"""The UTC offset of a row that holds no step. No zone is a second behind."""


class Rows:
    """Room for `count` steps: a [count, S] array for each layer, empty at first."""

    def __init__(self, store: Store, catalogue: Catalogue, count: int) -> None:
        self.store, self.catalogue = store, catalogue
        self.offsets = np.full(count, NO_OFFSET, np.int32)
        self.layers: Layers = {}
        self._buffers: Layers = {}
        self.most_sites = len(catalogue.sites) + SPARE_SITES
        self.grow_to(catalogue)

    def grow_to(self, catalogue: Catalogue) -> None:
        """Make room for a later catalogue's sites and layers, in place: a second copy would double the memory."""
        self.catalogue = catalogue
        count, width = len(self.offsets), len(catalogue.sites)
        for name, kind in catalogue.dtypes.items():
            old = self.layers.get(name, np.empty((count, 0), kind))
            if old.shape[1] == width:
                continue
            if name not in self._buffers:
                self._buffers[name] = np.empty(count * self.most_sites, kind)
            layer = self._buffers[name][: count * width].reshape(count, width)
            for row in reversed(range(count if old.size else 0)):
                layer[row, : old.shape[1]] = old[row]
            layer[:, old.shape[1] :] = blank(layer.dtype)
            self.layers[name] = layer

    def load(self, row: int, time: int) -> None:
        """Fill a row with the stored step of that time, if there is one."""
        if step := load_step(self.store, time, len(self.catalogue.sites)):
            self.offsets[row] = step.utc_offset_s
            for name, layer in self.layers.items():
                layer[row] = step.layers.get(name, blank(layer.dtype))

    def table(self, rows: slice, times: np.ndarray) -> TimeTable:
        """Read-only views of the rows, which hold the steps of these times."""
        catalogue = self.catalogue
        layers: Layers = {name: self.layers[name][rows] for name in sorted(self.layers)}
        for layer in layers.values():
            layer.flags.writeable = False
        present = layers[PRESENT]
        offsets = _carried(self.offsets[rows])
        frames, frame_paths = self._frames(layers[FRAME]) if FRAME in layers else (None, ())
        return TimeTable(
            task=catalogue.task,
            about=About(name="The feed", options=catalogue.settled, metric=catalogue.metric),
            times=(times + offsets).astype("datetime64[s]"),
            step_s=catalogue.step_s,
            sites=catalogue.sites,
            utc_offsets_s=offsets if catalogue.zoned else None,
            present=present,
            zeros=layers.get(ZEROS),
            state=layers.get(STATE, np.broadcast_to(np.int8(-1), present.shape)),
            numbers={name.removeprefix(NUMBER): layer for name, layer in layers.items() if name.startswith(NUMBER)},
            categories={
                name: Category(names=names, codes=layers[CATEGORY + name])
                for name, names in sorted(catalogue.vocabularies.items())
            },
            sensor_fields=catalogue.sensor_fields,
            frames=frames,
            frame_paths=frame_paths,
        )

    def _frames(self, numbers: np.ndarray) -> tuple[np.ndarray | None, tuple[str, ...]]:
        """The store's frame numbers as positions among the paths of the frames that occur."""
        used = np.unique(numbers[numbers >= 0])
        if not len(used):
            return None, ()
        query = "SELECT number, path FROM frames WHERE number BETWEEN ? AND ?"
        paths = dict(self.store.rows(query, int(used[0]), int(used[-1])))
        positions = np.where(numbers >= 0, np.searchsorted(used, numbers), -1).astype(np.int32)
        return positions, tuple(paths[number] for number in used.tolist())


def _carried(offsets: np.ndarray) -> np.ndarray:
    """A step that is not stored has the UTC offset of the last one that is, or else of the first."""
    known = offsets != NO_OFFSET
    if not known.any():
        return np.zeros_like(offsets)
    return offsets[np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))]


def stored_table(store: Store, catalogue: Catalogue, times: Sequence[int]) -> TimeTable:
    """The steps of any times, to look at. A model needs an unbroken grid, which a `Window` gives."""
    rows = Rows(store, catalogue, len(times))
    for row, time in enumerate(times):
        rows.load(row, int(time))
    return rows.table(slice(None), np.array(times, np.int64))
