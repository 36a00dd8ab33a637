"""The commands that need no model."""

from pathlib import Path
from typing import Annotated, Any

import typer

from roadstate.cli.flags import DataArgument, check_outputs, reads_data, say


@reads_data
def label(
    data: DataArgument, out: Annotated[Path, typer.Option(help="The CSV file to write.")], **options: Any
) -> None:
    """Give each speed its level of service, by rule."""
    from roadstate.api.label import label
    from roadstate.reporting.csv_files import write_csv

    check_outputs([out], [data, options["sites"], options["class_map"]])
    labelled = label(data, **options)
    write_csv(labelled.table(), out)
    say([*labelled.notes, f"Wrote {len(labelled.table()):,} rows to {out}."])


@reads_data
def inspect(data: DataArgument, **options: Any) -> None:
    """Show what was read, and what validation found."""
    from roadstate.api.inspect import inspect

    typer.echo(inspect(data, **options))
