"""How the report's tables write an estimate."""

from collections.abc import Sequence

from roadstate.evaluation.statistics import Estimate
from roadstate.reporting import markdown
from roadstate.reporting.markdown import Markdown


def mean(estimate: Estimate | None) -> str | None:
    """With the spread over seeds, where there are several."""
    if estimate is None:
        return None
    return f"{estimate.mean:.3f}" + ("" if estimate.spread is None else f" ± {estimate.spread:.3f}")


def interval(estimate: Estimate | None, sign: str = "") -> str | None:
    """None where there was too little to resample."""
    if estimate is None:
        return None
    low, high = estimate.interval
    return f"{low:{sign}z.3f} to {high:{sign}z.3f}" if low <= high else None


def change(difference: Estimate | None) -> str | None:
    """A paired difference, and its verdict."""
    return f"{difference.mean:+z.3f} {difference.verdict}" if difference else None


def table(header: Sequence[object], rows: Sequence[Sequence[object]], left: int = 1) -> Markdown:
    """A table without the columns that are empty throughout. With no rows it is empty text."""
    kept = [column for column in range(len(header)) if any(row[column] not in (None, "") for row in rows)]
    if not kept:
        return Markdown("")
    cut = [[row[column] for column in kept] for row in (header, *rows)]
    return markdown.table(cut[0], cut[1:], sum(column < left for column in kept))
