"""A model knows the time of day by the clock that its data had. New data must keep that clock."""

from roadstate.data.types import TimeTable
from roadstate.errors import Question
from roadstate.tasks.checks.habits import Habits

SUMMER_S = 3600


def _spelled(offsets_s: tuple[int, ...]) -> str:
    if not offsets_s:
        return "no zone"
    return "UTC" if offsets_s == (0,) else " and ".join(f"UTC{offset / 3600:+g}" for offset in offsets_s)


def offsets_of(data: TimeTable) -> tuple[int, ...]:
    """The UTC offsets that its times have."""
    return () if data.utc_offsets_s is None else tuple(sorted(set(data.utc_offsets_s.tolist())))


def _is_same_clock(new: tuple[int, ...], fitted: tuple[int, ...]) -> bool:
    """Times with no zone, or with an offset of their own, are taken for the road's. UTC seldom is."""
    if not (new and fitted):
        return (0,) not in (new, fitted)
    if (0,) in (new, fitted):
        return set(new) <= set(fitted)
    return all(min(abs(offset - known) for known in fitted) <= SUMMER_S for offset in new)


def check_zone(data: TimeTable, habits: Habits) -> None:
    """Ask for the zone where the times may be hours off the model's. A zone that was named settles it."""
    new, fitted = offsets_of(data), habits.utc_offsets_s
    if data.about.options.get("time_zone") or _is_same_clock(new, fitted):
        return
    doubt = (
        f"The times of {data.about.name} have {_spelled(new)}, but those that the model was fitted on had "
        f"{_spelled(fitted)}, so the time of day may be hours off."
    )
    if fitted == (0,):
        raise Question(doubt + ("" if new else " Times that are not UTC need their offset."), "--time-zone UTC")
    raise Question(doubt + " Name the zone of the model's times.", "--time-zone REGION/CITY", "--time-zone UTC")
