"""For the report of `fit`: the sites that delay traffic most, and time-space diagrams. n sites of one road."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from roadstate.data.routes import KM_PER_MILE, Route
from roadstate.data.types import Site, TimeTable
from roadstate.evaluation.delays import Delays, Stretch, lost_hours, site_delays, site_lengths, stretches
from roadstate.evaluation.queues import Queues, find_queues
from roadstate.features.calendar import calendar
from roadstate.reporting.figures import SMALL, panels, title
from roadstate.reporting.heat_map import NO_READING
from roadstate.reporting.markdown import Markdown, table
from roadstate.reporting.report_figures import report_figure
from roadstate.tasks.congestion.task import CongestionTask

RANKED = 10
DIAGRAMS = 4
HEADS = 3


def _name(site: Site) -> str:
    return f"{site.id}, {site.name}" if site.name else site.id


def _heads(data: TimeTable, stretch: Stretch, queues: Queues, is_metric: bool) -> Markdown:
    scale, unit = (1, "km") if is_metric else (1 / KM_PER_MILE, "miles")
    rows = []
    for place in np.argsort(-queues.share, kind="stable")[: min(HEADS, np.count_nonzero(queues.share))]:
        figures = (
            stretch.edges_km[place : place + 2].mean() * scale,
            queues.hours[place],
            queues.length_km[place] * scale,
        )
        name = _name(data.sites[stretch.columns[place]])
        rows.append([name, f"{queues.share[place]:.1%}", *(f"{figure:.1f}" for figure in figures)])
    return table(
        ["head of the queue", "of the delay in queues", f"at, {unit}", "hours a day", f"mean length, {unit}"], rows
    )


def _ranking(data: TimeTable, delays: Delays, is_metric: bool) -> Markdown | None:
    unit = "vehicle-hours a day" if delays.has_flows else "mean seconds a vehicle"
    delay = delays.delay
    if not delays.has_lengths:
        unit += ", per km" if is_metric else ", per mile"
        delay = delay * (1 if is_metric else KM_PER_MILE)
    rows = []
    for column in np.argsort(-delay, kind="stable")[: min(RANKED, np.count_nonzero(delay))]:
        name = _name(data.sites[column])
        hour = delays.worst_hour[column]
        share = f"{delay[column] / delay.sum():.1%}"
        rows.append([name, f"{delay[column]:,.1f}", share, f"{delays.congested_hours[column]:.1f}", f"{hour:02}:00"])
    header = ["site", f"delay ({unit})", "of all delay", "congested hours a day", "worst hour"]
    return table(header, rows) if rows else None


def _by_day(data: TimeTable, stretch: Stretch) -> tuple[np.ndarray, np.ndarray]:
    """The dates [D], and the speeds [D, steps of a day, n]."""
    dates, day = np.unique(data.times.astype("datetime64[D]"), return_inverse=True)
    slots = int(np.ceil(data.steps_per_day))
    slot = (data.times - dates[day]).astype("timedelta64[s]").astype(np.int64) * slots // 86_400
    speeds = np.full((len(dates), slots, len(stretch.columns)), np.nan, np.float32)
    speeds[day, slot] = data.speed_mph[:, stretch.columns]
    return dates, speeds


def time_space_figure(data: TimeTable, stretch: Stretch, lost: np.ndarray, is_metric: bool) -> Figure:
    """The median working day, and the day with the most delay by `lost` [T, S]."""
    dates, speeds = _by_day(data, stretch)
    day = np.searchsorted(dates, data.times.astype("datetime64[D]"))
    worst = np.bincount(day, np.nan_to_num(lost[:, stretch.columns]) @ np.diff(stretch.edges_km)).argmax()
    is_working = (calendar(dates)[1] < 5) & ~np.isnan(speeds).all(axis=(1, 2))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN slice")
        usual = np.nanmedian(speeds[is_working] if is_working.any() else speeds, axis=0)
    pictures = {
        f"The median {'working ' * bool(is_working.any())}day": usual,
        f"The day with the most delay, {dates[worst].item():%a %Y-%m-%d}": speeds[worst],
    }
    scale = KM_PER_MILE if is_metric else 1
    hours = np.linspace(0, 24, speeds.shape[1] + 1)
    read = np.flatnonzero(~np.isnan(speeds).all(axis=(0, 2)))
    figure, axes = panels(2, (4.8, 3.4))
    for axis, (name, mph) in zip(axes, pictures.items(), strict=True):
        mesh = axis.pcolormesh(
            hours,
            stretch.edges_km * scale / KM_PER_MILE,
            mph.T * scale,
            cmap=colormaps["inferno"].with_extremes(bad=NO_READING),
            vmin=0,
            vmax=np.nanmax(usual) * scale,
        )
        axis.set_xlim(hours[read[0]], hours[read[-1] + 1])
        axis.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 3, 6], integer=True))
        axis.xaxis.set_major_formatter(FuncFormatter(lambda hour, _: f"{int(hour):02}:{round(hour % 1 * 60):02}"))
        title(axis, name)
    unit = "km" if is_metric else "miles"
    axes[0].set_ylabel(f"{unit} along the route; traffic drives upwards" if stretch.is_route else f"post, {unit}")
    bar = figure.colorbar(mesh, ax=axes, pad=0.01)
    bar.set_label("km/h" if is_metric else "mph", fontsize=SMALL + 1)
    bar.ax.tick_params(labelsize=SMALL)
    return figure


def bottlenecks(folder: Path, task: CongestionTask, data: TimeTable, routes: Sequence[Route]) -> dict[str, Any]:
    """From the whole record. The diagrams are of the routes or roads with the most delay."""
    is_metric = task.quantity(data).scale != 1
    codes = task.codes(data)
    lost = lost_hours(task, data, codes)
    rows = stretches(data, routes)
    delays = site_delays(data, lost, site_lengths(data, rows))
    rows = [stretch for stretch in rows if data.present[:, stretch.columns].any()]
    rows.sort(key=lambda stretch: -delays.delay[stretch.columns].sum())
    roads = []
    for number, stretch in enumerate(rows[:DIAGRAMS], start=1):
        figure = time_space_figure(data, stretch, lost, is_metric)
        vehicles = data.numbers["flow"][:, stretch.columns] if delays.has_flows else 1
        queues = find_queues(data, stretch, codes[:, stretch.columns], lost[:, stretch.columns] * vehicles)
        roads.append(
            {
                "name": stretch.name,
                "diagram": report_figure(folder, f"time_space_{number}", "Speeds by time and place", figure),
                "heads": queues and _heads(data, stretch, queues, is_metric),
            }
        )
    return {"ranking": _ranking(data, delays, is_metric), "roads": roads}
