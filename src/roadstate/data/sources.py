"""The known data sets: where their files are, how to read them and whom to credit. One entry each."""

from pathlib import Path

from roadstate.data.source_entry import File, Source
from roadstate.data.types import About
from roadstate.errors import unknown

SPEEDS = "https://zenodo.org/records/5724362/files"
GITHUB = "https://raw.githubusercontent.com"
SENSORS = f"{GITHUB}/liyaguang/DCRNN/602afd9d767d3aa1c9b3eac51710d6aeee12c227/data/sensor_graph"
PEMS_SF = "https://zenodo.org/api/records/11206252"
STREET_PHOTOS = (
    "https://raw.githubusercontent.com/cws8262/Road_Surface_Detection_CycleGAN/"
    "5a1947cb29f60e63287e77379b07adae9b4085ca/CycleGAN_Aug/Image"
)
EISMOINFO = f"{GITHUB}/VePink/eismoinfo-weather/aae4839172b337999197d1e8d081d87968f28019/LOGS"
CITYBENCH = f"{GITHUB}/CityBench/Benchmark/8884af6d907d7171910ae322ee66e32b89ebc491"
PEMS_URBAN = f"{GITHUB}/suprobe/AT-Conv-LSTM/f06acbf9645ee08be673b5f49152dc3f049ab84e/data-urban"
PEMSD7M = f"{GITHUB}/GaomingOrion/TrafficPrediction/27d5ca1a187fd120f3223bc9d08add582ca5df10/data"
CHECKSUMS = Path(__file__).parent / "checksums"


def _archive(name: str) -> tuple[File, ...]:
    return File(f"{name}_TRAIN.tsv", bundled=True), File(f"{name}_TEST.tsv", bundled=True)


def _served(base: str, name: str, md5: str) -> File:
    return File(name, md5, f"{base}/{name}")


def _listed(base: str, data_set: str) -> tuple[File, ...]:
    """The files that the set's listing in `checksums/` names, in its order. It has the format of `md5sum`."""
    listing = (CHECKSUMS / f"{data_set}.md5").read_text(encoding="utf-8")
    rows = (line.split() for line in listing.splitlines())
    return tuple(_served(base, name, md5) for md5, name in rows)


_UCR = "UCR Time Series Archive (Dau et al. 2019)"
_BAY_SITES = _served(SENSORS, "graph_sensor_locations_bay.csv", "b4132fda15443d68dd05b376bb6735c5")
_AS_IN_THE_PAPER = {"free_flow": "65"}
"""The MTP paper's classes, so that scores can be compared with it."""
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
        options=_AS_IN_THE_PAPER,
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
        options=_AS_IN_THE_PAPER,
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
        options=_AS_IN_THE_PAPER,
    ),
    Source(
        task="congestion",
        about=About(
            name="aarhus",
            topic="Traffic speed on city streets and ring roads.",
            background="Pairs of sensors in Aarhus report the mean speed between them every five minutes.",
        ),
        steps_per_day=288,
        credit="CityPulse and the City of Aarhus, through CityBench; reported as CC BY 4.0.",
        files=_listed(f"{CITYBENCH}/streams", "aarhus"),
        sites=_served(f"{CITYBENCH}/dataset/MetaData", "trafficMetaData.csv", "638f5e37e55e5683dedd72e872eb6eba"),
        options={"unit": "kmh"},
    ),
    Source(
        task="congestion",
        about=About(
            name="pems-urban",
            topic=_SPEED_TOPIC,
            background="Seven loop detector stations in California report the mean speed every five minutes.",
        ),
        steps_per_day=288,
        credit="Caltrans PeMS, from Zheng et al. 2020; no licence stated.",
        files=_listed(PEMS_URBAN, "pems-urban"),
        options={"stamps": "end"},  # The times stay as published.
    ),
    Source(
        task="congestion",
        about=About(
            name="pemsd7m",
            topic=_SPEED_TOPIC,
            background="Loop detectors around Los Angeles report the mean speed every five minutes, on weekdays.",
        ),
        steps_per_day=288,
        credit="Caltrans PeMS; it matches PeMSD7(M) of Yu et al. 2018; no licence stated.",
        files=_listed(PEMSD7M, "pemsd7m"),
        extras=(_served(PEMSD7M, "distance.csv", "fd1ead9649a8336a1cca090bf76d271d"),),
        options={"unit": "mph", "start": "2012-05-01", "step_min": 5, "weekdays_only": True},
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
        files=_listed(EISMOINFO, "eismoinfo"),
        options={"validation_from": "2022-01-01", "test_from": "2022-01-15"},
    ),
    Source(
        task="stills",
        about=About(name="street-photos", topic="Photos of dry, wet and snowy streets, taken from the road."),
        steps_per_day=1,
        credit="cws8262/Road_Surface_Detection_CycleGAN, labelled by its author; no licence stated.",
        extras=_listed(STREET_PHOTOS, "street-photos"),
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
