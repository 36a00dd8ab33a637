"""Arguments, flags and output that several commands share."""

import functools
import inspect
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_origin

import typer

from roadstate.data.options import ReadOptions
from roadstate.errors import RoadstateError

if TYPE_CHECKING:
    import polars as pl

    from roadstate.reporting.geojson import Shapes

DataArgument = Annotated[str, typer.Argument(metavar="DATA", help="A file, a folder, or a known data set's name.")]
ModelArgument = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A folder that `fit` wrote, `pretrained`, or models:/NAME@ALIAS.")
]
ForecastOption = Annotated[
    Path | None, typer.Option(help="The coming weather, for road surfaces: a table with `time`, or Open-Meteo's CSV.")
]


def _flag(name: str) -> inspect.Parameter:
    """Values stay text here: ReadOptions checks them, for the command as for the API."""
    field = ReadOptions.model_fields[name]
    kinds = (field.annotation, *getattr(field.annotation, "__args__", ()))
    kind: Any = bool if bool in kinds else list[str] if tuple in map(get_origin, kinds) else str
    option = typer.Option(f"--{name.replace('_', '-')}", help=field.description, show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that takes `**options` a flag for each of the ReadOptions."""

    @functools.wraps(command)
    def flagged(**arguments: Any) -> None:
        command(**arguments)

    own = [part for part in inspect.signature(command).parameters.values() if part.kind is not part.VAR_KEYWORD]
    flagged.__signature__ = inspect.Signature([*own, *map(_flag, ReadOptions.model_fields)])  # type: ignore[attr-defined]
    flagged.__annotations__ = {}
    return flagged


def assignments(pairs: list[str]) -> dict[str, Any]:
    """KEY=VALUE pairs. A list, or null, is written as in JSON; the settings' own types read the rest."""
    changes: dict[str, Any] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise RoadstateError(f"--set {pair} has no value. Write it as KEY=VALUE.")
        try:
            changes[key] = json.loads(value) if value == "null" or value.startswith("[") else value
        except ValueError:
            changes[key] = value
    return changes


def say(lines: Iterable[str]) -> None:
    """Tell the user, on standard error, so that standard output holds only results."""
    for line in lines:
        typer.echo(line, err=True)


def write_table(table: "pl.DataFrame", path: Path, shapes: "Shapes | None" = None) -> None:
    """Write a file in the format of its suffix, and say so."""
    from roadstate.reporting import table_files

    table_files.write_table(table, path, shapes)
    say([f"Wrote {len(table):,} row{'s' * (len(table) != 1)} to {path}."])
