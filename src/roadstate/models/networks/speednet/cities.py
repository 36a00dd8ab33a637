"""What pretraining draws: stretches of a few cities, varied so that they stand for any road and any file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from roadstate.features.speednet import usual_day
from roadstate.features.speednet.record import DAY_S, Record, split_gaps
from roadstate.features.speednet.stretch import Stretch
from roadstate.features.speednet.survey import sample_days, survey
from roadstate.models.networks.speednet.batches import Episode, Turn, examples, shuffled
from roadstate.models.networks.speednet.disturbances import Disturbances

STEP_SHARES = {1: 0.05, 2: 0.02, 5: 0.66, 10: 0.08, 15: 0.09, 30: 0.05, 60: 0.05}
"""By the step in minutes."""
SITE_SHARES = {2: 0.04, 6: 0.1, 16: 0.16, 32: 0.2, 64: 0.2, 128: 0.15, 200: 0.15}
"""By the count of sites that are drawn."""
FINE_SITES = 48
"""The sites that are made up at steps finer than the record's."""
EPISODES = 48
EPISODE_BATCHES = 10
EPISODE_DAYS = 4
BATCH_CELLS = 3000
NEAR_HORIZONS = 3


def _coarser(record: Record, factor: int) -> Record:
    """Means over `factor` steps."""
    steps = len(record.speeds) // factor
    speeds, seen = split_gaps(record.speeds[: steps * factor].reshape(steps, factor, -1))
    with np.errstate(invalid="ignore"):
        means = speeds.sum(axis=1) / seen.sum(axis=1)
    return replace(
        record, speeds=means, local_s=record.local_s[: steps * factor : factor], step_s=record.step_s * factor
    )


def _finer(record: Record, step_s: int, random: np.random.Generator) -> Record:
    """Made-up readings between the real ones: a straight line, and noise of a size that differs by site."""
    chosen = record.speeds[:, random.permutation(record.sites)[:FINE_SITES]]
    rows, remainder = np.divmod(np.arange((len(chosen) - 1) * record.step_s // step_s) * step_s, record.step_s)
    share = (remainder / record.step_s).astype(np.float32)[:, None]
    speeds = chosen[rows] * (1 - share) + chosen[rows + 1] * share
    noise = random.standard_normal(speeds.shape, np.float32) * random.uniform(0, 0.08, speeds.shape[1]).astype(
        np.float32
    )
    return replace(record, speeds=speeds * np.exp(noise), local_s=record.local_s[rows] + remainder, step_s=step_s)


@dataclass(frozen=True)
class City:
    """The training span of a public set with a step of five minutes."""

    record: Record
    share: float

    @cached_property
    def by_step(self) -> dict[int, Record]:
        """The record at each step of STEP_SHARES."""
        random = np.random.default_rng(0)
        own = self.record.step_s // 60
        return {
            minutes: _finer(self.record, minutes * 60, random)
            if minutes < own
            else _coarser(self.record, minutes // own)
            for minutes in STEP_SHARES
        }

    @cached_property
    def days(self) -> np.ndarray:
        """The dates that have readings, counted from 1970."""
        return np.unique(self.record.local_s[~np.isnan(self.record.speeds).all(axis=1)] // DAY_S)


def draw_horizons(record: Record, steps: int, random: np.random.Generator) -> np.ndarray:
    """[4, steps] in rows: three within the hour, or within three steps on a coarse grid, and one of up to a day."""
    hour = max(int(record.rows_in(3600)), 3)
    far = np.geomspace(hour, max(record.day_rows, hour), 100).round().astype(np.int64)
    return np.vstack([random.integers(1, hour + 1, (NEAR_HORIZONS, steps)), random.choice(far, steps)])


def _history_s(random: np.random.Generator) -> float:
    """How much of the record lies before the day: none, minutes to days, or all of the look-back."""
    some = np.exp(random.uniform(np.log(0.5), np.log(usual_day.DAYS)))
    return DAY_S * random.choice([0, random.uniform(0, 0.5), some, usual_day.DAYS + 2], p=[0.15, 0.03, 0.32, 0.5])


def _draw(shares: dict[int, float], random: np.random.Generator) -> int:
    return int(random.choice(list(shares), p=list(shares.values())))


def _another_road(speeds: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """[T, S] with milder or deeper jams, another speed limit, noisier sensors or whole numbers."""
    sites: int = speeds.shape[1]
    if random.random() < 0.3:
        free = np.nan_to_num(np.fmax.reduce(speeds[:: len(speeds) // 50 + 1]), nan=1).clip(1)
        speeds = free * (speeds / free) ** random.uniform(0.25, 1.4, sites).astype(np.float32)
    speeds *= random.uniform(0.92, 1.08) if random.random() < 0.75 else random.uniform(0.4, 1.25)
    if random.random() < 0.12:
        spread = random.uniform(0, 0.08, sites).astype(np.float32)
        speeds *= np.exp(random.standard_normal(speeds.shape, np.float32) * spread)
    return speeds.round() if random.random() < 0.1 else speeds


def _episode(city: City, random: np.random.Generator) -> Episode:
    record = city.by_step[_draw(STEP_SHARES, random)]
    sites = random.permutation(record.sites)[: _draw(SITE_SHARES, random)]
    speeds = _another_road(record.speeds.take(sites, axis=1), random)
    # Rush hours differ between cities, and some files are in UTC.
    shift_s = 300 * round(random.normal(0, 12 if random.random() < 0.85 else 80))
    record = replace(record, speeds=speeds, local_s=record.local_s + shift_s)
    history = int(record.rows_in(_history_s(random)))
    disturbances = Disturbances(
        closures=0.03,
        outages=random.choice([0.05, 1], p=[0.8, 0.2]),
        thinning=random.choice([0, random.uniform(0, 0.7)], p=[0.9, 0.1]),
    )
    steps = EPISODE_BATCHES * BATCH_CELLS // record.sites
    count = min(max(EPISODE_DAYS, -(-steps // record.day_rows)), len(city.days))
    dates = random.choice(city.days, count, replace=False)
    midnights = np.searchsorted(record.local_s, dates * DAY_S).tolist()
    days = {row: disturbances.over(replace(record, first=max(row - history, 0)), row, random) for row in midnights}
    surveyed = survey(sample_days(days[midnights[0]], midnights[0]))

    def drawn() -> Iterator[dict[str, np.ndarray]]:
        for midnight, day in days.items():
            now = midnight + np.sort(random.permutation(record.day_rows)[: steps // count])
            ahead = draw_horizons(day, len(now), random)
            seconds = random.choice([900, 1800, 3600, 3600, 3600, 7200, 4 * 3600, DAY_S], len(now))
            visible = None if history else np.maximum(day.rows_in(seconds), 1)
            yield examples(Stretch(day, now, ahead), surveyed, visible)

    return Episode.of(drawn(), surveyed)


def city_batches(cities: Sequence[City], random: np.random.Generator) -> list[Turn]:
    """One epoch, of EPISODES × EPISODE_BATCHES batches."""
    shares = np.array([city.share for city in cities])
    chosen = random.choice(len(cities), EPISODES, p=shares / shares.sum())
    return shuffled([_episode(cities[number], random) for number in chosen], EPISODE_BATCHES, random)
