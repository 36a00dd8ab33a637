"""How often the checks of new data refuse ordinary readings, and how often they find readings that were spoiled.

    ./run python benchmarks/checks.py [SET ...]

Each set's task is fitted on its training span. Files are then cut at random from its test span, as they are and
spoiled, with no unit or zone stated. No model is trained.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from roadstate.data.reading import read
from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.blocks import InputSettings
from roadstate.tasks.preparation import Prepared, prepare
from roadstate.tasks.status import SUSPECT

SETS = ("metr-la", "pems-bay-16", "pems-urban", "pemsd7m", "aarhus", "eismoinfo")
FILES = 50
SHAPES = {"a step": 0, "an hour": 3600, "a day": 86_400}
UNSTATED = {"speed_unit": "assumed", "temperature_unit": "model", "time_zone": "assumed"}


def files(prepared: Prepared, length_s: int, *, one_site: bool) -> Iterator[TimeTable]:
    """As a reader gives them: without the fields that are empty."""
    data = prepared.data
    random = np.random.default_rng(1)
    steps = max(length_s // data.step_s, 1)
    for cell in random.choice(prepared.split.test.index, FILES):
        step, site = map(int, data.grid.locate(cell))
        cut = data.during(slice(step + 1 - steps, step + 1))
        cut = cut.at_sites([site]) if one_site else cut
        empty = [name for name, values in cut.numbers.items() if np.isnan(values).all()]
        empty += [name for name, category in cut.categories.items() if (category.codes < 0).all()]
        yield replace(cut.without(*empty), about=replace(data.about, origins=UNSTATED, options={}))


def in_other_unit(data: TimeTable) -> TimeTable:
    """Speeds in km/h, and temperatures in °F."""
    changed = {name: values * 1.609344 for name, values in data.numbers.items() if name == "speed_mph"}
    changed |= {name: values * 1.8 + 32 for name, values in data.numbers.items() if name.endswith("_c")}
    return replace(data, numbers=data.numbers | changed)


def hours_off(data: TimeTable) -> TimeTable:
    """As bare UTC is in California."""
    return replace(data, times=data.times + np.timedelta64(7, "h"))


def is_refused(prepared: Prepared, data: TimeTable) -> bool:
    """By any check."""
    try:
        prepared.task.check(data, prepared.data.about)
        prepared.task.check_fields(data, prepared.data.about)
    except RoadstateError:
        return True
    return False


def main() -> None:
    """Print a row for each set and each kind of file: the refusals of FILES files, for one site and for all."""
    spoilings: dict[str, Callable[[TimeTable], TimeTable]] = {
        "as they are": lambda data: data,
        "other unit": in_other_unit,
        "7 h off": hours_off,
    }
    for name in sys.argv[1:] or SETS:
        prepared = prepare(read(name))
        statuses = prepared.task.statuses(prepared.data, prepared.split.test.index, InputSettings())
        print(f"{name}: {(statuses == SUSPECT).mean():.3%} of the test readings are suspect")
        for shape, length_s in SHAPES.items():
            cuts = [list(files(prepared, length_s, one_site=one_site)) for one_site in (True, False)]
            counts = {
                spoiling: [sum(is_refused(prepared, spoil(data)) for data in part) for part in cuts]
                for spoiling, spoil in spoilings.items()
            }
            print(f"  {shape}: {counts}", flush=True)


if __name__ == "__main__":
    main()
