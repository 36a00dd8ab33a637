"""The command that draws the road to come."""

from pathlib import Path
from typing import Annotated, Any

import typer

from roadstate.cli.flags import DataArgument, ModelArgument, assignments, reads_data, say


@reads_data
def preview(
    model: ModelArgument,
    data: DataArgument,
    out: Annotated[Path, typer.Option(help="The folder to write the pictures to.")],
    learn_from: Annotated[
        str | None, typer.Option(metavar="DATA", help="Labelled frames to learn from, if not DATA's own.")
    ] = None,
    relearn: Annotated[bool, typer.Option("--relearn", help="Train anew, though --out has a painter.")] = False,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the painter.")
    ] = None,
    **options: Any,
) -> None:
    """Redraw each site's latest frame in the state predicted for each horizon."""
    from roadstate.api.preview import preview

    settings = assignments(changes or [])
    drawn = preview(model, data, out, learn_from=learn_from, relearn=relearn, settings=settings, **options)
    say([*drawn.notes, f"Wrote previews of {len(drawn.sheets):,} sites. Open {drawn.page}."])
