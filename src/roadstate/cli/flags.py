"""Arguments and flags that several commands share."""

import functools
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

from roadstate.data.options import ReadOptions
from roadstate.errors import RoadstateError

DataArgument = Annotated[str, typer.Argument(metavar="DATA", help="A file, a folder, or a known data set's name.")]
ModelArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `fit` wrote.")]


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


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuse to write over the input, into a folder that is read, or twice to one file."""
    taken = [Path(source).resolve() for source in inputs if source and Path(source).exists()]
    for output in filter(None, outputs):
        path = output.resolve()
        if path.is_dir():
            raise RoadstateError(f"{output} is a folder. Give the name of a file to write.")
        if path in taken or (path.exists() and path.parent in taken and path.suffix != ".html"):
            raise RoadstateError(f"{output} is also an input, or another output. Give another name to write to.")
        taken.append(path)


def say(lines: Iterable[str]) -> None:
    """Tell the user, on standard error, so that standard output holds only results."""
    for line in lines:
        typer.echo(line, err=True)
