"""A stand-in for Digitraffic, built from its documented replies and rules. Its values are made up."""

import gzip
import hashlib
import io
import json
import re
import zlib
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import numpy as np
import pandas as pd
from PIL import Image

from roadstate.data.digitraffic.collect import collect
from roadstate.data.digitraffic.options import CollectOptions
from tests.data.local_server import Answer, serve

KM = 1 / 111.195
FINLAND = (19.0, 59.0, 32.0, 71.0)
OPTICAL = 900
"""Any id will do: the collector must find this sensor by its name."""


def iso(time):
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def feature(name, coordinates, kind="Point", /, **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "id": name, "geometry": geometry, "properties": {"id": name, **properties}}


def table(store):
    """A store's rows, by site and time of day."""
    rows = pd.concat(pd.read_csv(path) for path in sorted(store.glob("20*.csv")))
    rows.index = pd.MultiIndex.from_arrays([rows.pop("site"), rows.pop("time").str[11:16]])
    return rows.sort_index(level="site", sort_remaining=False, kind="stable")


def files(store):
    """What a store holds, without the collector's working files."""
    paths = (path for path in store.rglob("*") if path.is_file() and ".collector" not in path.parts)
    return {str(path.relative_to(store)): path.read_bytes() for path in paths}


def placeholder():
    jpeg = io.BytesIO()
    Image.new("RGB", (720, 576), "grey").save(jpeg, "JPEG")
    return jpeg.getvalue()


