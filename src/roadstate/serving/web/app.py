"""The web application: its addresses behind the guard, and faults as one clear line."""

import uuid
from collections.abc import Awaitable, Callable
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from xstatic.pkg import leaflet

from roadstate.errors import RoadstateError, one_line
from roadstate.serving.service import Service
from roadstate.serving.store import StoreError
from roadstate.serving.web.dashboard import STATIC, dashboard
from roadstate.serving.web.guards import Guard
from roadstate.serving.web.interface import interface
from roadstate.serving.web.metrics import Metrics

STATUSES = {RoadstateError: 422, StoreError: 507, OSError: 507, MemoryError: 413}


def _refusal(status: int) -> Callable[[Request, Exception], Awaitable[Response]]:
    async def refuse(request: Request, error: Exception) -> Response:
        return JSONResponse({"detail": one_line(error)}, status)

    return refuse


async def _bad_parameter(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    fault = error.errors()[0]
    return JSONResponse({"detail": f"The parameter `{fault['loc'][-1]}` cannot be used. {fault['msg']}."}, 422)


def create_app(service: Service) -> FastAPI:
    """Every script and style comes from an installed package, so nothing needs the internet."""
    app = FastAPIOffline(
        title="roadstate",
        summary="Send readings, and get the forecasts of every site.",
        version=version("roadstate"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    # The guard checks the token. This only gives /docs a box for it.
    declared = [Depends(HTTPBearer(auto_error=False))] if service.settings.token else []
    app.include_router(interface(service, Metrics(service)), dependencies=declared)
    app.include_router(dashboard(service, run=uuid.uuid4().hex))
    app.mount("/static", StaticFiles(directory=STATIC))
    app.mount("/leaflet", StaticFiles(directory=leaflet.BASE_DIR, follow_symlink=True))
    for kind, status in STATUSES.items():
        app.add_exception_handler(kind, _refusal(status))
    app.add_exception_handler(RequestValidationError, _bad_parameter)
    app.add_middleware(Guard, settings=service.settings)
    return app
