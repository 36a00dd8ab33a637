"""Views of road weather."""

from collections import Counter
from pathlib import Path

import numpy as np

from roadstate.data.images.looks import SOUND, UNREADABLE, describe_faults, faults_in
from roadstate.data.surface_classes import describe_class_map
from roadstate.data.types import SURFACE_CLASSES, TimeTable
from roadstate.errors import some
from roadstate.reporting.views.timed import TimeViews


class SurfaceViews(TimeViews):
    """With its fields, its frames and its class map."""

    title = "Road surface"
    trouble = "slippery"
    value_title = "Road temperature, in °C"
    examples_title = "Training examples"
    without_frames = "This data set has no camera frames, so the attention between modalities is not being tested."
    explains = True
    value_name = "road temperatures"
    value_unit = "°C"

    def units(self, data: TimeTable) -> str:
        converted = ", converted from °F" if data.about.options.get("temperature_unit") == "f" else ""
        return f"temperatures in °C{converted}"

    def measured_class(self, data: TimeTable, cell: int, fitted_class: str) -> str:
        """Not the fitted class: a model of two classes has no word for the third."""
        return SURFACE_CLASSES[data.state.flat[cell]]

    def facts(self, data: TimeTable) -> dict[str, str]:
        return super().facts(data) | {
            "Continuous": ", ".join(data.numbers),
            "Discrete": ", ".join(data.categories),
            "Hidden at 0 min": ", ".join(data.sensor_fields),
            "Frames": f"{len(data.frame_paths):,}" if data.frame_paths else "none",
        }

    def sections(self, data: TimeTable) -> dict[str, list[str]]:
        return {"Class map (--class-map extends it)": list(describe_class_map(data.about.options))}

    def notes(self, data: TimeTable) -> tuple[str, ...]:
        """A sentence on any frames that are missing, corrupt or blank. Each is decoded, at a small size."""
        if not data.frame_paths:
            return ()
        paths = data.frame_paths
        faults = faults_in(paths)
        failed = [path for path, fault in zip(paths, faults, strict=True) if fault == UNREADABLE]
        blind = describe_faults(np.where(faults == UNREADABLE, SOUND, faults), [Path(path).name for path in paths])
        no_road = (f"Frames that show no road count as missing steps: {blind}.",) if blind else ()
        if not failed:
            return (f"All {len(paths):,} frames can be read.", *no_road)
        there = Counter(Path(path).is_file() for path in failed)
        return (
            f"Of {len(paths):,} frames, {there[False]:,} missing and {there[True]:,} corrupt count as missing steps: "
            f"{some((Path(path).name for path in failed), 3)}.",
            *no_road,
        )
