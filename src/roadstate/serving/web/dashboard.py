"""The dashboard's pages, and the addresses that only its scripts use."""

import io
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse
from pydantic import TypeAdapter

from roadstate.data.images.files import open_frame
from roadstate.serving.outlook import Outlook
from roadstate.serving.service import Service
from roadstate.serving.views.moments import moment, slider_minutes
from roadstate.serving.views.places import places
from roadstate.serving.views.routes import routes
from roadstate.serving.views.site_detail import latest_frame, site_detail
from roadstate.serving.views.state import dashboard_state, places_version

STATIC = Path(__file__).with_name("static")
FRAME_PIXELS = 640
to_json = TypeAdapter[Any](Any).dump_json


def dashboard(service: Service, run: str) -> APIRouter:
    """`run` tells this start of the service from any other."""
    router = APIRouter(include_in_schema=False)

    def current(site: int = 0) -> Outlook:
        outlook = service.outlook
        if outlook is None or not 0 <= site < len(outlook.sites):
            raise HTTPException(404, "There is no such site yet.")
        return outlook

    def answer(outlook: Outlook, key: Hashable, view: Callable[[bool], Any]) -> Response:
        is_stale = service.freshness(outlook).is_stale
        return Response(outlook.cached((key, is_stale), lambda: to_json(view(is_stale))), media_type="application/json")

    @router.get("/")
    def index() -> Response:
        return FileResponse(STATIC / "index.html")

    @router.get("/scorecard")
    def scorecard() -> Response:
        return FileResponse(STATIC / "scorecard.html")

    @router.get("/api/state")
    def state() -> Response:
        return Response(to_json(dashboard_state(service) | {"run": run}), media_type="application/json")

    @router.get("/api/places")
    def site_places() -> Response:
        outlook, source = current(), service.settings.tile_source
        tiles = source and {"address": source[0], "credit": source[1]}
        return answer(
            outlook, "places", lambda _: places(outlook.sites) | {"version": places_version(outlook), "tiles": tiles}
        )

    @router.get("/api/moment")
    def sites_at(minutes: float = 0) -> Response:
        outlook = current()
        nearest = min(slider_minutes(outlook), key=lambda position: abs(position - minutes))
        return answer(outlook, ("moment", nearest), lambda is_stale: moment(outlook, nearest, is_stale))

    @router.get("/api/routes")
    def all_routes() -> Response:
        outlook = current()
        return answer(outlook, "routes", lambda is_stale: routes(outlook, is_stale))

    @router.get("/api/sites/{site}")
    def one_site(site: int) -> Response:
        outlook = current(site)
        return answer(outlook, ("site", site), lambda is_stale: site_detail(outlook, site, is_stale))

    @router.get("/api/sites/{site}/frame")
    def frame(site: int) -> Response:
        """Decoded and encoded again, so that nothing but a picture is ever sent."""
        found = latest_frame(current(site), site)
        if not found or (picture := open_frame(found[0], at_least=FRAME_PIXELS)) is None:
            raise HTTPException(404, "The site has no recent frame that can be read.")
        picture.thumbnail((2 * FRAME_PIXELS, FRAME_PIXELS))
        stream = io.BytesIO()
        picture.save(stream, "JPEG", quality=85)
        return Response(stream.getvalue(), media_type="image/jpeg")

    return router
