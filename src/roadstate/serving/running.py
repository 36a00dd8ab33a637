"""Putting the service together: its model, store, feeds and chores, and the server in front of it."""

import math
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import uvicorn
from threadpoolctl import threadpool_limits

from roadstate.api.inputs import load
from roadstate.data.options import ReadOptions
from roadstate.data.routes import read_routes
from roadstate.errors import RoadstateError
from roadstate.evaluation.predictions import check_warnings
from roadstate.evaluation.travel import check_routes
from roadstate.models.model import Model
from roadstate.serving.chores import Chore, doing
from roadstate.serving.feeds.replay import Replay
from roadstate.serving.feeds.watch import Watcher, stamp
from roadstate.serving.forecasting import Forecaster, look_back_s
from roadstate.serving.past import DAY_S
from roadstate.serving.service import Service
from roadstate.serving.settings import ServeSettings
from roadstate.serving.store import StoreError, open_store
from roadstate.serving.web.app import create_app
from roadstate.serving.webhook import Webhook
from roadstate.tasks.timed import TimeTask
from roadstate.tracking.registered import is_address, resolve

POLL_S = 0.5
REGISTRY_POLL_S = 10.0
REPLAY_STEP_S = 2.0
"""A replay plays a step this often, unless it is given a speed."""


def _name(model: str) -> str:
    """What a MODEL argument means at this moment."""
    return resolve(model).address if is_address(model) else model


def _checked(model: Model, name: str, settings: ServeSettings) -> Model:
    if not isinstance(model.task, TimeTask):
        raise RoadstateError(f"{name} is a model for {model.task.name}. `serve` needs one that forecasts roads.")
    check_warnings(model, settings.false_alarm_rate)
    needed_days = math.ceil(look_back_s(model) / DAY_S) + 1
    if settings.keep_days and settings.keep_days < needed_days:
        raise RoadstateError(f"{name} looks back on older readings. Give --keep-days {needed_days} or more.")
    if settings.routes:
        check_routes(model)
    if settings.forecast and not any(part.reads_forecast for part in model.supplements.values()):
        raise RoadstateError(f"{name} cannot use a weather forecast. Leave --forecast out.")
    return model


class AliasFollower:
    """Puts the version that an alias names in service. One that does not fit is not fetched again."""

    def __init__(self, service: Service, address: str) -> None:
        self.service, self.address = service, address
        self._refused: dict[str, RoadstateError] = {}

    def poll(self) -> None:
        """The model in service stays, if the registry is down or the new one cannot answer."""
        name = _name(self.address)
        if name in self._refused:
            raise self._refused[name].with_traceback(None)
        if name == self.service.model_name:
            return
        model = load(name)
        try:
            self.service.use(_checked(model, name, self.service.settings), name)
        except StoreError:
            raise
        except RoadstateError as error:
            self._refused[name] = RoadstateError(f"{self.service.model_name} stays in service, not {name}. {error}")
            raise self._refused[name] from None


def _weather_chore(service: Service) -> Callable[[], None]:
    path = service.settings.forecast
    assert path is not None
    last = stamp(path)

    def poll() -> None:
        nonlocal last
        if (now := stamp(path)) != last:
            service.forecast_again()
            last = now

    return poll


@contextmanager
def open_service(
    model: str, settings: ServeSettings, options: dict[str, Any], clock: Callable[[], float] = time.time
) -> Iterator[Service]:
    """A service whose chores run for the length of the block."""
    if ReadOptions.parse({name: value for name, value in options.items() if value is not None}).as_of:
        raise RoadstateError("A service goes by its readings, not by --as-of. A replay has --replay-from.")
    settings.checked()
    name = _name(model)
    loaded = _checked(load(name, settings.changes), name, settings)
    forecaster = Forecaster(loaded, name, settings, read_routes(settings.routes) if settings.routes else ())
    stop = threading.Event()
    with ExitStack() as stack:
        # A step's matrices are small, and BLAS threads wait for each other whenever a core is busy.
        stack.enter_context(threadpool_limits(1, "blas"))
        store = stack.enter_context(open_store(settings.store))
        if (played := store.fact("replay")) and not settings.replay:
            raise RoadstateError(f"{settings.store} holds a replay of {played}. Give real readings a new --store.")
        service = Service(store, forecaster, options, clock)
        chores = []
        if settings.replay:
            replay = Replay(service, settings.replay, settings.replay_from)
            period_s = replay.record.step_s / settings.replay_speed if settings.replay_speed else REPLAY_STEP_S
            chores.append(Chore("replay", replay.advance, period_s))
        if settings.watch:
            chores.append(Chore("watch", Watcher(service, settings.watch, stop).poll, POLL_S))
        if settings.forecast:
            chores.append(Chore("weather file", _weather_chore(service), 4 * POLL_S))
        if settings.webhook:
            webhook = stack.enter_context(closing(Webhook(store, settings.webhook)))
            chores += [Chore("webhook", webhook.send_waiting, POLL_S), Chore("clock", service.mind_the_clock, POLL_S)]
        if is_address(model) and name != model:
            chores.append(Chore("registry", AliasFollower(service, model).poll, REGISTRY_POLL_S))
        stack.enter_context(doing(chores, service.problems, stop))
        yield service


def listening(settings: ServeSettings) -> socket.socket:
    """The port is taken before the slow work, so that one in use is refused at once."""
    family = socket.AF_INET6 if ":" in settings.checked().host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=512)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise RoadstateError(
            f"Cannot listen on {settings.host}, port {settings.port} ({cause}). Give another --port or --host."
        ) from None
    # Connections inherit it. Without it, an answer's body waits some 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def web_server(service: Service) -> uvicorn.Server:
    """Run it with `run([socket])`. It logs no requests, since the address of the first one may hold the token."""
    config = uvicorn.Config(
        create_app(service), log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=10
    )
    return uvicorn.Server(config)
