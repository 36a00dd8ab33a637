"""The known data sets: where their files are, how to read them and whom to credit. One entry each."""

from pathlib import Path

from roadstate.data import eismoinfo_checksums
from roadstate.data.source_entry import File, Source
from roadstate.data.types import About
from roadstate.errors import unknown

SPEEDS = "https://zenodo.org/records/5724362/files"
SENSORS = "https://raw.githubusercontent.com/liyaguang/DCRNN/602afd9d767d3aa1c9b3eac51710d6aeee12c227/data/sensor_graph"
PEMS_SF = "https://zenodo.org/api/records/11206252"
EISMOINFO = "https://raw.githubusercontent.com/VePink/eismoinfo-weather/aae4839172b337999197d1e8d081d87968f28019/LOGS"


def _archive(name: str) -> tuple[File, ...]:
    return File(f"{name}_TRAIN.tsv", bundled=True), File(f"{name}_TEST.tsv", bundled=True)


def _served(base: str, name: str, md5: str) -> File:
    return File(name, md5, f"{base}/{name}")


def _listed(base: str, listing: str) -> tuple[File, ...]:
    """The files that a listing in the format of `md5sum` names."""
    rows = (line.split() for line in listing.splitlines())
    return tuple(_served(base, name, md5) for md5, name in rows)


_UCR = "UCR Time Series Archive (Dau et al. 2019)"
_BAY_SITES = _served(SENSORS, "graph_sensor_locations_bay.csv", "b4132fda15443d68dd05b376bb6735c5")
_SPEED_TOPIC = "Traffic speed on a freeway."

_ENTRIES = (
    Source(
        task="series",
        about=About(
            name="chinatown",
            topic="Pedestrian counts on a city street.",
            background="An automatic counter records the people who pass it in each hour of one day.",
        ),
        steps_per_day=24,
        credit=f"{_UCR}; counts by the City of Melbourne.",
        files=_archive("Chinatown"),
    ),
    Source(
        task="series",
        about=About(
            name="melbourne",
            topic="Pedestrian counts in a city centre.",
            background="Automatic counters record the people who pass them in each hour of one day.",
        ),
        steps_per_day=24,
        credit=f"{_UCR}; counts by the City of Melbourne.",
        files=_archive("MelbournePedestrian"),
    ),
    Source(
        task="series",
        about=About(
            name="dodgerloop-day",
            topic="Vehicle counts on a freeway ramp.",
            background="A loop detector near a stadium counts the cars in each five minutes of one day.",
        ),
        steps_per_day=288,
        credit=f"{_UCR}; Ihler, Hutchins and Smyth 2006.",
        files=_archive("DodgerLoopDay"),
    ),
    Source(
        task="series",
        about=About(
            name="pems-sf",
            topic="Lane occupancy on a freeway network.",
            background="Loop detectors report how long they were covered, every ten minutes of one day.",
        ),
        steps_per_day=144,
        credit="Cuturi 2011, from Caltrans PeMS; UEA archive, Zenodo record 11206252.",
        files=(File("PEMS-SF_TRAIN.ts", record=PEMS_SF), File("PEMS-SF_TEST.ts", record=PEMS_SF)),
    ),
    Source(
        task="congestion",
        about=About(
            name="metr-la",
            topic=_SPEED_TOPIC,
            background="Loop detectors in Los Angeles County report the mean speed every five minutes.",
        ),
        steps_per_day=288,
        credit="Li et al. 2018; Zenodo record 5724362, reported as CC BY 4.0.",
        files=(_served(SPEEDS, "METR-LA.csv", "7c463fcbd28ecc6c9cd93e1ca120aaaa"),),
        sites=_served(SENSORS, "graph_sensor_locations.csv", "ecf7246e5aaddd5d971ef5886b9a8ae4"),
    ),
    Source(
        task="congestion",
        about=About(
            name="pems-bay",
            topic=_SPEED_TOPIC,
            background="Loop detectors around San Francisco Bay report the mean speed every five minutes.",
        ),
        steps_per_day=288,
        credit="Li et al. 2018, from Caltrans PeMS; Zenodo record 5724362, reported as CC BY 4.0.",
        files=(_served(SPEEDS, "PEMS-BAY.csv", "c8dea58987a5882e946217c22fdb8256"),),
        sites=_BAY_SITES,
    ),
    Source(
        task="congestion",
        about=About(
            name="pems-bay-16",
            topic=_SPEED_TOPIC,
            background="Sixteen loop detectors near San Francisco report the mean speed every five minutes.",
        ),
        steps_per_day=288,
        credit="16 of the 325 sensors of PEMS-BAY (Li et al. 2018), by Qu et al. 2021; research use only.",
        files=(File("PEMS-BAY-16.csv", "b9e2986910d2a9afbdffecf8eb3074be"),),
        sites=_BAY_SITES,
    ),
    Source(
        task="surface",
        about=About(
            name="eismoinfo",
            topic="Winter weather at the roadside.",
            background="Stations across Lithuania report on the air and the road through a winter.",
        ),
        steps_per_day=72,
        credit="Lithuanian road administration; collected by Vėjas Pinkevičius (repository under MIT).",
        files=_listed(EISMOINFO, eismoinfo_checksums.LISTING),
        options={"validation_from": "2022-01-01", "test_from": "2022-01-15"},
    ),
    Source(
        task="congestion",
        about=About(
            name="simulated-freeway",
            simulated=True,
            topic=_SPEED_TOPIC,
            background="Simulated detectors along one freeway report the mean speed every five minutes.",
        ),
        steps_per_day=288,
        credit="Simulated by roadstate.",
        simulator="freeway",
    ),
    Source(
        task="surface",
        about=About(
            name="simulated-winter",
            simulated=True,
            topic="Winter weather at the roadside.",
            background="Simulated stations with cameras report on the air and the road through a winter.",
        ),
        steps_per_day=72,
        credit="Simulated by roadstate.",
        simulator="winter",
    ),
)
SOURCES: dict[str, Source] = {source.about.name: source for source in _ENTRIES}


def fetch(name: str, folder: Path) -> None:
    """Put a known data set's files in `folder`. Files that are already right stay as they are."""
    from roadstate.data.download import fetch_source

    if name not in SOURCES:
        raise unknown("data set", name, SOURCES)
    fetch_source(SOURCES[name], Path(folder))
