"""The command that says why."""

from pathlib import Path
from typing import Annotated, Any

import typer

from roadstate.cli.flags import DataArgument, ForecastOption, ModelArgument, reads_data, say


@reads_data
def explain(
    model: ModelArgument,
    data: DataArgument,
    out: Annotated[Path, typer.Option(help="The folder to write the explanation to.")],
    forecast: ForecastOption = None,
    **options: Any,
) -> None:
    """Show which fields mattered to each site's latest answer, and where the model looked in its frames."""
    from roadstate.api.explain import explain

    written = explain(model, data, out, forecast=forecast, **options)
    say([*written.notes, f"Wrote {written.page}."])
