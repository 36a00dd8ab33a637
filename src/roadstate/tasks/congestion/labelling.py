"""The classes of a table of speeds that no model has been fitted on yet. S sites."""

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.errors import Question, some
from roadstate.tasks.congestion import free_flow
from roadstate.tasks.congestion import level_of_service as los
from roadstate.tasks.samples import Labels
from roadstate.tasks.timeline import fixed_cuts

TRAINING_SHARE = 0.7
SEEN_SHARE = 0.8
NEEDS_NO_FIT = "The model `pretrained` needs no fit: `roadstate predict pretrained`."


def cuts(data: TimeTable) -> tuple[int, int]:
    """The steps at which validation and test begin."""
    return fixed_cuts(data) or (int(TRAINING_SHARE * data.grid.steps), int(SEEN_SHARE * data.grid.steps))


def training_free_flow(data: TimeTable) -> np.ndarray:
    """[S]: the speeds that are given, or that the training span tells. NaN for any other site."""
    return free_flow.completed(free_flow.given(data), data, cuts(data)[0])


def classless_notes(data: TimeTable, columns: np.ndarray) -> list[str]:
    """Why these sites have no class, and what gives them one."""
    if not len(columns):
        return []
    return [
        f"No level of service for {some((data.sites[column].id for column in columns), 5)} while the record is too "
        "short to tell a jam from free flow. Give a whole day of readings, --free-flow, or --sites with free_flow_mph."
    ]


def _source_notes(data: TimeTable, mph: np.ndarray) -> list[str]:
    is_given = ~np.isnan(free_flow.given(data))
    notes = [f"Free-flow speeds were given for {is_given.sum():,} of {len(mph):,} sites."] if is_given.any() else []
    if len(own := mph[~is_given & ~np.isnan(mph)]):
        streets = np.count_nonzero(own < los.FREEWAY_FROM_MPH)
        notes.append(
            f"Free-flow speeds of {own.min():.0f} to {own.max():.0f} mph come from the sites' own records "
            f"(freeways: {len(own) - streets:,}, streets: {streets:,}); --free-flow gives one for all."
        )
    return notes


def fitting_labels(data: TimeTable) -> Labels:
    """A site that the training span cannot tell goes by its readings so far, as a new site would."""
    mph = training_free_flow(data)
    codes = los.level_of_service(data.speed_mph, free_flow.by_step(mph, data))
    training = slice(cuts(data)[0])
    if data.present[training].any() and not (codes[training] >= 0).any():
        doubt = f"{data.about.name} covers too little of the day to tell a jam from free flow. {NEEDS_NO_FIT}"
        raise Question(doubt, "--free-flow MPH", "--sites FILE")
    return Labels(classes=los.CLASSES, codes=codes, notes=tuple(_source_notes(data, mph)))


def hindsight_labels(data: TimeTable) -> Labels:
    """Nothing is forecast from these, so a site that the training span cannot tell goes by its whole record."""
    mph = free_flow.completed(training_free_flow(data), data, data.grid.steps)
    notes = _source_notes(data, mph)
    is_short = np.isnan(mph)
    if is_short.any():
        mph = np.where(is_short, free_flow.freeways(data), mph)
    if count := np.count_nonzero(is_short & ~np.isnan(mph)):
        notes.append(f"Sites whose short record is often above 60 mph, and so taken as freeways of 65: {count:,}.")
    notes += classless_notes(data, np.flatnonzero(np.isnan(mph) & data.present.any(axis=0)))
    return Labels(classes=los.CLASSES, codes=los.level_of_service(data.speed_mph, mph), notes=tuple(notes))
