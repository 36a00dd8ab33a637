"""Each warning's beginning and its end, as messages that wait in the store until the webhook has taken them."""

import html
import json
import uuid
from collections.abc import Callable
from typing import Any

import httpx

from roadstate.errors import RoadstateError
from roadstate.retries import USER_AGENT, describe_fault, retrying
from roadstate.serving.store import Store

ATTEMPTS = 3
FIRST_WAIT_S = 0.5
REFUSALS = (400, 410, 413, 415, 422)
"""A message that is answered with one of these will never be taken, and must not hold up those behind it."""
ENDINGS = {
    "passed": "the risk has passed",
    "happened": "it has come true",
    "unknown": "the site has no forecast any more",
}

Facts = dict[str, Any]


def _post(store: Store, event: str, warning: Facts, text: str) -> None:
    # Chat services read <…> in `text` as links and mentions.
    message = {"id": str(uuid.uuid4()), "event": event} | warning | {"text": html.escape(text, quote=False)}
    store.write("INSERT INTO outbox (message) VALUES (?)", json.dumps(message))


def announce(store: Store, warnings: dict[str, Facts], time: str, ending: Callable[[str], str]) -> None:
    """Given the warnings in force by site, queue those that are new, and the end of those that are gone.

    `ending` says why a site's warning is over, as a key of ENDINGS.
    """
    before = dict(store.rows("SELECT site, warning FROM warnings"))
    for site in before.keys() - warnings.keys():
        warning = json.loads(before[site]) | {"ended": time, "because": ending(site)}
        store.write("DELETE FROM warnings WHERE site = ?", site)
        _post(
            store, "warning_ended", warning, f"{warning['name']}: the warning is over, {ENDINGS[warning['because']]}."
        )
    for site, found in warnings.items():
        if site not in before:
            warning = {"warning_id": str(uuid.uuid4())} | found
            text = warning.pop("text")
            store.write("INSERT INTO warnings VALUES (?, ?)", site, json.dumps(warning))
            _post(store, "warning", warning, text)


def waiting(store: Store) -> int:
    """The messages that the webhook has yet to take."""
    return store.value("SELECT count(*) FROM outbox")


class Webhook:
    """Sends the messages in order. One leaves the store only when it has been answered."""

    def __init__(self, store: Store, address: str) -> None:
        self.store, self.address = store, address
        self._retrying = retrying(ATTEMPTS, FIRST_WAIT_S)
        self._client = httpx.Client(timeout=10, headers={"User-Agent": USER_AGENT, "Content-Type": "application/json"})
        self._taken = 0
        """The last message that was taken, in case a full disk keeps it from being struck off."""

    def send_waiting(self) -> None:
        """Its errors do not name the address, which is often a secret."""
        for number, message in self.store.rows("SELECT * FROM outbox WHERE number > ? ORDER BY number", self._taken):
            try:
                self._retrying(self._send, message)
            except httpx.HTTPError as error:
                if isinstance(error, httpx.HTTPStatusError) and error.response.status_code in REFUSALS:
                    self._strike_off(number)
                    raise RoadstateError(f"The webhook refused a message for good ({describe_fault(error)}).") from None
                raise RoadstateError(
                    f"The webhook does not take its messages ({describe_fault(error)}). They are kept, and sent later."
                ) from None
            self._strike_off(number)

    def close(self) -> None:
        """Let go of its connections."""
        self._client.close()

    def _send(self, message: str) -> None:
        headers = {"Idempotency-Key": json.loads(message)["id"]}
        self._client.post(self.address, content=message, headers=headers).raise_for_status()

    def _strike_off(self, number: int) -> None:
        self._taken = number
        with self.store.transaction():
            self.store.write("DELETE FROM outbox WHERE number <= ?", number)
