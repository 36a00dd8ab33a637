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
    interval_s: int | None = None
    """Set where a time marks the start of an interval of this length."""
    utc: bool = False
    clock_changes: bool = True
    latest_row_wins: bool = False
    surface_codes: str | None = None
    spares: tuple[str, ...] = ()
    """What the states of further sensors are called, as stems without their numbers."""
    other_states_missing: bool = False
    codes: dict[str, dict[int, str]] = field(default_factory=dict)
    """The meaning of the numbers in a discrete field."""
    missing_number: float | None = None

    def plain_name(self, name: str) -> str:
        return self.rename.get(key(name), name)


PLAIN = Format(name="plain table")

_PEMS_COLUMNS = (
    "timestamp station district freeway direction lane_type length_miles samples observed flow occupancy speed"
)
PEMS_STATION = Format(name="PeMS station 5-minute", unit="mph", day_order="mdy", drop_silent_sites=True, interval_s=300)

_PRECIPITATION = (
    "none, drizzle, unspecified, fog, mist, light rain, moderate rain, heavy rain, hail, rain, light snow, "
    "sleet, moderate snow, heavy snow"
)

_CITYPULSE = {
    "report_id": "site",
    "point_1_street": "road",
    "point_1_lat": "latitude",
    "point_1_lng": "longitude",
    "point_2_lat": "end_latitude",
    "point_2_lng": "end_longitude",
}

FORMATS = (
    *(
        Format(
            name="PeMS web export",
            marks=(step, "lane_points", "observed"),
            rename={step: "time"},
            interval_s=seconds,
            day_order="mdy",
        )
        for step, seconds in (("5_minutes", 300), ("hour", 3600))
    ),
    # Both leave a gap out of the file, so that a zero is a reading.
    Format(name="NPMRDS", marks=("tmc_code", "measurement_tstamp"), unit="mph", zero_is_standstill=True),
    Format(name="INRIX XD", marks=("xd_id", "measurement_tstamp"), unit="mph", zero_is_standstill=True),
    Format(
        name="WebTRIS",
        marks=("local_date", "speed_value"),
        rename={"network_link_id": "link version"},
        unit="kmh",
        day_order="dmy",
    ),
    Format(
        name="UTD19",
        marks=("day", "interval", "detid"),
        rename={"interval": "second of day", "flow": "flow (veh/h)"},
        unit="kmh",
    ),
    Format(name="CityPulse", marks=("report_id", "extid"), rename=_CITYPULSE, unit="kmh"),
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
        spares=("surfacestate",),
        unit="mph",
        utc=True,
        missing_number=-99,
    ),
    Format(
        name="eismoinfo",
        marks=("station_uid", "timestamp", "road_grip_koef"),
        surface_codes="eismoinfo",
        other_states_missing=True,
        codes={"prcp_type": dict(enumerate(_PRECIPITATION.split(", ")))},
        # Its protocol grids the times as they are written, and keeps the latest row at each step.
        clock_changes=False,
        latest_row_wins=True,
    ),
)


def _is_pems_station(table: Table) -> bool:
    row = table.head[0]
    return len(row) >= 12 and is_date(row[0]) and row[4].upper() in ("N", "S", "E", "W")


def recognise(table: Table) -> tuple[Table, Format]:
    """The table under the plain names, and its format."""
    if not any(table.header) and _is_pems_station(table):
        names = _PEMS_COLUMNS.split()
        return replace(table, header=names + [""] * (len(table.header) - len(names))), PEMS_STATION
    keys = [key(name) for name in table.header]
    found = next((entry for entry in FORMATS if set(entry.marks) <= set(keys)), PLAIN)
    return replace(table, header=[found.plain_name(name) for name in table.header]), found
