"""The report in a model folder."""

from pathlib import Path

from roadstate.data.expectations import Findings
from roadstate.evaluation.scoring import Scored
from roadstate.training.folder import REPORT
from roadstate.training.preparation import Prepared


def write_fit_report(
    folder: Path, scored: Scored, prepared: Prepared, findings: Findings, notes: tuple[str, ...], *, refitted: bool
) -> None:
    """Write the held-out scores."""
    lines = [f"- {row}" for row in scored.rows()]
    (folder / REPORT).write_text("\n".join([f"# {scored.model.name}", "", *lines, *notes]), encoding="utf-8")
