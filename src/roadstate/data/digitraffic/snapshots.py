"""Forecasts and traffic. The service has only the latest, so each run keeps them for the rows to come."""

from datetime import datetime, timedelta

from roadstate.data.digitraffic import replies
from roadstate.data.digitraffic.client import Client
from roadstate.data.digitraffic.columns import TRAFFIC, forecast_cells, reading_cells
from roadstate.data.digitraffic.stations import Site
from roadstate.data.digitraffic.store import Snapshot, Store

GOOD_FOR = timedelta(hours=1)


def forecasts(client: Client, sites: list[Site], now: datetime) -> list[Snapshot]:
    """Each site's forecast, with the time at which it was published."""
    paired = {site.id: site.forecast.id for site in sites if site.forecast}
    if not paired:
        return []
    reply = client.get(replies.AllForecasts, f"{replies.SECTIONS}/forecasts")
    sections = {section.id: section for section in reply.forecast_sections}
    return [
        Snapshot(
            site=site,
            time=section.data_updated_time or reply.data_updated_time or now,
            cells=forecast_cells(section.forecasts),
        )
        for site, name in paired.items()
        if (section := sections.get(name))
    ]


def traffic(client: Client, sites: list[Site], now: datetime) -> list[Snapshot]:
    """Each site's flow in each direction, with the time at which it was measured."""
    paired = {site.id: site.traffic.id for site in sites if site.traffic}
    if not paired:
        return []
    reply = client.get(replies.AllReadings, f"{replies.COUNTERS}/data")
    counters = {counter.id: counter.sensor_values for counter in reply.stations}
    return [
        Snapshot(site=site, time=reading.measured_time, cells=reading_cells([reading], TRAFFIC))
        for site, name in paired.items()
        for reading in counters.get(name, [])
        if reading.id in TRAFFIC
    ]


def keep(store: Store, snapshots: list[Snapshot]) -> None:
    """Remember the snapshots that are new."""
    by_key = {(one.site, one.time, *one.cells): one for one in [*snapshots, *store.memory.snapshots]}
    store.memory.snapshots = list(by_key.values())


def enter(store: Store, times: list[datetime]) -> None:
    """Give each row the newest values that stood at its time, and forget those that no later row can use."""
    for snapshot in sorted(store.memory.snapshots, key=lambda one: one.time, reverse=True):
        for moment in times:
            # A forecast alone makes no row: a silent site must look silent.
            if snapshot.time <= moment < snapshot.time + GOOD_FOR and store.row(snapshot.site, moment):
                store.fill(snapshot.site, moment, snapshot.cells)
    store.memory.snapshots = [one for one in store.memory.snapshots if one.time + GOOD_FOR > times[-1]]
