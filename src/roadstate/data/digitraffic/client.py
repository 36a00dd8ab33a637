"""Requests as Digitraffic asks for them: named, compressed, paced, conditional, and retried with back-off."""

import gzip
import hashlib
import io
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import httpx
import tenacity
from PIL import Image
from pydantic import BaseModel, HttpUrl, ValidationError

from roadstate.data.digitraffic.options import CollectOptions
from roadstate.errors import RoadstateError
from roadstate.files import atomic_file
from roadstate.retries import USER_AGENT, describe_fault, is_passing_fault, retrying

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

ATTEMPTS = 5  # With the default back-off, the waits outlast the service's one-minute window.
FAILURES_IN_A_ROW = 5
PLACEHOLDER_SIZE = (720, 576)


class RequestError(RoadstateError):
    """One request failed for good. Others may still succeed."""

    passing = False
    """The fault lies with the connection or the service, and not with what was asked for."""
    refused = False
    """The service answered, with a status that another try will not change."""


class _DamagedError(Exception):
    """A reply's body is not what the service documents."""


class Client:
    """A connection to the service. `cache` keeps the last reply to each address that has an ETag."""

    def __init__(self, options: CollectOptions, cache: Path) -> None:
        headers = {"Digitraffic-User": USER_AGENT, "User-Agent": USER_AGENT, "Accept-Encoding": "gzip"}
        self._http = httpx.Client(headers=headers, timeout=options.timeout_s, follow_redirects=True, max_redirects=3)
        self._options = options
        self._cache = cache
        self._next_start = 0.0
        self._failures = 0
        self.requests = 0
        self.answers = 0

    def close(self) -> None:
        self._http.close()

    def get(self, kind: type[M], path: str) -> M:
        """The reply at a fixed address, which is sent again only if it has changed."""
        kept = self._cache / f"{hashlib.sha256(path.encode()).hexdigest()[:24]}.gz"
        return self._retry(path, lambda: self._conditional(kind, _on(self._options.api_url, path), kept))

    def get_once(self, kind: type[M], path: str) -> M:
        """The reply at an address that no later run will ask for."""
        url = _on(self._options.api_url, path)
        return self._retry(path, lambda: _parse(kind, self._send(url).raise_for_status().content))

    def image(self, address: str) -> bytes | None:
        """A whole JPEG, or None where the service withholds the frame.

        It is asked of the image host, whatever host a reply has named. That redirects to where the frames are kept.
        """
        path = httpx.URL(address).raw_path.decode()
        url = _on(self._options.image_url, path)
        return self._retry(path, lambda: _frame(self._send(url).raise_for_status()))

    def _conditional(self, kind: type[M], url: str, kept: Path) -> M:
        etag, body = _recall(kept)
        reply = self._send(url, {"If-None-Match": etag} if etag else None)
        if etag and reply.status_code == httpx.codes.NOT_MODIFIED:
            return _parse(kind, body)
        parsed = _parse(kind, reply.raise_for_status().content)
        if "ETag" in reply.headers:
            with atomic_file(kept) as draft:
                draft.write_bytes(gzip.compress(reply.headers["ETag"].encode() + b"\n" + reply.content, 1))
        return parsed

    def _send(self, url: str, headers: dict[str, str] | None = None) -> httpx.Response:
        time.sleep(max(0.0, self._next_start - time.monotonic()))
        self._next_start = time.monotonic() + 60 / self._options.requests_per_minute
        self.requests += 1
        return self._http.get(url, headers=headers)

    def _retry(self, path: str, request: Callable[[], T]) -> T:
        # A damaged body is most often stored that way, so it gets one more try and no wait.
        once_more = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_DamagedError),
            stop=tenacity.stop_after_attempt(2),
            reraise=True,
        )
        try:
            result = once_more(retrying(ATTEMPTS, self._options.backoff_s), request)
        except (httpx.HTTPError, _DamagedError) as error:
            self._failures = self._failures + 1 if is_passing_fault(error) else 0
            if self._failures >= FAILURES_IN_A_ROW:
                raise RoadstateError(
                    f"Digitraffic failed {self._failures} requests in a row ({describe_fault(error)}). "
                    "What was collected is kept: run again within 24 hours to catch up."
                ) from None
            failure = RequestError(f"Digitraffic gave no answer for {path}: {describe_fault(error)}.")
            failure.passing = is_passing_fault(error)
            failure.refused = not (failure.passing or isinstance(error, _DamagedError))
            raise failure from None
        self._failures = 0
        self.answers += 1
        return result


def _on(host: HttpUrl, path: str) -> str:
    return str(host).rstrip("/") + path


def _recall(kept: Path) -> tuple[str, bytes]:
    try:
        etag, _, body = gzip.decompress(kept.read_bytes()).partition(b"\n")
    except (OSError, EOFError):
        return "", b""
    return etag.decode(), body


def _parse(kind: type[M], body: bytes) -> M:
    try:
        return kind.model_validate_json(body)
    except ValidationError:
        raise _DamagedError("the reply is empty, or not in the documented form") from None


def _frame(reply: httpx.Response) -> bytes | None:
    """For an absent frame the service does not redirect: it sends a picture of its own, with status 200, uncached."""
    try:
        with Image.open(io.BytesIO(reply.content), formats=["JPEG"]) as image:
            size = image.size
            image.draft("L", (1, 1))  # Reads to the end at an eighth of the size.
            image.load()
    except (OSError, Image.DecompressionBombError):
        raise _DamagedError("the image is cut off, or is no JPEG") from None
    uncached = "no-cache" in reply.headers.get("Cache-Control", "")
    if uncached and (size == PLACEHOLDER_SIZE or not reply.history):
        return None
    return reply.content
