"""One run of the collector: bring a store up to date from the service's last 24 hours."""

from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote, urlencode

from roadstate.data.digitraffic import replies, snapshots
from roadstate.data.digitraffic.client import Client, RequestError
from roadstate.data.digitraffic.columns import OPTICAL_SENSOR, STEP, WEATHER, grid_point, reading_cells, weather_columns
from roadstate.data.digitraffic.frames import collect_frames
from roadstate.data.digitraffic.options import CollectOptions
from roadstate.data.digitraffic.stations import Site, choose_sites
from roadstate.data.digitraffic.store import MANIFEST, Store, open_store, stamp
from roadstate.errors import RoadstateError
from roadstate.progress import progress

SETTLE = timedelta(minutes=2)
"""How long after its time a row is written: the service caches its replies for a minute."""
_NO_CAMERAS = "No cameras are chosen for {}. Give --stations C03558,C01503 or --area WEST,SOUTH,EAST,NORTH."


@dataclass(frozen=True)
class Collected:
    """What one run added."""

    sites: int
    rows: int
    frames: int
    requests: int
    notes: tuple[str, ...]
    """What was left out and why, a sentence each. Later runs try again while the history lasts."""


def collect(out: str | Path, options: CollectOptions | None = None, *, now: datetime | None = None) -> Collected:
    """Add what is new to the store in `out`. Its first run needs `stations` or `area` in the options."""
    folder, options, now = Path(out).expanduser(), options or CollectOptions(), now or datetime.now(UTC)
    if not (options.stations or options.area or (folder / MANIFEST).exists()):
        raise RoadstateError(_NO_CAMERAS.format(folder))
    try:
        with open_store(folder) as store, closing(Client(options, store.cache)) as client:
            return _run(client, store, options, now)
    except OSError as error:
        raise RoadstateError(f"Cannot write to {folder}: {error}. Check permissions and free space.") from None


def _run(client: Client, store: Store, options: CollectOptions, now: datetime) -> Collected:
    sites, times = _sites(client, store, options), _times(now, options.hours)
    km = store.manifest.selection.max_distance_km
    notes = [
        f"{site.id}: no road weather station lies within {km:g} km, so its frames have no labels."
        for site in sites
        if not site.weather
    ]
    store.open_days({moment.date() for moment in times})
    for latest in (snapshots.forecasts, snapshots.traffic):
        try:
            snapshots.keep(store, latest(client, sites, now))
        except RequestError as error:
            notes.append(str(error))
    _collect_readings(client, store, sites, times, notes)
    store.save()
    try:
        frames = collect_frames(client, store, sites, times, notes)
    finally:
        snapshots.enter(store, times)
    if client.requests and not client.answers:
        raise RoadstateError(f"{notes[-1]} Nothing was collected: run again within 24 hours to catch up.")
    return Collected(len(sites), store.new_rows, frames, client.requests, tuple(dict.fromkeys(notes)))


def _sites(client: Client, store: Store, options: CollectOptions) -> list[Site]:
    """Cameras are paired once, so that a site's labels keep coming from one sensor."""
    selection = options.selection(store.manifest.selection)
    if selection != store.manifest.selection:
        try:
            store.follow(selection, choose_sites(client, selection))
        except RequestError as error:
            raise RoadstateError(f"{error} Check the connection, and run again.") from None
    return [store.manifest.sites[name] for name in store.manifest.following]


def _times(now: datetime, hours: float) -> list[datetime]:
    """The grid points whose 20 minutes have ended, and began at most `hours` ago. At least one."""
    last = grid_point(now - SETTLE) - STEP
    count = max(1, (last - (now - timedelta(hours=hours))) // STEP)
    return [last - back * STEP for back in reversed(range(count))]


def _optical_sensor(client: Client, store: Store, notes: list[str]) -> int | None:
    """Its id, which the store remembers."""
    if store.memory.optical_sensor is None:
        try:
            latest = client.get(replies.AllReadings, f"{replies.WEATHER_STATIONS}/data")
            store.memory.optical_sensor = latest.sensor_id(OPTICAL_SENSOR)
        except RequestError as error:
            notes.append(str(error))
    return store.memory.optical_sensor


def _collect_readings(client: Client, store: Store, sites: list[Site], times: list[datetime], notes: list[str]) -> None:
    """One request for each weather station, from the last row that it has filled."""
    columns = weather_columns(_optical_sensor(client, store, notes))
    by_station = defaultdict(list)
    for site in sites:
        if site.weather:
            by_station[site.weather.id].append(site.id)
    for station, names in progress(by_station.items(), "Fetching readings", unit="station"):
        first = min(_first_unread(store, name, times) for name in names)
        if first > times[-1]:
            continue
        span = urlencode({"from": stamp(first - STEP), "to": stamp(times[-1])})
        path = f"{replies.WEATHER_STATIONS}/{quote(station, safe='')}/data/history?{span}"
        try:
            history = client.get_once(replies.Readings, path)
        except RequestError as error:
            notes.append(f"{names[0]}: {error}")
            continue
        by_time = defaultdict(list)
        for reading in history.sensor_values:
            if reading.id in columns:
                by_time[grid_point(reading.measured_time)].append(reading)
        for name in names:
            for moment in times:
                store.fill(name, moment, reading_cells(by_time[moment], columns))
            if not store.row(name, times[-1]).get("surface"):
                notes.append(f"{name}: weather station {station} gives no sound surface state at present.")


def _first_unread(store: Store, site: str, times: list[datetime]) -> datetime:
    for moment in reversed(times):
        if any(map(store.row(site, moment).get, WEATHER.values())):
            return moment + STEP
    return times[0]
