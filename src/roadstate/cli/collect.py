"""The commands that build a data set from a live service."""

from pathlib import Path
from typing import Annotated

import typer

from roadstate.cli.flags import say

app = typer.Typer(help="Build a data set from a live service.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def digitraffic(
    out: Annotated[Path, typer.Option(help="The store: a folder that each run adds to.")],
    stations: Annotated[
        list[str] | None, typer.Option(metavar="IDS", help="Cameras or views, such as C03558,C0150302.")
    ] = None,
    area: Annotated[str | None, typer.Option(metavar="W,S,E,N", help="Every camera in this box, in degrees.")] = None,
    max_distance_km: Annotated[
        float | None, typer.Option(help="How far a sensor may be from its camera.  [default: 2]")
    ] = None,
    hours: Annotated[float | None, typer.Option(help="How far back to catch up.  [default: 24]")] = None,
    requests_per_minute: Annotated[float | None, typer.Option(help="The pace to keep.  [default: 60]")] = None,
    api_url: Annotated[str | None, typer.Option(help="Another address for the API.")] = None,
    image_url: Annotated[str | None, typer.Option(help="Another address for the frames.")] = None,
) -> None:
    """Collect Finland's road cameras, road sensors, forecasts and traffic.

    The service keeps 24 hours, so run this on a schedule. The store remembers its cameras.
    """
    from roadstate.data.digitraffic.collect import collect
    from roadstate.data.digitraffic.options import CollectOptions

    flags = {
        "stations": ",".join(stations or []),
        "area": area,
        "max_distance_km": max_distance_km,
        "hours": hours,
        "requests_per_minute": requests_per_minute,
        "api_url": api_url,
        "image_url": image_url,
    }
    run = collect(out, CollectOptions.parse({name: value for name, value in flags.items() if value is not None}))
    say([*run.notes, f"Added {run.rows:,} rows and {run.frames:,} frames of {run.sites:,} cameras to {out}."])