class Clock:
    """Stands in for the module `time`, so that waiting takes none."""

    seconds = 0.0

    def monotonic(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds


class Service:
    """Camera n stands 0.1 degrees north of camera n - 1, with weather station 1000 + n beside it.

    Stations measure at :04, :09 and so on, and cameras at :07, :17 and so on. To provoke a fault, replace
    `sensors` or `picture`, or add (a part of a path, a list of answers) to `faults`.
    """

    def __init__(self, cameras=2):
        self.now = datetime(2026, 12, 1, 1, 5, tzinfo=UTC)
        self.cameras = [f"C0{1500 + number}" for number in range(cameras)]
        self.station_km = [0.3] * cameras
        self.faults = {}
        self.log = []
        self.bucket = {}

    def sensors(self, station, time):
        """Sensor id to value, or to (value, reliability). The air's temperature spells the time."""
        return {1: time.hour + time.minute / 100, 3: -2.5, 22: 4.0, 27: 6.0, 29: 0.0, 176: 0.31, 178: 1.2, OPTICAL: 7.0}

    def picture(self, view, time):
        noise = np.random.default_rng(zlib.crc32(f"{view} {time}".encode())).integers(0, 255, (18, 32, 3))
        jpeg = io.BytesIO()
        Image.fromarray(noise.astype(np.uint8)).save(jpeg, "JPEG")
        return jpeg.getvalue()

    def options(self, **changes):
        fast = {"requests_per_minute": 1e6, "backoff_s": 0, "hours": 2}
        return CollectOptions.parse({"api_url": self.url, "image_url": self.url, **fast, **changes})

    def collect(self, folder, minutes_later=0, **changes):
        self.now += timedelta(minutes=minutes_later)
        return collect(folder, self.options(**{"area": FINLAND, **changes}), now=self.now)

    @contextmanager
    def running(self):
        with serve(self._answer) as self.url:
            yield self

    def _answer(self, path, headers):
        queued = next((queue for part, queue in self.faults.items() if part in path and queue), None)
        answer = queued.pop(0) if queued else self._usual(path, headers)
        self.log.append((path, answer.status))
        return answer

    def _usual(self, path, headers):
        address = urlsplit(path)
        query = dict(parse_qsl(address.query))
        if not re.fullmatch(r"roadstate/[\w.]+", headers.get("Digitraffic-User", "")):
            return Answer(status=429)
        if "Authorization" in headers or ("from" in query) != ("to" in query):
            return Answer(status=400)
        if address.path.endswith(".jpg"):
            picture = self.picture(address.path[1:-4], datetime.fromisoformat(query["versionId"]))
            if picture is None:
                return Answer(placeholder(), headers={"Cache-Control": "no-cache"})
            name = f"/bucket/{hashlib.md5(picture).hexdigest()}"
            self.bucket[name] = picture
            return Answer(status=302, headers={"Location": self.url + name})
        if path in self.bucket:
            return Answer(self.bucket.pop(path))
        if headers.get("Accept-Encoding") != "gzip":
            return Answer(status=406)
        content = self._content(address.path, query)
        if content is None:
            return Answer(status=404)
        body = json.dumps(content).encode()
        etag = f'W/"{hashlib.md5(body).hexdigest()}"'
        if headers.get("If-None-Match") == etag:
            return Answer(status=304)
        return Answer(gzip.compress(body, 1), headers={"ETag": etag, "Content-Encoding": "gzip"})

    def _times(self, every, at):
        """The last 24 hours' times that are `at` minutes past a multiple of `every`, newest first."""
        newest = self.now - timedelta(minutes=(self.now.minute - at) % every)
        return [newest - timedelta(minutes=every * back) for back in range(24 * 60 // every)]

    def _readings(self, station, times):
        values = []
        for time in times:
            for sensor, value in self.sensors(station, time).items():
                value, reliability = value if isinstance(value, tuple) else (value, None)
                reading = {"id": sensor, "stationId": station, "measuredTime": iso(time), "value": value}
                values.append(reading | ({"reliability": reliability} if reliability else {}))
        return {"id": station, "sensorValues": values}

    def _history(self, camera):
        def shots(view):
            name = re.sub(r"\W", "-", view)
            urls = {iso(time): urlencode({"versionId": iso(time)}) for time in self._times(10, 7)}
            return [{"lastModified": t, "imageUrl": f"{self.url}/{name}.jpg?{q}"} for t, q in urls.items()]

        return {
            "id": camera,
            "presets": [{"id": camera + n, "history": shots(camera + n)} for n in ("09", "01")],
        }

    def _forecasts(self):
        """The road's temperature spells the time of issue."""
        issued = self._times(5, 3)[0]
        values = {"roadTemperature": issued.hour + issued.minute / 100, "temperature": -4.0, "windSpeed": 3.0}
        states = {0: "SNOW", 2: "PARTLY_ICY", 4: "ICE", 6: "SNOW", 12: "NOT_KNOWN"}
        forecasts = [
            {"forecastName": f"{lead}h", "time": iso(issued + timedelta(hours=lead)), "roadCondition": state} | values
            for lead, state in states.items()
        ]
        section = {"id": "00004_342_01435_0_274.569", "forecasts": forecasts, "dataUpdatedTime": iso(issued)}
        return {"dataUpdatedTime": iso(issued), "forecastSections": [section]}

    def _content(self, path, query):
        numbers = range(len(self.cameras))
        match [unquote(part) for part in path.split("/")[2:]]:
            case ["weathercam", "v1", "stations"]:
                features = []
                for n, name in enumerate(self.cameras):
                    views = [{"id": name + end, "inCollection": end != "00"} for end in ("09", "00", "01")]
                    about = {"name": f"vt4_Mäntsälä_{n}", "collectionStatus": "GATHERING", "presets": views}
                    features.append(feature(name, [25.0, 60 + n / 10, 0.0], **about))
                return {"features": features}
            case ["weathercam", "v1", "stations", camera, "history"] if camera in self.cameras:
                return self._history(camera)
            case ["weather", "v2", "stations"]:
                places = {1000 + n: [25.0, 60 + n / 10 + self.station_km[n] * KM, 0.0] for n in numbers}
                return {"features": [feature(*place) for place in places.items()]}
            case ["weather", "v2", "stations", "data"]:
                stations = [self._readings(1000 + n, self._times(5, 4)[:1]) for n in numbers]
                for reading in (reading for station in stations for reading in station["sensorValues"]):
                    reading["name"] = "OPTISEN_ANTURIN_KELI1" if reading["id"] == OPTICAL else "OTHER"
                return {"stations": stations}
            case ["weather", "v2", "stations", station, "data", "history"]:
                start, end = (datetime.fromisoformat(query[key]) for key in ("from", "to"))
                return self._readings(int(station), [t for t in self._times(5, 4) if start <= t <= end])
            case ["weather", "v2", "forecast-sections"]:
                road = [[[25.001, 59.0, 0.0], [25.001, 71.0, 0.0]]]
                return {"features": [feature("00004_342_01435_0_274.569", road, "MultiLineString")]}
            case ["weather", "v2", "forecast-sections", "forecasts"]:
                return self._forecasts()
            case ["tms", "v1", "stations"]:
                return {"features": [feature(23001, [25.0, 60.001, 0.0]), feature(23002, []) | {"geometry": None}]}
            case ["tms", "v1", "stations", "data"]:
                flows = [{"id": n, "measuredTime": iso(self.now), "value": n / 2} for n in (5116, 5119, 5122)]
                return {"stations": [{"id": 23001, "sensorValues": flows}]}
        return None
