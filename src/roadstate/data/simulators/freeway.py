"""A simulated freeway: commuting peaks, queues that grow upstream of bottlenecks, incidents and gaps.

Traffic runs from the first site to the last. Each site is a cell of a cell transmission model
(Daganzo 1994), with densities in vehicles per mile and lane, and flows in vehicles per hour and lane.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from roadstate.files import write_text

START = "2024-04-01"  # a Monday
STEPS_PER_DAY = 288
TICKS = 6  # per five-minute step, so that no vehicle passes a whole cell in one tick
CELL_MILES = 1.0
FREE_FLOW_MPH = 67.0
WAVE_MPH = 14.0
CAPACITY = 2000.0
JAM_DENSITY = CAPACITY / FREE_FLOW_MPH + CAPACITY / WAVE_MPH


def write(folder: Path, *, sites: int = 12, days: int = 21, seed: int = 0) -> None:
    """Write `speeds.csv` (wide, in mph) and `sites.csv`."""
    random = np.random.default_rng(seed)
    speed = _speeds(_demand(days, random), _capacity(days, sites, random))
    speed += random.normal(0, 0.8, sites) + random.normal(0, 1.0, speed.shape)
    speed = _spoil(speed.clip(2.0).round(1), random)
    names = [f"sim-{number:02d}" for number in range(1, sites + 1)]
    times = pd.date_range(START, periods=len(speed), freq="5min", name="time")
    miles = np.arange(sites) * CELL_MILES
    places = {
        "site": names,
        "name": [f"Simulated freeway, mile {mile:g}" for mile in miles],
        "latitude": (40 + miles / 100).round(5),
        "longitude": (-100 + miles / 73).round(5),
    }
    write_text(folder / "speeds.csv", pd.DataFrame(speed, times, names).to_csv(lineterminator="\n"))
    write_text(folder / "sites.csv", pd.DataFrame(places).to_csv(index=False, lineterminator="\n"))


def _demand(days: int, random: np.random.Generator) -> np.ndarray:
    """[T] the flow that wants to enter: two peaks on a weekday, one low one at the weekend."""
    hours = np.arange(STEPS_PER_DAY) * 24 / STEPS_PER_DAY

    def peak(hour: float, width: float, height: float) -> np.ndarray:
        centre = hour + random.normal(0, 0.25, (days, 1))
        return height * random.normal(1, 0.05, (days, 1)) * np.exp(-0.5 * ((hours - centre) / width) ** 2)

    weekday = peak(7.8, 1.4, 0.72) + peak(17.3, 1.9, 0.68) + peak(12.5, 3.5, 0.36)
    share = 0.1 + np.where(np.arange(days)[:, None] % 7 < 5, weekday, peak(14.0, 4.0, 0.62))
    return CAPACITY * share.ravel() * random.normal(1, 0.03, share.size)


def _capacity(days: int, sites: int, random: np.random.Generator) -> np.ndarray:
    """[T, S] what each cell can let out: two standing bottlenecks, and incidents of 20 to 75 minutes."""
    share = np.ones((days * STEPS_PER_DAY, sites))
    share[:, sites // 2 - 1] = 0.86
    share[:, sites - 1] = 0.78
    for _ in range(random.poisson(days * sites / 10)):
        start = random.integers(days) * STEPS_PER_DAY + random.integers(60, 260)
        share[start : start + random.integers(4, 16), random.integers(sites)] = random.uniform(0.35, 0.65)
    return CAPACITY * share


def _speeds(demand: np.ndarray, capacity: np.ndarray) -> np.ndarray:
    """[T, S] each cell's flow over its density. Demand that finds no room takes another road."""
    density = np.full(capacity.shape[1], demand[0] / FREE_FLOW_MPH)
    speed = np.empty(capacity.shape)
    for step, (entering, limit) in enumerate(zip(demand, capacity, strict=True)):
        for _ in range(TICKS):
            # Drivers slow down as a lane fills, before any queue forms.
            pace = FREE_FLOW_MPH * (1 - 0.2 * np.minimum(density * FREE_FLOW_MPH / CAPACITY, 1) ** 4)
            sending = np.concatenate([[entering], np.minimum(pace * density, limit)])
            room = np.concatenate([WAVE_MPH * (JAM_DENSITY - density), [np.inf]])
            flow = np.minimum(sending, room)
            speed[step] = flow[1:] / density
            density = density - np.diff(flow) / (12 * TICKS * CELL_MILES)
    return speed


def _spoil(speed: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Outages as detectors have them: runs of empty cells, and runs of zeros."""
    steps, sites = speed.shape
    for outage in range(max(2, speed.size // 1500)):
        start = random.integers(steps)
        speed[start : start + random.integers(1, 24), random.integers(sites)] = (np.nan, 0.0)[outage % 2]
    return speed
