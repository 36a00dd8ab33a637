"""The sites, times and readings of a grid, as any table or page that roadstate writes shows them."""

import numpy as np
import polars as pl

from roadstate.data.types import TimeTable


def named(names: tuple[str, ...], codes: np.ndarray) -> pl.Series:
    """The name for each code, and null for -1, at the cost of a small integer each."""
    return pl.Series([None, *names], dtype=pl.Enum(names)).gather(codes.astype(np.int32, copy=False) + 1)


def _offset(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"


def time_text(data: TimeTable, step: int, time: np.datetime64 | None = None) -> str:
    """One step's local time, or another within that step, for people to read."""
    text = str(data.times[step] if time is None else time).replace("T", " ").removesuffix(":00")
    return text if data.utc_offsets_s is None else text + _offset(int(data.utc_offsets_s[step]))


def last_reading_text(data: TimeTable) -> str | None:
    """When the last reading was taken, which may be before the grid point that it went to."""
    steps = np.flatnonzero(data.present.any(axis=1))
    if not len(steps):
        return None
    times = [data.times[steps[-1]], np.datetime64(data.about.last_reading or "NaT", "s")]
    return time_text(data, int(steps[-1]), np.nanmin(times))


def _times(times: np.ndarray, offsets_s: np.ndarray | None) -> pl.Series:
    """Local times. Where the data has a zone they are ISO text with the offset, since an hour can repeat."""
    if offsets_s is None:
        return pl.Series(times.astype("datetime64[ms]"))
    pairs = zip(np.datetime_as_string(times, "s").tolist(), offsets_s.tolist(), strict=True)
    texts = [time.replace("T", " ") + _offset(offset) for time, offset in pairs]
    return pl.Series(texts, dtype=pl.Enum(list(dict.fromkeys(texts))))


def later_times(data: TimeTable, index: np.ndarray, minutes: tuple[int, ...], column: np.ndarray) -> pl.Series:
    """The time of each sample, `minutes[column]` later, with the offset that it had."""
    times = data.times[:, None] + np.array(minutes, "timedelta64[m]")
    offsets = None if data.utc_offsets_s is None else data.utc_offsets_s.repeat(len(minutes))
    return _times(times.ravel(), offsets).gather(data.grid.step_of(index) * len(minutes) + column)


def site_and_time(data: TimeTable, index: np.ndarray) -> dict[str, pl.Series]:
    """The two columns for the samples `index`."""
    step, site = data.grid.locate(index.astype(np.int32, copy=False))
    times = _times(data.times, data.utc_offsets_s)
    return {"site": named(tuple(site.id for site in data.sites), site), "time": times.gather(step)}
