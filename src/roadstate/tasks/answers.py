"""What a task is given, and what it says, to turn answers into the columns of a table. R rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass(frozen=True, kw_only=True)
class Rows:
    """Answers, each for one sample at one horizon."""

    index: np.ndarray
    """[R]: the sample."""
    column: np.ndarray
    """[R]: the horizon, as a position in the task's."""
    risk: np.ndarray
    """[R]: the chance of any class but the first."""
    measured: np.ndarray
    """[R]: the class that was last read, or -1."""
    quantiles: np.ndarray | None
    """[R, 3]"""


@dataclass(frozen=True)
class Quantity:
    """The value that a task forecasts, as a table shows it."""

    name: str
    unit: str = ""
    scale: float = 1.0
    """So many of `unit` make one of the unit that the task works in."""

    def columns(self, quantiles: np.ndarray) -> dict[str, pl.Series]:
        """The median, then the ends of the 80% interval: `speed_mph`, `speed_lo_mph` and `speed_hi_mph`, say."""
        low, median, high = (quantiles * np.float32(self.scale)).round(2).T
        return {
            "_".join(filter(None, (self.name, end, self.unit))): pl.Series(values, nan_to_null=True)
            for end, values in {"": median, "lo": low, "hi": high}.items()
        }
