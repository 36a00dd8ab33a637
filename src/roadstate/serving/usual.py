"""The baseline `usual` for a few times: from the store's last weeks, or from the model's fit. T times, S sites."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from roadstate.features.usual_week import UsualWeek
from roadstate.serving.past import DAY_S, Past, States

DAYS = 28
ENOUGH_DAYS = 14
"""Until the store has so many for a site, what the model remembers of its own data counts, if it knows the site."""


def _earlier_days(past: Past, local_s: int, until: int) -> list[int]:
    """The steps that had the same time on the wall, the oldest first. The clock may have changed since."""
    query = "SELECT time FROM steps WHERE time IN (?1, ?1 - 3600, ?1 + 3600) AND time + utc_offset = ?2"
    offset = past.store.value("SELECT utc_offset FROM steps WHERE time = ?", until) or 0
    local_times = (local_s - DAY_S * day for day in range(DAYS, 0, -1))
    found = (past.store.value(query, local - offset, local) for local in local_times)
    return [time for time in found if time is not None and time <= until]


def _look_up(week: UsualWeek, local_s: int, columns: np.ndarray) -> States:
    """[S]. The column -1 has no answer."""
    shares, quantiles = week.at(np.array([local_s], "datetime64[s]"), np.zeros(len(columns), int), columns)
    is_classed = (columns >= 0) & ~np.isnan(week.shares[0, 0, columns, 0])
    return States(np.where(is_classed, shares.argmax(axis=1), -1), np.where(columns >= 0, quantiles[:, 1], np.nan))


def _stored(past: Past, local_s: int, until: int) -> tuple[States, np.ndarray]:
    """[S] each: what is usual by the store, and the days that it goes by."""
    sites = len(past.catalogue.sites)
    if not (times := _earlier_days(past, local_s, until)):
        return States(np.full(sites, -1), np.full(sites, np.nan)), np.zeros(sites)
    table = past.table(times)
    states = past.states(table)
    week = UsualWeek.fit(replace(table, step_s=DAY_S), states.codes, states.values, len(past.task.classes))
    days = table.present.sum(axis=0)
    return _look_up(week, local_s, np.where(days > 0, np.arange(sites), -1)), days


def usual_at(past: Past, local_times: Sequence[int], until: int) -> States:
    """[T, S] for times on the wall, from readings up to the store's time `until`."""
    fitted = past.fitted_week
    columns = fitted.columns(past.catalogue.sites) if fitted else None
    codes, values = [], []
    for local_s in local_times:
        usual, days = _stored(past, local_s, until)
        if fitted and columns is not None:
            remembered = _look_up(fitted, local_s, columns)
            is_young = (days < ENOUGH_DAYS) & (columns >= 0)
            usual = States(
                np.where(is_young, remembered.codes, usual.codes), np.where(is_young, remembered.values, usual.values)
            )
        codes.append(usual.codes)
        values.append(usual.values)
    return States(np.stack(codes), np.stack(values).astype(np.float32))
