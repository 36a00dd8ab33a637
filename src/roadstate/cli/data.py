"""The commands that need no model."""

from pathlib import Path
from typing import Annotated, Any

import typer

from roadstate.api.outputs import TABLE_SUFFIXES, check_outputs, check_suffix
from roadstate.cli.flags import DataArgument, reads_data, say, write_table


@reads_data
def label(
    data: DataArgument, out: Annotated[Path, typer.Option(help="The file to write: .csv or .parquet.")], **options: Any
) -> None:
    """Give each speed its level of service, by rule."""
    from roadstate.api.label import label

    check_outputs([out], [data, options["sites"], options["class_map"]])
    check_suffix(out, TABLE_SUFFIXES)
    labelled = label(data, **options)
    say(labelled.notes)
    write_table(labelled.table(), out)


@reads_data
def inspect(data: DataArgument, **options: Any) -> None:
    """Show what was read, and what validation found."""
    from roadstate.api.inspect import inspect

    typer.echo(inspect(data, **options))
