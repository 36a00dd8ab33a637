"""The command that keeps a model in service."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from roadstate.cli.flags import ModelArgument, assignments, reads_data, say


def _option(text: str, metavar: str, **more: Any) -> Any:
    return typer.Option(help=text, metavar=metavar, **more)


@reads_data
def serve(
    model: ModelArgument,
    store: Annotated[Path, _option("The folder that keeps the readings and the forecasts.", "DIR")],
    port: Annotated[int, _option("0 takes any free one.", "N")] = 8000,
    watch: Annotated[Path | None, _option("Take readings from the files that appear or change here.", "PATH")] = None,
    replay: Annotated[str | None, _option("Play a record, faster than life.", "DATA")] = None,
    replay_from: Annotated[str | None, _option("Where it begins: at its last fifth by default.", "TIME")] = None,
    replay_speed: Annotated[float | None, _option("Times faster than life: a step in 2 s by default.", "N")] = None,
    routes: Annotated[Path | None, _option("A table of route, site, length_km, in driving order.", "FILE")] = None,
    forecast: Annotated[Path | None, _option("The coming weather. It is read again when it changes.", "FILE")] = None,
    frames: Annotated[Path | None, _option("Where the paths of posted camera frames start.", "DIR")] = None,
    webhook: Annotated[
        str | None, _option("POST each warning and its end here.", "URL", envvar="ROADSTATE_WEBHOOK")
    ] = None,
    false_alarm_rate: Annotated[float, _option("The share of sites that stay clear and are warned.", "SHARE")] = 0.05,
    stale_after: Annotated[float | None, _option("Give no forecast from readings older than this.", "MIN")] = None,
    keep_days: Annotated[float | None, _option("Drop older readings and forecasts. None are by default.", "N")] = None,
    max_body_mb: Annotated[float, _option("The largest POST.", "MB")] = 64,
    tiles: Annotated[str | None, _option("Street map tiles: osm, or an address with {z}/{x}/{y}.", "URL")] = None,
    tiles_credit: Annotated[str | None, _option("The credit that the tiles' provider asks for.", "TEXT")] = None,
    host: Annotated[str, _option("The address to listen on. Any but loopback needs a token.", "ADDRESS")] = "127.0.0.1",
    token: Annotated[str | None, _option("What every client must send.", "TEXT", envvar="ROADSTATE_TOKEN")] = None,
    changes: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="For `pretrained`.")] = None,
    **options: Any,
) -> None:
    """Keep readings as they arrive, forecast, and show it all on a map."""
    arguments = locals() | {"changes": assignments(changes or [])}
    from roadstate.serving.running import listening, open_service, web_server
    from roadstate.serving.settings import ServeSettings

    settings = ServeSettings.parse({name: arguments[name] for name in ServeSettings.model_fields})
    with (
        suppress(KeyboardInterrupt),
        listening(settings) as listener,
        open_service(str(model), settings, options) as service,
    ):
        shown_host = "127.0.0.1" if host == "0.0.0.0" else f"[{host}]" if ":" in host else host
        address = f"http://{shown_host}:{listener.getsockname()[1]}/{'?token=TOKEN' if token else ''}"
        say(service.outlook.notes if service.outlook else ())
        say([] if tiles else ["The map has no streets. --tiles osm has the browser fetch OpenStreetMap's."])
        say([f"Serving {service.model_name} at {address} until Ctrl-C."])
        # While a forecast is made, a thread that answers a reader waits this long for each of its turns.
        sys.setswitchinterval(0.001)
        web_server(service).run([listener])
