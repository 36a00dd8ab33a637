"""The service itself: readings in, and in the same transaction their forecast, its scores and its warnings."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from roadstate.data import limits
from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.models.model import Model
from roadstate.serving.alerts import announce_changes
from roadstate.serving.chores import Problems
from roadstate.serving.forecasting import Forecaster, look_back_s
from roadstate.serving.freshness import Freshness
from roadstate.serving.history.bodies import Body
from roadstate.serving.history.catalogue import Catalogue, load_catalogue
from roadstate.serving.history.intake import Intake
from roadstate.serving.history.reading import BodyReader
from roadstate.serving.history.strays import GAP_S, end_of_record, present_moment
from roadstate.serving.history.tables import stored_table
from roadstate.serving.history.window import Window
from roadstate.serving.issues import keep_issue
from roadstate.serving.outlook import Outlook
from roadstate.serving.past import DAY_S
from roadstate.serving.scoring import score_arrivals
from roadstate.serving.store import Store, StoreError

BULK_BYTES = 16_000_000
"""A larger body is read with the window let go, so that the two are never in memory together."""


@dataclass(frozen=True)
class Receipt:
    """What became of a body."""

    readings: int
    """The cells of sites by steps that it has a reading for."""
    changed_steps: int
    """0 if it was all known already."""
    notes: tuple[str, ...] = ()
    refusal: str | None = None
    """Why the readings, though stored, have no forecast."""


@dataclass(frozen=True, kw_only=True)
class _State:
    """All that a failed update must leave as it was."""

    forecaster: Forecaster
    catalogue: Catalogue | None
    outlook: Outlook | None = None
    pending: frozenset[int] = frozenset()
    """The steps that have changed since the last forecast."""
    refusal: str | None = None
    """Why the model would not answer for them."""
    is_announced_stale: bool = False


class Service:
    """Any thread may call it. Updates take turns, and `outlook` is always a whole and committed one."""

    def __init__(
        self,
        store: Store,
        forecaster: Forecaster,
        options: dict[str, Any],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.store, self.options, self.clock = store, options, clock
        self.settings = forecaster.settings
        self.problems = Problems()
        self.is_replay_over = False
        self._updating = threading.Lock()
        self._window: Window | None = None
        self._is_window_touched = False
        self._state = self._draft = _State(forecaster=forecaster, catalogue=load_catalogue(store))
        if catalogue := self._state.catalogue:
            last_step = stored_table(store, catalogue, [end_of_record(store) or 0])
            self.model.for_data(last_step).check(last_step)
        self.forecast_again()

    @property
    def model(self) -> Model:
        """The one in service."""
        return self._state.forecaster.model

    @property
    def model_name(self) -> str:
        """As the user gave it, or a registered model's version."""
        return self._state.forecaster.name

    @property
    def outlook(self) -> Outlook | None:
        """None until the first readings have come."""
        return self._state.outlook

    @property
    def faults(self) -> list[str]:
        """All that is wrong at present."""
        state = self._state
        forecast_faults = [state.refusal] if state.refusal else state.outlook.faults if state.outlook else ()
        return [*self.problems.sentences(), *forecast_faults]

    def freshness(self, outlook: Outlook) -> Freshness:
        """By default the feed is stale when its sites would be, had the steps gone on."""
        minutes = self.settings.stale_after
        return Freshness.at(
            self.clock(),
            time=outlook.issue.time,
            arrived=outlook.arrived,
            limit_s=60 * minutes if minutes else outlook.past.task.fresh_steps * outlook.step_s,
            is_zoned=outlook.past.catalogue.zoned,
            is_replay=bool(self.settings.replay),
        )

    def receive(self, body: Body, frames: Path | None, sites: Path | None = None, forecast: bool = True) -> Receipt:
        """Store a body's readings. Without `forecast`, that waits for `catch_up`."""
        with self._update():
            if forecast and len(body.content) > BULK_BYTES:
                self._window = None
            with self._intake(self.options | {"sites": self.options.get("sites") or sites}) as intake:
                table = intake.add_body(body, frames)
            if forecast and self._draft.pending:
                self._forecast()
            return Receipt(int(table.present.sum()), len(intake.changed), table.about.notes, self._draft.refusal)

    def receive_table(self, table: TimeTable) -> None:
        """Store and forecast readings that have been read already."""
        with self._update():
            with self._intake(self.options) as intake:
                intake.add_table(table)
            self._forecast()

    def catch_up(self) -> None:
        """Forecast, if any step has changed since the last time."""
        if self._state.pending and not self._state.refusal:
            self.forecast_again()

    def forecast_again(self) -> None:
        """From the stored readings, as after a start or when the coming weather has changed."""
        with self._update():
            self._forecast()

    def use(self, model: Model, name: str) -> None:
        """Put a model in service, unless it cannot answer for the stored readings."""
        with self._update():
            self._draft = replace(self._draft, forecaster=replace(self._draft.forecaster, model=model, name=name))
            self._forecast()
            if self._draft.refusal:
                raise RoadstateError(self._draft.refusal)

    def mind_the_clock(self) -> None:
        """Tell the webhook that its warnings are over when the feed turns stale."""
        state = self._state
        if state.outlook and self.freshness(state.outlook).is_stale != state.is_announced_stale:
            with self._update():
                self._announce()

    @contextmanager
    def _update(self) -> Iterator[None]:
        """Work on a draft of the state, which takes effect once the store has committed."""
        with self._updating:
            self._draft = self._state
            self._is_window_touched = False
            try:
                with self.store.transaction():
                    yield
            except BaseException as error:
                if self._is_window_touched:
                    self._window = None
                if isinstance(error, StoreError):
                    self.problems.report("store", str(error))
                raise
            self._state = self._draft
            self.problems.clear("store")

    @contextmanager
    def _intake(self, options: dict[str, Any]) -> Iterator[Intake]:
        draft = self._draft
        intake = Intake(self.store, BodyReader(draft.forecaster.model, options), draft.catalogue, self.clock())
        yield intake
        is_same_grid = draft.catalogue and intake.catalogue and draft.catalogue.step_s == intake.catalogue.step_s
        pending = intake.changed | (draft.pending if is_same_grid else frozenset())
        self._draft = replace(draft, catalogue=intake.catalogue, pending=frozenset(pending), refusal=None)

    def _slid_window(self, catalogue: Catalogue, end: int) -> Window:
        """It has a day more than the model needs, since a few sites' clocks may run ahead of the others'."""
        length = (look_back_s(self._draft.forecaster.model) + GAP_S) // catalogue.step_s + 1
        limits.GRID.check(length * len(catalogue.sites), "The span that the model looks back on")
        self._is_window_touched = True
        if self._window and self._window.can_follow(catalogue, end, length):
            self._window.slide(catalogue, end, self._draft.pending)
        else:
            self._window = None  # Two at once would double the memory.
            self._window = Window(self.store, catalogue, end, length)
        return self._window

    def _forecast(self) -> None:
        draft, end = self._draft, end_of_record(self.store)
        if draft.catalogue is None or end is None:
            return
        window = self._slid_window(draft.catalogue, end)
        as_of = present_moment(self.store, draft.catalogue, end)
        try:
            outlook = draft.forecaster.outlook(window, as_of)
        except RoadstateError as error:
            # Each body was fine by itself. To refuse it would also refuse the ones that can mend the record.
            self._draft = replace(draft, refusal=f"The stored readings cannot be forecast. {error}")
            return
        keep_issue(self.store, outlook.issue)
        score_arrivals(outlook.past, set(draft.pending))
        self._draft = replace(draft, outlook=outlook, pending=frozenset(), refusal=None)
        self._announce()
        if self.settings.keep_days:
            self._drop_old(as_of - round(self.settings.keep_days * DAY_S))

    def _announce(self) -> None:
        assert self._draft.outlook is not None
        is_stale = self.freshness(self._draft.outlook).is_stale
        if self.settings.webhook:
            announce_changes(self._draft.outlook, is_stale=is_stale)
        self._draft = replace(self._draft, is_announced_stale=is_stale)

    def _drop_old(self, cutoff: int) -> None:
        """One step with a wrong year must not empty the store, so a dozen have to lie after the cutoff."""
        if self.store.value("SELECT count(*) FROM steps WHERE time >= ?", cutoff) >= 12:
            self.store.drop_before(cutoff)
