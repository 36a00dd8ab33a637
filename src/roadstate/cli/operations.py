"""The commands that keep a registered model in service. The flows of the same names do the same on a schedule."""

from pathlib import Path
from typing import Annotated, Any

import typer

from roadstate.cli.flags import DataArgument, assignments, reads_data, say


@reads_data
def retrain(
    data: DataArgument,
    model: Annotated[str | None, typer.Option(help="The challenger, as in `fit`. The task's best by default.")] = None,
    name: Annotated[str | None, typer.Option(help="The registered model. By default the data's task.")] = None,
    seed: Annotated[int, typer.Option(help="Seeds the training.")] = 0,
    changes: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")] = None,
    allow_poor_data: Annotated[
        bool, typer.Option("--allow-poor-data", help="Go on although much of the data is missing.")
    ] = False,
    **options: Any,
) -> None:
    """Train a challenger, and make it the registry's champion if it wins."""
    from roadstate.operations.retrain import retrain

    done = retrain(
        data,
        model,
        name=name,
        seed=seed,
        settings=assignments(changes or []),
        options=options,
        allow_poor_data=allow_poor_data,
        say=lambda line: say([line]),
    )
    typer.echo("\n".join(done.lines()))
    say([f"The champion's address is models:/{done.name}@champion."])


@reads_data
def score(
    data: DataArgument,
    name: Annotated[
        str | None, typer.Option(help="The registered model. By default the only one, or that of the data's task.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder to write to. By default scores/NAME in roadstate's home.")
    ] = None,
    false_alarm_rate: Annotated[float, typer.Option(help="The share of sites that stay clear and are warned.")] = 0.05,
    **options: Any,
) -> None:
    """Write the champion's latest predictions, warnings and page."""
    from roadstate.operations.score import score

    say(score(data, name=name, out=out, false_alarm_rate=false_alarm_rate, options=options).lines())
