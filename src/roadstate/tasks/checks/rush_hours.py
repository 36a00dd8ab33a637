"""Times with no zone can still be shown to be hours off: the jams are the usual ones, at the wrong hour. S sites."""

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.errors import Question
from roadstate.features.speeds.usual_day import UsualDay
from roadstate.tasks.checks.fields import thinned

SHIFTS_H = np.arange(-12, 13)
LEAST_SHIFT_H = 3
MOST_SITES = 200
SLOWED = 0.75
"""Only what a speed lacks of this share of free flow counts, so that an empty road, as on a holiday, shows nothing."""
FEWEST_JAMS = 100
FEWEST_JAMMED_SITES = 8
FITS = 0.75
FITS_BETTER = 0.4
"""The jams must be so like the usual ones of another hour, and so much less like those of their own, by cosine."""


def hours_ahead(data: TimeTable, usual: UsualDay, numbers: np.ndarray, free_flow_mph: np.ndarray) -> int:
    """By how much the table's clock is plainly ahead of the model's, or 0. Both arrays are [S], for its sites."""
    known = np.flatnonzero((numbers > 0) & ~np.isnan(free_flow_mph))
    known = known[np.argsort(numbers[known])][:: 1 + len(known) // MOST_SITES]
    data = thinned(data).at_sites(known.tolist())
    jams = np.nan_to_num(np.maximum(SLOWED - data.speed_mph / free_flow_mph[known], 0))
    if np.count_nonzero(jams) < FEWEST_JAMS or jams.any(axis=0).sum() < FEWEST_JAMMED_SITES:
        return 0
    rows = usual.rows(data.times - SHIFTS_H[:, None].astype("timedelta64[h]"))
    distinct, places = np.unique(rows, return_inverse=True)
    expected = np.maximum(SLOWED - usual.at(distinct, numbers[known])[..., 0], 0)[places.reshape(rows.shape)]
    expected = (expected * data.present).reshape(len(SHIFTS_H), -1)
    likeness = expected @ jams.ravel() / (np.linalg.norm(expected, axis=1) * np.linalg.norm(jams) + 1e-9)
    best = likeness.argmax()
    near = likeness[np.abs(SHIFTS_H) < LEAST_SHIFT_H].max()
    return int(SHIFTS_H[best]) if likeness[best] >= max(FITS, near + FITS_BETTER) else 0


def check_rush_hours(data: TimeTable, usual: UsualDay, numbers: np.ndarray, free_flow_mph: np.ndarray) -> None:
    """Ask for the zone of times that have none, where they are plainly off."""
    if data.about.origins.get("time_zone") != "assumed" or np.count_nonzero(numbers) < FEWEST_JAMMED_SITES:
        return
    if hours := hours_ahead(data, usual, numbers, free_flow_mph):
        raise Question(
            f"The jams in {data.about.name} are those that these roads have about {abs(hours)} hours "
            f"{'earlier' if hours > 0 else 'later'} in the day, so its times may be UTC.",
            "--time-zone REGION/CITY --bare-times utc",
            "--time-zone REGION/CITY --bare-times local",
        )
