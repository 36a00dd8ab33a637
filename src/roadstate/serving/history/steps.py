"""One step of the record: every channel of every site at one grid point, as a row of the store."""

import zlib
from dataclasses import dataclass, replace

import numpy as np
from safetensors.numpy import load, save

from roadstate.data.types import TimeTable
from roadstate.serving.store import Store

PRESENT, ZEROS, STATE, FRAME = "present", "zeros", "state", "frame"
HEARD = "heard"
"""The sites that have reported, if only that they have no reading. The present moment goes by these."""
NUMBER, CATEGORY = "number:", "category:"
"""A layer is one array over the sites. A channel's layer has its name after one of these prefixes."""

Layers = dict[str, np.ndarray]


def blank(dtype: np.dtype) -> float:
    """What stands for no value in a layer."""
    return {"f": np.nan, "b": False}.get(dtype.kind, -1)


def filled(layer: np.ndarray) -> np.ndarray:
    """Where a layer has a value."""
    return ~np.isnan(layer) if layer.dtype.kind == "f" else layer != blank(layer.dtype)


def running_times(table: TimeTable) -> np.ndarray:
    """[T] the store's time of each step."""
    local = table.times.astype("datetime64[s]").astype(np.int64)
    return local if table.utc_offsets_s is None else local - table.utc_offsets_s


@dataclass(frozen=True)
class Step:
    """Each layer is [S], by the store's site numbers. A layer with no value is left out, but for PRESENT."""

    time: int
    utc_offset_s: int
    layers: Layers

    @property
    def present(self) -> np.ndarray:
        """[S] bool: the sites that have a reading."""
        return self.layers[PRESENT]

    @property
    def heard(self) -> np.ndarray:
        """[S] bool: the sites that have reported."""
        return self.present | self.layers.get(HEARD, False) | self.layers.get(ZEROS, False)

    def without(self, sites: np.ndarray) -> "Step":
        """The step with no values at the sites that are marked. Their frames stay."""
        layers = {name: layer.copy() for name, layer in self.layers.items()}
        for name in layers.keys() - {FRAME, HEARD}:
            layers[name][sites] = blank(layers[name].dtype)
        return replace(self, layers=layers)

    def over(self, older: "Step") -> "Step":
        """Its own values, and the older step's wherever it has none."""
        layers = dict(older.layers)
        for name, layer in self.layers.items():
            layers[name] = np.where(filled(layer), layer, layers[name]) if name in layers else layer
        if ZEROS in layers:
            layers[ZEROS] = layers[ZEROS] & ~layers[PRESENT]
        return replace(self, layers=layers)

    def equals(self, other: "Step") -> bool:
        """Whether the two have the same values."""
        return self.layers.keys() == other.layers.keys() and all(
            np.array_equal(layer, other.layers[name], equal_nan=True) for name, layer in self.layers.items()
        )


def _resized(layer: np.ndarray, width: int) -> np.ndarray:
    if len(layer) >= width:
        return layer[:width]
    return np.concatenate([layer, np.full(width - len(layer), blank(layer.dtype), layer.dtype)])


def load_step(store: Store, time: int, width: int) -> Step | None:
    """A step over the first `width` sites, if it has any reading."""
    for offset, packed in store.rows("SELECT utc_offset, layers FROM steps WHERE time = ?", time):
        layers = load(zlib.decompress(packed))
        return Step(time, offset, {name: _resized(layer, width) for name, layer in layers.items()})
    return None


def save_step(store: Store, step: Step, now: float) -> None:
    """Keep a step. It has `arrived` when it last gained a site: a reading that is sent again is no sign of life."""
    sites = int(step.heard.sum())
    before = store.rows("SELECT sites, arrived FROM steps WHERE time = ?", step.time)
    arrived = before[0][1] if before and before[0][0] >= sites else now
    packed = zlib.compress(save(step.layers), level=1)
    store.write("REPLACE INTO steps VALUES (?, ?, ?, ?, ?)", step.time, sites, arrived, step.utc_offset_s, packed)
