"""Views of time series."""

import numpy as np

from roadstate.data.types import SeriesSet, lengths
from roadstate.reporting.views.cases import CaseViews


class SeriesViews(CaseViews):
    """Their count, shape and gaps."""

    def facts(self, data: SeriesSet) -> dict[str, str]:
        cases, channels, _ = data.values.shape
        each = lengths(data.values)
        steps = " to ".join(f"{length:,}" for length in sorted({each.min(), each.max()}))
        inside = int(each.sum()) * channels
        gaps = inside - np.count_nonzero(~np.isnan(data.values))
        split = "" if data.test is None else f", of which {data.test.sum():,} are its own test cases"
        return {
            "Cases": f"{cases:,}{split}",
            "Shape": f"{channels:,} channel{'s' * (channels > 1)} × {steps} steps",
            "Gaps": f"{gaps:,} of {inside:,} values ({gaps / inside:.2%})" if gaps else "none",
        }
