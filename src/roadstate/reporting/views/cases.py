"""Views of independent cases."""

from typing import TYPE_CHECKING, Any

from roadstate.reporting.views.base import Views
from roadstate.reporting.words import percent

if TYPE_CHECKING:
    from roadstate.evaluation.predictions import Predictions

MOST_CASES = 5000


class CaseViews(Views):
    """The page is a table of the first cases."""

    sample_name = "cases"

    def page(self, predictions: "Predictions", false_alarm_rate: float) -> tuple[str, dict[str, Any]]:
        classes = predictions.model.task.classes
        table = predictions.table().head(MOST_CASES)
        rows = table.select("case", "label", "status", *(f"p_{name}" for name in classes)).rows()
        return "cases.html", {
            "title": "Classes",
            "classes": classes,
            "cases": [
                (case, label or f"no answer ({status})", [percent(share) if label else "" for share in shares])
                for case, label, status, *shares in rows
            ],
            "count": len(predictions.index),
        }
