"""The names that columns go by. A whole name gives a role, and the words in a name give its kind."""

import re
from functools import lru_cache

from roadstate.data.ranges import range_of
from roadstate.data.readers.headers import field_name, key, says, speed_unit, without_speed_unit, words

_PLACES = "site station sensor detector segment link camera location"
_ROLES = {
    "time": "time timestamp datetime date_time obtime measurement_tstamp tstamp ts date_and_time valid "
    "observation_time measured_time measurement_time observed_at recorded_at epoch unix_time",
    "date": "date day",
    "site": " ".join(f"{place}{end}" for end in ("_id", "", "_uid", "_code", "_no") for place in _PLACES.split())
    + " tmc_code tmc xd_id xd vds id",
    "speed": "speed avg_speed average_speed mean_speed speed_avg speed_mean traffic_speed velocity spd",
    "surface": "surface road_surface surface_state surface_status surface_condition road_condition "
    "road_state road_surface_condition road_surface_state pavement_condition ess_surface_status "
    "ntcip_surface_status ntcip_status ntcip_code ntcip surface_code fahrbahnzustand strassenzustand keli",
    "frame": "frame image frame_path image_path image_file picture photo",
    "label": "label class target class_label",
    "text": "text description",
    "case": "case case_id id series_id sample_id",
    "name": "name site_name station_name sensor_name",
    "latitude": "latitude lat lat_wgs84 start_latitude start_lat",
    "longitude": "longitude lon long lng long_wgs84 lon_wgs84 start_longitude start_lon start_long start_lng",
    "unit": "unit units speed_unit",
}
ROLES = {role: tuple(names.replace("_", "").split()) for role, names in _ROLES.items()}
"""The names that each role goes by, the likeliest first, in the form that `stem` gives."""
KNOWN = frozenset(name for names in ROLES.values() for name in names)

METRIC_SPEED = (
    r"\w*geschwindigkeit|vitesse|velocidade?|velocit[aà]|\w*snelheid|\w*hastighe[dt]|\w*nopeus|скорость|швидкість"
    r"|pr[eę]dko[sś][cć]|rychlost|sebess[eé]g|vitez[aă]|brzina|greitis|h[iı]z|kecepatan|(平均)?(速度|车速|車速)|(평균)?속도"
)
SPEED = rf"(avg|mean)?speed\d*|spd|velocity|{METRIC_SPEED}"
FLOW = r"(flow|vol|volume)\d*|count|vehicles|veh|vph|aantal|anzahl|d[eé]bit|intensi(teit|dad)|verkehrsst[aä]rke"
OCCUPANCY = r"(occ|occupancy)\d*|belegung|taux|ocupaci[oó]n|bezetting"
HOURLY = r"vph|rate|hourly|(veh|vehicles|kfz|per|mm|in)_(h|hr|hour)|intensi\w+"
LANE = r"(lane|ln|fahrstreifen|spur|rijstrook|voie|carril|kaista)"
_FREE = r"free_?flow|ff|ref|reference|static|ideal"
_TRAVEL = (
    r"(travel|journey)_?(time|s|secs?|seconds|mins?|minutes)|^tt(_[a-z]+)?$|duration|measured_time|reistijd|reisezeit"
)
_PLACE = _PLACES.replace(" ", "|") + "|det|section|route|entity|controller|device|loop|rwis|ess|edge|point|counter"
_ID = r"id|uid|guid|uuid|code|no|nr|number|name"
_STATISTIC = r"hist\w*|typical|usual|posted|max|min|std\w*|sd|var\w*|p?85(th)?|ratio|relative|index|diff\w*"
_KINDS = {
    "observed": r"^((pct|percent)_)?observed(_pct|_percent)?$|^pct_score_?30$"
    r"|^(is_)?(valid|real_?time)$|^is_(live|measured)$|^(n_|num_)?(samples?|probes?)(_size|_count)?$"
    r"|^(n|num)_obs(ervations)?$",
    "cvalue": r"^c_?value$",
    "imputed": r"^(is_)?(imputed|estimated|interpolated|filled|backfilled|substituted|error|invalid)(_flag)?$",
    "free_flow_time": rf"({_FREE})_({_TRAVEL}|time|s$|secs?$|seconds$|mins?$|minutes$)|({_TRAVEL})_({_FREE})",
    "free_flow": rf"free_?flow(_?speed)?|ffs|({_FREE})_?speed",
    "other_time": rf"({_STATISTIC})_(\w+_)?({_TRAVEL})|({_TRAVEL})_(\w+_)?({_STATISTIC})_\w+",
    "travel_time": _TRAVEL,
    "lane": rf"^((specific|traffic|travel)_)?{LANE}(_?({_ID}|num|index))?$",
    "direction": r"^((travel|traffic)_)?(direction|dir|bound|carriageway|(fahrt)?richtung|richting|sens|sentido)"
    r"(_of_travel|_id|_code)?$",
    "road": r"^(road|freeway|fwy|highway|street|corridor)(_name|_number|_id)?$",
    "end_latitude": r"^(end|to)_lat(itude)?$",
    "end_longitude": r"^(end|to)_(lon|long|lng|longitude)$",
    "position_km": r"^((abs_)?(post_?mile|mile_?post|mile_marker|pm)|km_?post|(position|chainage|m)_(km|m|miles?))$",
    "length_km": r"^((segment|link|section)_)?(length|distance|miles)(_in)?(_[a-z]+){0,2}$",
    "quality": r"quality|confidence|score\d*|accuracy|lane_points|lanes|lane_type|data_density|version|flag",
    "place": rf"({_PLACE})(_?int)?_?({_ID}|ref(erence)?)$|^(section|route|device|meetlocatie|meetpunt)$"
    r"|(mess|z[aä]hl)(stelle|punkt)",
    "id": r"(id|uid|guid|uuid|seq|sequence)$",
    "other_speed": rf"limit|v_?(85|95|max|min)|(?=.*(speed|spd))\w*?(?<![a-z])(?<!\d_)({_STATISTIC})",
    "speed": SPEED,
    "occupancy": OCCUPANCY,
    "flow": f"{FLOW}|cars|trucks|buses|bikes|bicycles|pedestrians",
    "measure": r"headway|gap|density|delay|incidents?|accidents?|closure|holiday|vmt|vht|jam_factor|^los$|index$|tti",
    "calendar": r"^(total|sum|average|mean|year|month|day|weekday|day_of_week|hour|minute)$",
}
_WEATHER = (
    r"wind(speed|dir\w*|geschwindigkeit|richtung|snelheid)?|gust|rain(fall)?|precip\w*|prcp|snow(fall|_depth)"
    r"|weather|pressure|\w*temperatur|niederschlag"
)
_FILLER = (
    r"current|value|avg|average|mean|harmonic|measured|observed|actual|traffic|vehicles?|veh|total|all|carriageway"
    r"|kfz|mittlere|moyenne|media|gemiddelde|gem|of|num|number|^n(?=_veh)|per|rate|hourly|(?<=veh_)h|(?<=kfz_)h|hr|hour"
    r"|\d+_?min(utes)?|pct|percent|mph|kmh|kph|km_h"
)


