"""Warnings judged by event, as a duty officer would: spells warned of, lead time and false alarms. T steps, S sites.

A spell begins where a road that has been clear for an hour is no longer. An alarm is a run of warnings at one site.
"""

from dataclasses import dataclass

import numpy as np

CALM_S = 3600
"""A road that is clear for less is still in its spell, and warnings that pause for less are one alarm."""
WEEK_S = 7 * 86_400


@dataclass(frozen=True, kw_only=True)
class SpellScores:
    """Each is None where there is nothing to measure it on."""

    spells: int
    warned_share: float | None
    """Of the spells, those with a warning within the longest horizon before them."""
    median_lead_min: float | None
    """From the first such warning to the spell's start, among the spells that were warned of."""
    false_alarms_per_site_week: float | None
    """Alarms that no spell followed within the longest horizon of any of their warnings."""

    def sentence(self, trouble: str) -> str:
        """`trouble` is what a road is in a spell, such as `slippery`."""
        false_alarms = f"{self.false_alarms_per_site_week or 0:.1f} false alarms a site and week"
        if not self.spells:
            return f"No {trouble} spell began. There were {false_alarms}."
        lead = f", a median of {self.median_lead_min:.0f} min ahead" if self.median_lead_min else ""
        return (
            f"Of {self.spells:,} {trouble} spells, {self.warned_share:.0%} were warned of{lead}, with {false_alarms}."
        )


def _count_before(marks: np.ndarray, steps: int) -> np.ndarray:
    """[T, S]: how many of the `steps` steps before each are marked."""
    total = np.zeros((len(marks) + 1, marks.shape[1]), np.int32)
    marks.cumsum(axis=0, out=total[1:])
    return total[:-1] - total[np.maximum(np.arange(len(marks)) - steps, 0)]


def _count_after(marks: np.ndarray, steps: int) -> np.ndarray:
    return _count_before(marks[::-1], steps)[::-1]


def _leads(starts: np.ndarray, warned: np.ndarray, reach: int) -> np.ndarray:
    """For each spell, the steps since the first warning within reach of it. 0 if there was none."""
    step, site = np.nonzero(starts)
    leads = np.zeros(len(step), np.int64)
    for back in range(1, reach + 1):
        leads[(step >= back) & warned[np.maximum(step - back, 0), site]] = back
    return leads


def _false_alarms(codes: np.ndarray, warned: np.ndarray, reach: int, calm: int) -> int:
    """An alarm whose outcome was never read is not counted."""
    begins = warned & (_count_before(warned, calm) == 0)
    alarm = begins.T.cumsum(dtype=np.int32).reshape(begins.T.shape).T[warned]
    right = np.bincount(alarm, _count_after(codes > 0, reach)[warned])
    read = np.bincount(alarm, _count_after(codes >= 0, reach)[warned])
    return int(((right == 0) & (read > 0)).sum())


def score_spells(codes: np.ndarray, warned: np.ndarray, watched: np.ndarray, step_s: int, reach: int) -> SpellScores:
    """From the classes [T, S], the warnings [T, S] and the cells [T, S] that the model answered for.

    `reach` is the longest horizon, in steps.
    """
    calm = max(CALM_S // step_s, 1)
    was_clear = (_count_before(codes > 0, calm) == 0) & (_count_before(watched & (codes == 0), calm) > 0)
    leads = _leads((codes > 0) & was_clear, warned, reach)
    site_weeks = np.count_nonzero(watched) * step_s / WEEK_S
    return SpellScores(
        spells=len(leads),
        warned_share=float((leads > 0).mean()) if len(leads) else None,
        median_lead_min=float(np.median(leads[leads > 0]) * step_s / 60) if leads.any() else None,
        false_alarms_per_site_week=_false_alarms(codes, warned, reach, calm) / site_weeks if site_weeks else None,
    )
