"""From the body of a request to a table that the readers can open."""

import csv
import gzip
import io
import json
import zlib

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from roadstate.errors import RoadstateError
from roadstate.serving.history.bodies import Body

GZIP_MARK = b"\x1f\x8b"
JSON = "application/json"
SUFFIXES = {
    "text/csv": ".csv",
    "text/plain": ".csv",
    "text/tab-separated-values": ".csv",
    "application/gzip": ".csv",
    "application/x-www-form-urlencoded": ".csv",  # what curl calls any body
    "": ".csv",
    JSON: ".csv",
    "application/vnd.apache.parquet": ".parquet",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
}


def _too_large(limit: int) -> HTTPException:
    return HTTPException(
        413, f"The body is over the limit of {limit / 1e6:g} MB. Send it in parts, or raise --max-body-mb."
    )


def media_type(request: Request) -> str:
    """The body's type, if it is one that can be read."""
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in SUFFIXES:
        raise HTTPException(415, f"A body of type {kind[:60]!r} cannot be read. Send text/csv or {JSON}.")
    return kind


async def received(request: Request, limit: int) -> bytes:
    """The whole body. One that is too large is refused as soon as that shows."""
    if int(request.headers.get("content-length", 0)) > limit:
        raise _too_large(limit)
    content = bytearray()
    try:
        async for part in request.stream():
            content += part
            if len(content) > limit:
                raise _too_large(limit)
    except ClientDisconnect:
        raise HTTPException(400, "The body broke off, so none of it was stored.") from None
    return bytes(content)


def _unpacked(content: bytes, limit: int) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limit + 1)
    except (OSError, EOFError, zlib.error):
        raise RoadstateError("The body is not whole gzip data. Send it again.") from None
    if len(unpacked) > limit:
        raise _too_large(limit)
    if unpacked.startswith(GZIP_MARK):
        raise RoadstateError("The body is packed twice. Pack it once.")
    return unpacked


def _as_csv(content: bytes, limit: int) -> bytes:
    """JSON records: a list of objects, or one object, whose keys are the columns."""
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise RoadstateError(f"The body is not JSON ({error}). Send a list of records.") from None
    records = [parsed] if isinstance(parsed, dict) else parsed
    is_flat = isinstance(records, list) and all(
        isinstance(record, dict) and not any(isinstance(cell, dict | list) for cell in record.values())
        for record in records
    )
    if not is_flat:
        raise RoadstateError('The body is no list of records. Send [{"site": "A", "time": "2024-01-31 14:05", …}, …].')
    columns = list(dict.fromkeys(name for record in records for name in record))
    if len(columns) * len(records) > limit:
        raise _too_large(limit)
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue().encode(errors="replace")


def as_body(content: bytes, kind: str, limit: int) -> Body:
    """Unpack it if it is gzip data, and turn JSON into the CSV that says the same."""
    if content.startswith(GZIP_MARK):
        content = _unpacked(content, limit)
    if not content.strip():
        raise RoadstateError("The body is empty. Send a table of readings.")
    return Body(_as_csv(content, limit) if kind == JSON else content, SUFFIXES[kind])