def kind_of(name: str) -> str:
    """What a column holds, as far as its name tells: a key of _KINDS, `weather`, or empty."""
    return _kind(re.sub(r"\d{3,}", "000", name))  # Thousands of sites may differ in nothing else.


@lru_cache(maxsize=2**16)
def _kind(name: str) -> str:
    if name.isdigit() or re.search(r"(?i)\w (rd|st|ave|blvd|hwy|dr|pkwy|road|street|avenue)\.?$", name):
        return ""
    bare = without_speed_unit(name)
    if speed_unit(name) and re.fullmatch(r"([<>]|\d+ ?- ?) ?\d+\+? ?[a-z/]+", name):  # a count, as in 11-20 mph
        return "flow"
    if bare == name and speed_unit(name):  # nothing but the unit
        return "speed"
    if not says(bare, SPEED) or says(bare, r"wind|gust|wind\w*(geschwindigkeit|snelheid)"):
        field, degrees = field_name(name)
        is_temperature = degrees is not None and re.search("(?i)te?mp|dew|[°℃℉]", name)
        if is_temperature or range_of(field) or says(name, _WEATHER):
            return "weather"
    by_unit = "measure" if re.search(r"(?i)[(\[](min|minutes|sec|seconds|%)[)\]]", name) else ""
    return next((kind for kind, pattern in _KINDS.items() if says(bare, pattern)), by_unit)


def qualifier(name: str) -> str:
    """What a name says besides its quantity: `lane_1` of `Lane 1 Speed (mph)`, and nothing of `Total Flow`."""
    bare = re.sub(r"(speed|flow|vol(?:ume)?|occ(?:upancy)?)(\d+)", r"\1_\2", words(without_speed_unit(name)))
    return key(re.sub(rf"(?<![^_])({SPEED}|{FLOW}|{OCCUPANCY}|{_FILLER})(?![^_])", "", bare))


def names_a_surface(name: str) -> bool:
    """Whether a name speaks of a road's surface as it is now, and of no weather."""
    if kind_of(name) == "weather" or re.search(r"forecast|predict|prev|next|last|lag", key(name)):
        return False
    return re.search(r"surf|pave|deck|road.*(stat|cond)", key(name)) is not None
