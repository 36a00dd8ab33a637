"""The command that chooses what the checkout's pipeline runs."""

from typing import Annotated

import typer


def preset(
    name: Annotated[str, typer.Argument(help="quick, full, paper, or another file in pipeline/presets.")],
    table: Annotated[
        str | None, typer.Option(help="Run only what one table needs: that of a task, a data set or an experiment.")
    ] = None,
) -> None:
    """Choose what `dvc repro` runs. Only the section `preset` of params.yaml changes."""
    from roadstate.api.presets import use_preset

    typer.echo(use_preset(name, table))
