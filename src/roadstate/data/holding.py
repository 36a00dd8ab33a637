"""Road weather that is reported less often than the grid steps stands until the next report is due."""

from dataclasses import replace

import numpy as np

from roadstate.data.types import SPEED, TimeTable

LONGEST_HOLD_S = 3600


def held(table: TimeTable) -> TimeTable:
    """The table with each station's fields carried on. Its state is a measurement, and is not. Nor are speeds."""
    if SPEED in table.numbers:
        return table
    sites, steps = np.nonzero(table.present.T)
    gaps = np.diff(steps)[np.diff(sites) == 0]
    interval = int(np.percentile(gaps, 60, method="lower")) if len(gaps) > 1 else 1
    if not 1 < interval <= LONGEST_HOLD_S // table.step_s:
        return table
    step = np.arange(len(table.times))[:, None]
    latest = np.maximum.accumulate(np.where(table.present, step, -interval))
    present = step - latest < interval
    source = np.where(present, latest, step)
    note = f"Stations report every {interval * table.step_s // 60} min, and their weather stands till then."
    categories = table.categories.items()
    return replace(
        table,
        about=replace(table.about, notes=(*table.about.notes, note)),
        present=present,
        numbers={name: np.take_along_axis(values, source, 0) for name, values in table.numbers.items()},
        categories={name: replace(one, codes=np.take_along_axis(one.codes, source, 0)) for name, one in categories},
    )
