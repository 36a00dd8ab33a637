"""Running a command line, so that any fault of the user's ends in one line and a status."""

import gc
import shlex
import sys
from collections.abc import Sequence

import typer

from roadstate.errors import Question, RoadstateError, one_line


def run(app: typer.Typer, arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0, 1 for a fault in the input or the set-up, 2 for one in the command line."""
    try:
        return app(arguments, prog_name="roadstate", standalone_mode=False) or 0
    except typer.TyperException as error:
        message, context = error.format_message(), getattr(error, "ctx", None)
        # A group that is given no command answers with its help.
        if context is None or message != context.get_help():
            command = context.command_path if context else "roadstate"
            message = f"error: {' '.join(message.split())} See `{command} --help`."
        typer.echo(message, err=True)
        return error.exit_code
    except Question as question:
        command = shlex.join(["roadstate", *map(str, sys.argv[1:] if arguments is None else arguments)])
        commands = " or ".join(f"`{command} {answer}`" for answer in question.answers)
        typer.echo(f"error: {' '.join(question.doubt.split())} Run {commands}.", err=True)
        return 1
    except (RoadstateError, OSError, MemoryError) as error:
        typer.echo(f"error: {one_line(error)}", err=True)
        return 1


def run_process(app: typer.Typer) -> None:
    """Run the process's own command line, and end the process."""
    # Imports make about a million objects that live to the end, which the collector would walk again and again.
    gc.set_threshold(50_000)
    sys.exit(run(app))
