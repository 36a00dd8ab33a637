"""What a model was fitted on, so that it is never scored on it."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from roadstate.data.types import Data, SeriesSet, Site, lengths
from roadstate.records import Array
from roadstate.tasks.base import Split, Task
from roadstate.tasks.timeline import site_numbers


def _fingerprints(values: np.ndarray) -> np.ndarray:
    """[N] uint64, the same for a case whatever it is padded to."""
    cases = (np.nan_to_num(case[:, :length], nan=np.inf) for case, length in zip(values, lengths(values), strict=True))
    return np.frombuffer(b"".join(hashlib.blake2b(case.tobytes(), digest_size=8).digest() for case in cases), "<u8")


@dataclass(frozen=True)
class Seen:
    """The cases, or the span of time, that training and validation used."""

    cases: Array | None = None
    span: Array | None = None
    """[2] datetime64: the first time, and the first t that may be scored again."""
    sites: tuple[Site, ...] = ()
    """With their names and coordinates, which later files seldom repeat."""

    @classmethod
    def of(cls, data: Data, split: Split) -> Self:
        """All of `data` but the test part."""
        if isinstance(data, SeriesSet):
            return cls(cases=np.unique(_fingerprints(data.values[(split.train + split.validation).index])))
        if len(split.test):
            return cls(span=data.times[[0, split.test.index.min() // len(data.sites)]], sites=data.sites)
        return cls(span=np.array([data.times[0], data.times[-1] + np.timedelta64(data.step_s, "s")]), sites=data.sites)

    def covers(self, task: Task, data: Data, index: np.ndarray) -> np.ndarray:
        """[N] bool: the model was fitted on this sample or on its label."""
        if isinstance(data, SeriesSet):
            assert self.cases is not None
            return np.isin(_fingerprints(data.values[index]), self.cases)
        assert self.span is not None
        step, site = np.divmod(index, len(data.sites))
        reach = np.timedelta64(max(task.horizons_min), "m")
        during = (data.times + reach >= self.span[0]) & (data.times < self.span[1])
        # A file of one site may take its id from its name, so another id does not prove another site.
        known = (site_numbers(task, data) > 0) | (len(task.sites) == len(data.sites) == 1)
        return during[step] & known[site]
