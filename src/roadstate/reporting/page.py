"""The page of `predict --html`: one file, with no script and nothing to fetch."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from roadstate.evaluation.predictions import Predictions
from roadstate.evaluation.scoring import FALSE_ALARM_RATE
from roadstate.files import write_text
from roadstate.reporting.views.base import views_of


def write_page(predictions: Predictions, path: Path, false_alarm_rate: float = FALSE_ALARM_RATE) -> None:
    """Write the answers for now: a map, the lists, any routes and the sites; for series, a table."""
    model = predictions.model
    template, content = views_of(model.task).page(predictions, false_alarm_rate)
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template(template)
    write_text(Path(path), page.render(content, about=predictions.data.about, model=model, notes=predictions.notes()))
