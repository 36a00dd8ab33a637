"""Give each step of a table the newest forecast that had been issued by then. T steps, S sites, N rows."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from roadstate.data.forecasts import agreement
from roadstate.data.forecasts.channels import ISSUED, QUANTITIES, UNDATED, Purpose, channel_name
from roadstate.data.forecasts.files import ForecastFile, read_forecast
from roadstate.data.readers.clock import HOUR
from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError, some

LONGEST_GAP_H = 6
"""Rows that are further apart say nothing of the hours between them."""
_SPAN_S = 2.0**32
"""Longer than any record, so that a number and a time sort as one key."""


@dataclass(frozen=True)
class _Runs:
    """A run is the rows of one place that were issued together."""

    rows: pl.DataFrame
    """`run`, `valid` and a column for each role, in that order of rows."""
    keys: np.ndarray
    """Of each run, by place and then by issue."""

    def newest(self, places: np.ndarray, times: np.ndarray) -> np.ndarray:
        """[T, S]: the run that stood at each time for each site's place, or -1."""
        run = np.searchsorted(self.keys, places * _SPAN_S + times[:, None], side="right") - 1
        return np.where((run >= 0) & (self.keys[run] // _SPAN_S == places), run, -1)

    def at(self, role: str, run: np.ndarray, times: np.ndarray) -> np.ndarray:
        """[T, S]: on the line between the run's rows around each time. NaN beyond them."""
        known = self.rows.filter(pl.col(role).is_not_nan())
        keys = known["run"].to_numpy() * _SPAN_S + known["valid"].to_numpy()
        wanted = run * _SPAN_S + times[:, None]
        after = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        between = keys[after] - keys[np.maximum(after - 1, 0)] <= LONGEST_GAP_H * HOUR
        values = np.interp(wanted, keys, known[role].to_numpy(), left=np.nan, right=np.nan)
        return np.where(between | (keys[after] == wanted), values, np.nan).astype(np.float32)


def _hourly_rates(rows: pl.DataFrame, per_hour: bool) -> pl.DataFrame:
    """The precipitation of the hour before each row, from rates or from amounts since the row before."""
    rate = pl.col("precipitation")
    if not per_hour:
        hours = pl.col("valid").diff().backward_fill().over("run").fill_null(HOUR) / HOUR
        rate = rate / pl.min_horizontal(hours, hours.median().over("run"))
    rows = rows.with_columns(rate.fill_nan(None), second=pl.col("valid").cast(pl.Int64))
    hourly = pl.col("precipitation").rolling_mean_by("second", f"{HOUR}i").over("run")
    return rows.with_columns(hourly.fill_null(np.nan))


def _runs(forecast: ForecastFile, valid: np.ndarray, issued: np.ndarray) -> _Runs:
    places = np.zeros(len(valid))
    if forecast.places is not None:
        places = np.where(forecast.places.codes >= 0, forecast.places.codes, len(forecast.places.names))
    keys, run = np.unique(places * _SPAN_S + issued, return_inverse=True)
    rows = pl.DataFrame({"run": run, "valid": valid} | forecast.quantities.values)
    rows = rows.unique(["run", "valid"], keep="last").sort("run", "valid")
    if "precipitation" in rows.columns:
        rows = _hourly_rates(rows, forecast.quantities.per_hour)
    return _Runs(rows, keys)


def _spelled(seconds: float, data: TimeTable) -> str:
    offset = 0 if data.utc_offsets_s is None else data.utc_offsets_s[-1]
    return str(np.datetime64(int(seconds + offset), "s").astype("datetime64[m]")).replace("T", " ")


def _uncovered(name: str, valid: np.ndarray, data: TimeTable, hours: int, whole: bool) -> RoadstateError:
    times = agreement.step_times(data)
    start = times[0] if whole else times[-1]
    return RoadstateError(
        f"{name} runs from {_spelled(valid.min(), data)} to {_spelled(valid.max(), data)}, and does not cover the "
        f"{hours} h after {'any reading from ' * whole}{_spelled(start, data)}{' on' * whole}. Give a forecast that "
        f"does, with rows at most {LONGEST_GAP_H} h apart, and check its time zone."
    )


def _merged(data: TimeTable, channels: dict[str, np.ndarray], first: int, notes: list[str]) -> TimeTable:
    """The channels begin at step `first`. Where they are silent, a forecast that the table had stays."""
    numbers = dict(data.numbers)
    for name, values in channels.items():
        whole = np.array(numbers[name]) if name in numbers else np.full(data.grid.shape, np.nan, np.float32)
        np.copyto(whole[first:], values, where=~np.isnan(values))
        numbers[name] = whole
    return replace(data, numbers=numbers, about=replace(data.about, notes=(*data.about.notes, *notes)))


def attach_forecast(data: TimeTable, path: Path, hours: int, measured_air: np.ndarray, purpose: Purpose) -> TimeTable:
    """The table with the file's weather for the coming `hours`. `measured_air` [T, S] is what it is checked against.

    A file with no column `issued` counts as issued at the table's last time. For a fit it is kept apart, to train on.
    """
    forecast = read_forecast(path, data.about)
    notes = list(forecast.quantities.notes)
    dated = forecast.issued is not None
    first = 0 if purpose == "fit" or (dated and purpose == "every step") else data.grid.steps - 1
    times = agreement.step_times(data)[first:]
    valid = agreement.on_the_readings_clock(forecast.valid, forecast, data)
    issued = np.zeros(len(valid))
    if forecast.issued is not None:
        issued = agreement.on_the_readings_clock(forecast.issued, forecast, data)
    if issued.min() > times[-1]:
        return _merged(data, {}, first, [f"{forecast.name} was issued after the last reading, so it is not used."])
    runs = _runs(forecast, valid, issued)
    run = runs.newest(agreement.places_of_sites(forecast, data), times)
    roles = list(forecast.quantities.values)
    leads = {(role, lead): runs.at(role, run, times + lead * HOUR) for role in roles for lead in range(hours + 1)}
    covered = np.any([~np.isnan(leads[role, 1] + leads[role, hours]) for role in roles], axis=0)
    if not covered.any():
        raise _uncovered(forecast.name, valid[issued <= times[-1]], data, hours, whole=len(times) > 1)
    if lacking := [name for role, name in QUANTITIES.items() if role not in roles]:
        notes.append(f"{forecast.name} has no {' and no '.join(lacking)}, and is used without.")
    if "air" in roles:
        agreement.check_unit(forecast.name, leads["air", 1], measured_air[first:])
        agreement.check_clock(forecast.name, valid, forecast.quantities.values["air"], data, measured_air)
    if without := [site.id for site, has in zip(data.sites, covered.any(axis=0), strict=True) if not has]:
        notes.append(f"{forecast.name} does not cover the coming {hours} h at the sites {some(without, 5)}.")
    if data.utc_offsets_s is None and not np.isnan(forecast.valid.offsets).all():
        notes.append(f"The readings have no zone, and are taken to be on the local clock of {forecast.name}.")
    if not dated and purpose != "latest":
        use = "serves for training, and for no score" if purpose == "fit" else "is used at the last time only"
        notes.append(f"{forecast.name} has no column `issued`, so it {use}.")
    kind = UNDATED if purpose == "fit" and not dated else ISSUED
    channels = {channel_name(*key, kind): np.where(covered, values, np.nan) for key, values in leads.items()}
    return _merged(data, channels, first, notes)
