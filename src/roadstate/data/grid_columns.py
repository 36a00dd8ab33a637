"""The `site` and `time` columns of any table that roadstate writes about a grid."""

import numpy as np
import polars as pl

from roadstate.data.types import TimeTable


def named(names: tuple[str, ...], codes: np.ndarray) -> pl.Series:
    """The name for each code, and null for -1, at the cost of a small integer each."""
    return pl.Series([None, *names], dtype=pl.Enum(names)).gather(codes + 1)


def _times(data: TimeTable) -> pl.Series:
    """Local times. Where the data has a zone they are ISO text with the offset, since an hour can repeat."""
    if data.utc_offsets_s is None:
        return pl.Series(data.times.astype("datetime64[ms]"))
    offsets = (
        f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"
        for minutes in (data.utc_offsets_s // 60).tolist()
    )
    texts = [f"{time}{offset}".replace("T", " ") for time, offset in zip(data.times, offsets, strict=True)]
    return pl.Series(texts, dtype=pl.Enum(texts))


def site_and_time(data: TimeTable, index: np.ndarray) -> dict[str, pl.Series]:
    """The two columns for the samples `index`."""
    step, site = np.divmod(index, len(data.sites))
    return {"site": named(tuple(site.id for site in data.sites), site), "time": _times(data).gather(step)}
