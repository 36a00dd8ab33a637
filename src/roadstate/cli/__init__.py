"""The `roadstate` command. A command's module imports its work only when it runs, so that help is quick."""

import typer

from roadstate.cli import collect, data, explain, models, operations, preset, preview, serve, up
from roadstate.cli.running import run_process

app = typer.Typer(
    help="Tell what state a road is in, now and in the next hours.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(models.fit)
app.command()(models.evaluate)
app.command()(models.predict)
app.command()(serve.serve)
app.command()(data.label)
app.command()(data.inspect)
app.command()(preset.preset)
app.command()(explain.explain)
app.command()(preview.preview)
app.command()(operations.retrain)
app.command()(operations.score)
app.command()(up.up)
app.add_typer(collect.app, name="collect")


def main() -> None:
    """Run a command. A fault in the input or the set-up ends it with one line."""
    run_process(app)
