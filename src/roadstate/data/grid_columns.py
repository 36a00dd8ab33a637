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


def time_text(data: TimeTable, step: int) -> str:
    """One step's local time, for people to read."""
    text = str(data.times[step]).replace("T", " ").removesuffix(":00")
    return text if data.utc_offsets_s is None else text + _offset(int(data.utc_offsets_s[step]))


def _times(data: TimeTable) -> pl.Series:
    """[T] local times. Where the data has a zone they are ISO text with the offset, since an hour can repeat."""
    if data.utc_offsets_s is None:
        return pl.Series(data.times.astype("datetime64[ms]"))
    pairs = zip(np.datetime_as_string(data.times, "s").tolist(), data.utc_offsets_s.tolist(), strict=True)
    texts = [time.replace("T", " ") + _offset(offset) for time, offset in pairs]
    return pl.Series(texts, dtype=pl.Enum(texts))


def site_and_time(data: TimeTable, index: np.ndarray) -> dict[str, pl.Series]:
    """The two columns for the samples `index`."""
    step, site = data.grid.locate(index.astype(np.int32, copy=False))
    return {"site": named(tuple(site.id for site in data.sites), site), "time": _times(data).gather(step)}
