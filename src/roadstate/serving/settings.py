"""What `roadstate serve` can be told, apart from the model and the flags for reading."""

import ipaddress
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat

from roadstate.errors import RoadstateError
from roadstate.settings import Settings

SHORTEST_TOKEN = 16
OPEN_STREET_MAP = ("https://tile.openstreetmap.org/{z}/{x}/{y}.png", "© OpenStreetMap contributors")


def is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _check_address(flag: str, address: str) -> None:
    try:
        parts = urlsplit(address)
        is_sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_sound = False
    if not (is_sound and address.isascii() and address.isprintable() and not {" ", ";"} & set(parts.netloc)):
        raise RoadstateError(f"{flag} is no web address. Give one that begins with http:// or https://.")


class ServeSettings(Settings):
    """The command's help describes each."""

    store: Path
    changes: dict[str, Any] = Field(default_factory=dict)
    """Settings of the model `pretrained`."""
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65_535)
    token: str | None = None
    watch: Path | None = None
    frames: Path | None = None
    replay: str | None = None
    replay_from: str | None = None
    replay_speed: PositiveFloat | None = None
    routes: Path | None = None
    forecast: Path | None = None
    webhook: str | None = None
    false_alarm_rate: float = 0.05
    stale_after: PositiveFloat | None = None
    """In minutes."""
    keep_days: PositiveFloat | None = None
    max_body_mb: PositiveFloat = 64
    tiles: str | None = None
    tiles_credit: str | None = None

    @property
    def tile_source(self) -> tuple[str, str] | None:
        """The tiles' address and their credit."""
        if self.tiles == "osm":
            return OPEN_STREET_MAP
        return (self.tiles, self.tiles_credit or f"Tiles: {urlsplit(self.tiles).hostname}") if self.tiles else None

    def checked(self) -> Self:
        """Refuse what cannot work or is not safe, before anything is opened."""
        if not self.token and not is_loopback(self.host):
            raise RoadstateError(
                f"Other machines can reach the address {self.host!r}, so it needs a token. "
                "Set ROADSTATE_TOKEN to a long random text, or leave --host out."
            )
        if self.token and not (len(self.token) >= SHORTEST_TOKEN and self.token.isascii() and self.token.isprintable()):
            raise RoadstateError(f"The token is too weak. Give at least {SHORTEST_TOKEN} random ASCII characters.")
        if self.watch and self.replay:
            raise RoadstateError("A replay would mix with the watched readings. Give --watch or --replay, not both.")
        if not self.replay and (self.replay_from or self.replay_speed):
            raise RoadstateError("--replay-from and --replay-speed are for a replay. Give --replay DATA too.")
        for flag, path in (("--watch", self.watch), ("--frames", self.frames), ("--forecast", self.forecast)):
            if path and not path.exists():
                raise RoadstateError(f"There is no {path}. Give {flag} a path that exists.")
        if self.webhook:
            _check_address("--webhook", self.webhook)
        if self.tiles and self.tiles != "osm":
            _check_address("--tiles", self.tiles)
            if "{z}" not in self.tiles or "{x}" not in self.tiles:
                raise RoadstateError("--tiles names no tile. Give `osm`, or an address with {z}, {x} and {y} in it.")
        return self
