"""Whether the forecasts are still of use, by the real clock."""

from dataclasses import dataclass
from datetime import datetime

from roadstate.reporting.words import duration

RECORD_S = 7 * 86_400
"""Readings that are older than this when they come are a record, and are forecast as of their own time."""


@dataclass(frozen=True, kw_only=True)
class Freshness:
    """The feed at one instant."""

    age_s: float
    """From the time of the forecasts to now. Times with no zone are taken to be by this machine's clock."""
    silent_s: float
    """Since a reading for that time last came."""
    limit_s: float
    is_zoned: bool
    is_replay: bool

    @classmethod
    def at(
        cls, now: float, *, time: int, arrived: float, limit_s: float, is_zoned: bool, is_replay: bool
    ) -> "Freshness":
        """For forecasts as of the store's `time`."""
        ahead = None if is_zoned else datetime.fromtimestamp(now).astimezone().utcoffset()
        age_s = now + (ahead.total_seconds() if ahead else 0) - time
        silent_s = max(now - arrived, 0)
        return cls(age_s=age_s, silent_s=silent_s, limit_s=limit_s, is_zoned=is_zoned, is_replay=is_replay)

    @property
    def is_record(self) -> bool:
        """Whether the readings' own times say nothing of the feed's health."""
        return self.is_replay or self.age_s - self.silent_s > RECORD_S

    @property
    def is_stale(self) -> bool:
        """Whether the feed has fallen silent, or runs too late."""
        return self.silent_s > self.limit_s or (not self.is_record and self.age_s > self.limit_s)

    @property
    def complaint(self) -> str:
        """Why it is stale."""
        if self.silent_s > self.limit_s:
            return f"No new reading has come for {duration(int(self.silent_s))}, so there is no forecast."
        zone = "" if self.is_zoned else "--time-zone if the sites' clock is not this machine's, or "
        return (
            f"The newest readings are {duration(int(self.age_s))} old, so there is no forecast. "
            f"Give {zone}--stale-after if the feed always runs late."
        )
