"""The tables of the Vantaa frame set (Sambbor/Vantaakeli-kuvat; Fintraffic, CC BY 4.0) as plain road weather."""

import polars as pl

from roadstate.data.digitraffic import columns as digitraffic
from roadstate.data.readers.columns import Sheet, sheet_of
from roadstate.data.readers.context import Context
from roadstate.data.readers.formats import Format
from roadstate.data.readers.table import Table
from roadstate.data.types import UNUSED

FORMAT = Format(name="Vantaa frame set")
MARKS = {"file", "preset", "img_t", "keli", "label_ok", "dist_m"}
NEAREST_M = 1000
WEATHER = {
    "tr": "road_temp_c",
    "ta": "air_temp_c",
    "td": "dew_point_c",
    "rain": "precipitation",
    "rain_i": "precipitation_mm_h",
    "rain_form": "precipitation_type",
    "vis": "visibility_km",
    "ws": "wind_speed_ms",
    "sun": "sun_height",
}
"""Only these are read, so that a column which the set gains later cannot give the label away."""
GIVE_AWAY = ("keli_fi", "keli2", "warn", "reason", "water", "snow", "ice", "fric", "salt", "tf")
"""From the sensor that makes the label, or worked out from it."""


def vantaa_sheet(table: Table, context: Context) -> Sheet | None:
    """Each camera view is a site. None if the table is not of this set."""
    if not MARKS.issubset(table.header):
        return None
    fields = {name: plain for name, plain in WEATHER.items() if name in table.header}

    def text(name: str) -> pl.Expr:
        return pl.nth(table.header.index(name)).cast(pl.String).str.strip_chars()

    def number(name: str) -> pl.Expr:
        return text(name).str.replace(",", ".").cast(pl.Float64, strict=False)

    def coded(name: str, words: dict[int, str]) -> pl.Expr:
        return number(name).cast(pl.Int64, strict=False).replace_strict(words, default=None)

    holds = (number("label_ok") == 1) & (number("dist_m") <= NEAREST_M)
    columns = {
        "site": text("preset"),
        "time": text("img_t"),
        # The tables lie in data/, and their paths start at the top of the clone.
        "frame": "../" + text("file"),
        "surface": pl.when(holds).then(coded("keli", digitraffic.STATE_CODES)),
    }
    for name, plain in fields.items():
        columns[plain] = coded(name, digitraffic.WORDS[plain]) if plain in digitraffic.WORDS else text(name)
    numbered = [column.alias(str(place)) for place, column in enumerate(columns.values())]
    for name in table.header:
        if name not in MARKS | fields.keys():
            context.columns[name] = UNUSED + ("it gives the label away" if name in GIVE_AWAY else "it is no weather")
    context.note(f"A label holds where label_ok is 1 and the station is within {NEAREST_M:,} m of the camera.")
    context.note("The set keeps few dry and wet hours, so its class shares are not the road's.")
    return sheet_of(table.reshaped(list(columns), lambda batch: batch.select(numbered)), FORMAT, context)
