"""How roadstate names itself to a web service, which faults it tries again, and how long it waits."""

import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version

import httpx
import tenacity

USER_AGENT = f"roadstate/{version('roadstate')}"
LONGEST_WAIT_S = 300.0


def is_passing_fault(error: BaseException) -> bool:
    """Whether the same request may well succeed later."""
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (408, 429) or error.response.is_server_error
    if isinstance(error, httpx.UnsupportedProtocol | httpx.LocalProtocolError):
        return False
    return isinstance(error, httpx.TransportError | httpx.DecodingError)


def describe_fault(error: BaseException) -> str:
    """A request's fault in a few words."""
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__


def retrying(attempts: int, first_wait_s: float) -> tenacity.Retrying:
    """Call the result with a request. Its waits double, or are as long as `Retry-After` asks."""

    def wait(state: tenacity.RetryCallState) -> float:
        doubled = first_wait_s * 2 ** (state.attempt_number - 1)
        error = state.outcome.exception() if state.outcome else None
        return min(max(doubled, _asked_wait_s(error)), LONGEST_WAIT_S)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_passing_fault),
        stop=tenacity.stop_after_attempt(attempts),
        wait=wait,
        sleep=time.sleep,
        reraise=True,
    )


def _asked_wait_s(error: BaseException | None) -> float:
    """`Retry-After` holds either seconds or a date (RFC 9110, 10.2.3)."""
    if not isinstance(error, httpx.HTTPStatusError):
        return 0.0
    asked = error.response.headers.get("Retry-After", "")
    if asked.replace(".", "", 1).isdecimal():
        return float(asked)
    try:
        return (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0.0
