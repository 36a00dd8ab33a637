"""Closures and outages, laid over a day of a record for training. Public records hold too few of either."""

from dataclasses import dataclass, fields

import numpy as np

from roadstate.features.speednet.record import DAY_S, Record

CLOSURE_MEDIAN_S = 2.5 * 3600
OUTAGE_MEDIAN_S = 1800


@dataclass(frozen=True, kw_only=True)
class Disturbed(Record):
    """From row `start` on, a reading is multiplied by `kept` and has `added` added. Both are [rows, S]."""

    start: int
    kept: np.ndarray
    added: np.ndarray

    def readings(self, rows: np.ndarray) -> np.ndarray:
        speeds = super().readings(rows)
        inside = (rows >= self.start) & (rows < self.start + len(self.kept))
        places = rows[inside] - self.start
        speeds[inside] = speeds[inside] * self.kept[places] + self.added[places]
        return speeds


@dataclass(frozen=True)
class Disturbances:
    """How many of each happen at a site in a day."""

    closures: float
    outages: float
    thinning: float = 0
    """The share of readings that are dropped one by one."""
    hidden_sites: float = 0
    """The share of sites that have no reading all day."""

    def over(self, record: Record, midnight: int, random: np.random.Generator) -> Disturbed:
        """The record, disturbed from the evening before the day at `midnight` to the morning after."""
        start = midnight - int(record.rows_in(DAY_S / 4))
        rows = max(int(record.rows_in(1.5 * DAY_S)), 1)
        kept = np.ones((rows, record.sites), np.float32)
        added = np.zeros_like(kept)

        def spells(rate: float, median_s: float) -> list[tuple[slice, int]]:
            count = random.poisson(1.5 * rate * record.sites)
            lengths = 1 + record.rows_in(median_s * random.lognormal(0, 0.7, count))
            begins = random.integers(rows, size=count)
            sites = random.integers(record.sites, size=count)
            return [
                (slice(begin, begin + length), site) for begin, length, site in zip(begins, lengths, sites, strict=True)
            ]

        for span, site in spells(self.closures, CLOSURE_MEDIAN_S):
            before = record.readings(start + span.start - np.arange(3))[:, site]
            crawl = np.fmax.reduce(before) * random.uniform(0.02, 0.3)
            kept[span, site] = 0
            added[span, site] = crawl * random.lognormal(0, random.choice([0, 0.05, 0.2]), len(kept[span]))
        for span, site in spells(self.outages, OUTAGE_MEDIAN_S):
            kept[span, site] = np.nan
        kept[:, random.random(record.sites) < self.hidden_sites] = np.nan
        if self.thinning:
            kept[random.random(kept.shape) < self.thinning] = np.nan
        same = {field.name: getattr(record, field.name) for field in fields(Record)}
        return Disturbed(**same, start=start, kept=kept, added=added)
