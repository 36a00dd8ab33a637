"""The vendors' formats. Each is a declaration over the one table reader."""

from dataclasses import dataclass, field, replace

from roadstate.data.readers.headers import key
from roadstate.data.readers.layout import is_date
from roadstate.data.readers.table import Table


@dataclass(frozen=True, kw_only=True)
class Format:
    """How a vendor's table differs from a plain one. Columns are named as `headers.key` spells them."""

    name: str
    marks: tuple[str, ...] = ()
    """The columns that tell this format from all others."""
    rename: dict[str, str] = field(default_factory=dict)
    """The plain table's name for a column."""
    unit: str | None = None
    day_order: str | None = None
    zero_is_standstill: bool = False
    drop_silent_sites: bool = False
    observed: str | None = None
    """The column with the share that was measured. At 0 a speed is imputed, and counts as missing."""
    clock_changes: bool = True
    surface_codes: str | None = None
    spare_surfaces: tuple[str, ...] = ()
    """Further sensors, whose state counts where the first has none."""
    other_states_missing: bool = False
    codes: dict[str, dict[int, str]] = field(default_factory=dict)
    """The meaning of the numbers in a discrete field."""
    missing_number: float | None = None


PLAIN = Format(name="plain table")

_PEMS_COLUMNS = "timestamp station district freeway direction lane_type length samples observed flow occupancy speed"
PEMS_STATION = Format(
    name="PeMS station 5-minute", unit="mph", day_order="mdy", drop_silent_sites=True, observed="observed"
)

_PRECIPITATION = (
    "none, drizzle, unspecified, fog, mist, light rain, moderate rain, heavy rain, hail, rain, light snow, "
    "sleet, moderate snow, heavy snow"
)

FORMATS = (
    *(
        Format(
            name="PeMS web export",
            marks=(step, "lane_points", "observed"),
            rename={step: "time"},
            observed="observed",
            day_order="mdy",
        )
        for step in ("5_minutes", "hour")
    ),
    # Both leave a gap out of the file, so that a zero is a reading.
    Format(name="NPMRDS", marks=("tmc_code", "measurement_tstamp"), unit="mph", zero_is_standstill=True),
    Format(name="INRIX XD", marks=("xd_id", "measurement_tstamp"), unit="mph", zero_is_standstill=True),
    Format(
        name="Iowa Mesonet RWIS",
        marks=("station", "obtime"),
        rename={
            "tmpf": "air_temp_f",
            "dwpf": "dew_point_f",
            "feel": "felt_temp_f",
            "relh": "humidity",
            "sknt": "wind_speed_kn",
            "drct": "wind_dir",
            "gust": "wind_gust_kn",
            "subf": "subsurface_temp_f",
            "pcpn": "precipitation_in",
            "vsby": "visibility",
            "tfs0_text": "surface",
            **{f"tfs{n}": f"surface_{n}_temp_f" for n in range(4)},
            **{f"tfs{n}_text": f"surface_{n}_state" for n in range(1, 4)},
        },
        spare_surfaces=tuple(f"surface_{n}_state" for n in range(1, 4)),
        missing_number=-99,
    ),
    Format(
        name="eismoinfo",
        marks=("station_uid", "timestamp", "road_grip_koef"),
        surface_codes="eismoinfo",
        other_states_missing=True,
        codes={"prcp_type": dict(enumerate(_PRECIPITATION.split(", ")))},
        clock_changes=False,  # Its protocol grids the times as they are written.
    ),
)

_NTCIP_COLUMNS = ("ntcip", "surfacestatus")


def _is_pems_station(table: Table) -> bool:
    row = table.head[0]
    return len(row) >= 12 and is_date(row[0]) and row[4].upper() in ("N", "S", "E", "W")


def recognise(table: Table) -> tuple[Format, Table]:
    """A table's format, and the table under the plain names."""
    if not any(table.header) and _is_pems_station(table):
        names = _PEMS_COLUMNS.split()
        return PEMS_STATION, replace(table, header=names + [""] * (len(table.header) - len(names)))
    keys = [key(name) for name in table.header]
    found = next((entry for entry in FORMATS if set(entry.marks) <= set(keys)), PLAIN)
    if found is PLAIN and any(mark in name.replace("_", "") for name in keys for mark in _NTCIP_COLUMNS):
        found = Format(name="NTCIP 1204 surface status", surface_codes="ntcip")
    return found, replace(table, header=[found.rename.get(k, name) for k, name in zip(keys, table.header, strict=True)])
