"""The command that starts the servers. They belong to the checkout's pipeline, which the package does not import."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from roadstate.errors import RoadstateError


def _prefect_port() -> int:
    """That of PREFECT_API_URL, so that Prefect's own commands find the server."""
    url = urlsplit(os.environ.get("PREFECT_API_URL", ""))
    return (url.port if url.hostname in ("127.0.0.1", "localhost") else None) or 4200


def up(
    prefect_port: Annotated[int | None, typer.Option(min=1, max=65535, help="Prefect's port.  [default: 4200]")] = None,
    mlflow_port: Annotated[int, typer.Option(min=1, max=65535, help="The MLflow UI's port.")] = 5000,
) -> None:
    """Start Prefect, the deployments and the MLflow UI on loopback, until Ctrl-C."""
    from roadstate.files import home

    root = next((one for one in (Path.cwd(), *Path.cwd().parents) if (one / "pipeline/flows/up.py").is_file()), None)
    if root is None:
        raise RoadstateError("This folder is not in a checkout of roadstate. Go to one, and run `./run roadstate up`.")
    if not (find_spec("prefect") and find_spec("dvc")):
        raise RoadstateError("Prefect and DVC are not installed. Run `./run roadstate up`, which installs them.")
    os.environ["ROADSTATE_HOME"] = str(home())
    os.chdir(root)
    ports = (prefect_port or _prefect_port(), mlflow_port)
    os.execv(sys.executable, [sys.executable, "-m", "pipeline.flows.up", *map(str, ports)])
