"""The addresses that other programs use. `/docs` describes them."""

from datetime import date, datetime
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import APIRouter, HTTPException, Query, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.concurrency import run_in_threadpool

from roadstate.serving.issues import load_issue
from roadstate.serving.outlook import Outlook
from roadstate.serving.service import Service
from roadstate.serving.views.state import health
from roadstate.serving.web import uploads
from roadstate.serving.web.formats import MEDIA_TYPES, encoded
from roadstate.serving.web.metrics import Metrics

SCORED_DAYS = 30
_EMPTY = pl.DataFrame(schema=dict.fromkeys(("site", "time", "horizon_min", "label", "status"), pl.String))
_RECORD = {"site": "A", "time": "2024-01-31 14:05", "speed_mph": 61.5}
_BODIES = {
    "text/csv": {"schema": {"type": "string"}, "example": "site,time,speed_mph\nA,2024-01-31 14:05,61.5\n"},
    uploads.JSON: {"schema": {"type": "array", "items": {"type": "object"}}, "example": [_RECORD]},
}
_OTHER_ANSWERS: dict[int | str, dict[str, Any]] = {
    202: {"description": "The readings are stored, but the model cannot forecast the record. `refusal` says why."},
    413: {"description": "The body is over `--max-body-mb`."},
    415: {"description": "The body's type cannot be read."},
    422: {"description": "The table cannot be read. `detail` says why."},
    507: {"description": "The disk is full. Send it again later."},
}


def _kept_table(outlook: Outlook | None, time: datetime) -> pl.DataFrame:
    """A time with no offset is by the sites' clock."""
    if outlook:
        store = outlook.past.store
        seconds = int((time.replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds())
        if offset := time.utcoffset():
            seconds -= int(offset.total_seconds())
        elif time.tzinfo is None:
            query = "SELECT time FROM steps WHERE time BETWEEN ?1 - 86400 AND ?1 + 86400 AND time + utc_offset = ?1"
            seconds = store.value(query, seconds) or seconds
        if issue := load_issue(store, seconds):
            return issue.table
    raise HTTPException(404, f"No forecast was issued at {time}. Give the time of a step.")


def interface(service: Service, metrics: Metrics) -> APIRouter:
    """Readings in; forecasts, scores and signs of life out."""
    router = APIRouter()
    limit = round(1e6 * service.settings.max_body_mb)

    def take(content: bytes, kind: str) -> dict[str, Any]:
        with metrics.seconds.time():
            receipt = service.receive(uploads.as_body(content, kind, limit), service.settings.frames)
        return vars(receipt) | {"as_of": service.outlook and service.outlook.as_of}

    body = {"requestBody": {"required": True, "content": _BODIES}}

    @router.post("/readings", summary="Store readings, and forecast", openapi_extra=body, responses=_OTHER_ANSWERS)
    async def readings(request: Request, response: Response) -> dict[str, Any]:
        """A table in any form that `predict` reads. It is on the disk and forecast by the time of the answer."""
        with metrics.refusals.count_exceptions():
            kind = uploads.media_type(request)
            receipt = await run_in_threadpool(take, await uploads.received(request, limit), kind)
        if receipt["refusal"]:
            response.status_code = 202
        return receipt

    @router.get("/forecasts", summary="The table of `predict --latest`")
    async def forecasts(
        format: Literal["json", "csv", "geojson"] = "json",
        time: Annotated[datetime | None, Query(description="The forecast that was issued at an earlier step.")] = None,
    ) -> Response:
        """A row for each site and horizon. While the feed is stale, every row is `stale` and has no answer."""
        outlook = service.outlook
        sites = outlook.sites if outlook else ()
        if time:
            content = await run_in_threadpool(lambda: encoded(_kept_table(outlook, time), sites, format))
        elif outlook is None:
            content = encoded(_EMPTY, sites, format)
        else:
            # Encoded once for each update, and so not worth the wait for a thread.
            is_stale, issue = service.freshness(outlook).is_stale, outlook.issue
            content = outlook.cached(
                (format, is_stale), lambda: encoded(issue.stale_table if is_stale else issue.table, sites, format)
            )
        return Response(content, media_type=MEDIA_TYPES[format])

    @router.get("/routes", summary="The travel times of `predict --latest --routes`")
    def routes(format: Literal["json", "csv"] = "json") -> Response:
        """For each route of `--routes`, a row for leaving now and one for each horizon."""
        outlook = service.outlook
        if outlook is None or (table := outlook.travel_times) is None:
            raise HTTPException(
                404, "There are no travel times. They take --routes, and readings of the routes' sites."
            )
        if service.freshness(outlook).is_stale:
            table = table.with_columns(pl.col("^travel_.*$") * None, status=pl.lit("stale"))
        return Response(encoded(table, (), format), media_type=MEDIA_TYPES[format])

    @router.get("/scores", summary="How good the forecasts were")
    def scores(
        first: Annotated[date | None, Query(alias="from", description=f"{SCORED_DAYS} days by default.")] = None,
        last: Annotated[date | None, Query(alias="to", description="The latest forecast's day by default.")] = None,
    ) -> dict[str, Any]:
        """For each horizon, over the span and day by day, beside `persistence` and `usual`."""
        if (outlook := service.outlook) is None:
            return {"verdict": "No readings have come yet.", "behind": [], "horizons": [], "days": []}
        last = last or outlook.day
        first = first or date.fromordinal(max(last.toordinal() - SCORED_DAYS + 1, 1))
        if first > last:
            raise HTTPException(422, f"The span from {first} to {last} runs backwards.")
        return outlook.scorecard.between(first, last)

    @router.get("/health", summary="Liveness, and the age of the data")
    def alive() -> dict[str, Any]:
        """It answers 200 as long as the service runs, since a restart does not mend a silent feed."""
        return health(service)

    @router.get("/metrics", summary="For Prometheus", response_class=Response)
    def scrape() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router
