"""A table whose columns have their roles."""

import re
from dataclasses import dataclass

import polars as pl

from roadstate.data.readers.context import Context
from roadstate.data.readers.formats import Format
from roadstate.data.readers.headers import key
from roadstate.data.readers.table import Table
from roadstate.data.readers.time_columns import TIME_ROLES
from roadstate.data.types import UNUSED
from roadstate.errors import RoadstateError, some

ONLY_SITE = "site-1"
"""The id of the one site of a table that names none."""
FACTS = ("name", "latitude", "longitude", "free_flow")
ROAD_FACTS = ("end_latitude", "end_longitude", "length_km", "road", "direction", "position_km")
"""Beside speeds and in a table of sites these describe the site. Beside a surface state they are fields."""
_ROW_NUMBERS = re.compile(r"|index|unnamed_\d+|row|no")


@dataclass(frozen=True)
class Sheet:
    """A table with its format, the position of each role's column, and the kind of every column."""

    table: Table
    format: Format
    roles: dict[str, int]
    ignored: frozenset[int]
    kinds: list[str]

    @property
    def part(self) -> int | None:
        """The column that may part one id into several sites."""
        return self.roles.get("site_part", self.roles.get("direction") if self.has_speeds else None)

    @property
    def lists_sites(self) -> bool:
        """Whether it describes sites, and has no readings."""
        if "site" not in self.roles or self.roles.keys() & {"time", "label", "speed", "surface"}:
            return False
        could_be_series = self.kinds.count("") > 6
        return bool(self.roles.keys() & set(FACTS if could_be_series else FACTS + ROAD_FACTS))

    @property
    def has_speeds(self) -> bool:
        """Whether it is a long table of speeds."""
        return "surface" not in self.roles and ("speed" in self.roles or "travel_time" in self.roles)

    @property
    def completes_speeds(self) -> bool:
        """Whether it may add counts or weather to the sites of another table, which has their speeds."""
        kinds = {self.kinds[column] for column in self.others(*self.roles)}
        if "site" not in self.roles or self.roles.keys() & {"surface", "label", "frame"} or "" in kinds:
            return False
        return bool(kinds & {"flow", "occupancy", "weather"})

    def site_cells(self, batch: pl.DataFrame) -> pl.Series:
        """Each row's id."""
        if "site" in self.roles:
            return batch.to_series(self.roles["site"])
        return pl.repeat(ONLY_SITE, batch.height, eager=True)

    def others(self, *roles: str) -> list[int]:
        """The named columns that are neither ignored, nor row numbers, nor part of the time, nor in `roles`."""
        taken = self.ignored | {self.roles.get(role) for role in (*roles, *TIME_ROLES, "site_part")}
        header = self.table.header
        return [n for n, name in enumerate(header) if n not in taken and not _ROW_NUMBERS.fullmatch(key(name))]

    def account(self, used: tuple[str, ...], context: Context) -> None:
        """Say what becomes of each column: the `used` roles play their part. A reader may later say better."""
        roles = {column: "time" for role, column in self.roles.items() if role in TIME_ROLES}
        roles |= {column: role.removesuffix("_km") for role, column in self.roles.items() if role in used}
        for column, name in enumerate(self.table.header):
            shown = name or f"column {column + 1}"
            if column in roles:
                context.columns[shown] = roles[column].replace("site_part", "site").replace("_", " ")
            elif column in self.ignored:
                context.columns[shown] = UNUSED + "by --ignore-columns"
            elif name or self.table.sample(column):
                context.columns.setdefault(shown, UNUSED + ("it numbers the rows" if name else "it has no name"))

    def lacks(self, what: str, flag: str) -> RoadstateError:
        """The error for a column that cannot be found."""
        table = self.table
        if not any(table.header):
            return RoadstateError(
                f"{table.name} has no header. Add a first row that names its columns, "
                "or for a bare matrix of speeds give --start and --step-min."
            )
        return RoadstateError(f"{table.name} has no {what} column among {some(table.header)}. Name it with {flag}.")


def position(header: list[str], name: str) -> int | None:
    """Where the column that a user named is, in any letter case."""
    keys = [key(cell) for cell in header]
    return header.index(name) if name in header else keys.index(key(name)) if key(name) in keys else None
