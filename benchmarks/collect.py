"""Is collecting bound by the rate limit, and does a run stay as quick as the store grows?

    ./run python -m benchmarks.collect

100 cameras on the tests' local stand-in for Digitraffic, with the limit lifted. The time is the collector's own
CPU time. Stations send 100 sensors, and frames are 1280 × 720 JPEGs of about 280 kB.
"""

import io
import shutil
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
from PIL import Image

from tests.data.digitraffic_service import Service

CAMERAS = 100
STORED_DAYS = 180


class FullSizeService(Service):
    def __init__(self) -> None:
        super().__init__(CAMERAS)
        noise, jpeg = np.random.default_rng(0).integers(0, 255, (180, 320, 3), np.uint8), io.BytesIO()
        Image.fromarray(noise).resize((1280, 720)).save(jpeg, "JPEG")
        self.jpeg = jpeg.getvalue()

    def sensors(self, station, time):
        return dict.fromkeys(range(1, 101), 1.0) | super().sensors(station, time)

    def picture(self, view, time):
        return self.jpeg + f"{view} {time}".encode()


def run(name: str, service: Service, folder: Path, minutes_later: int) -> None:
    start = time.thread_time()
    done = service.collect(folder, minutes_later, hours=24 if folder.exists() else 1)
    seconds = time.thread_time() - start
    print(f"| {name} | {done.requests} | {done.frames} | {seconds:.1f} s | {seconds / done.requests:.1%} |")


def add_history(folder: Path, service: Service) -> None:
    """Fill the store with whole days of rows, up to where the collected ones begin."""
    today = folder / f"{service.now.date()}.csv"
    header, *rows = today.read_text().splitlines()
    last = rows[-CAMERAS:]
    stamp = last[0].split(",")[1]
    marks = [f"{service.now.date()}T{minute // 60:02}:{minute % 60:02}:00Z" for minute in range(0, 1440, 20)]
    whole = [row.replace(stamp, mark) for mark in marks for row in last]
    today.write_text("\n".join([header, *whole[: whole.index(last[0])], *last, ""]))
    for back in range(1, STORED_DAYS):
        day = str(service.now.date() - timedelta(days=back))
        text = "\n".join([header, *whole, ""]).replace(str(service.now.date()), day)
        (folder / f"{day}.csv").write_text(text)


def main() -> None:
    print("| run | requests | frames | own time | of the time at 60 requests a minute |")
    with tempfile.TemporaryDirectory() as scratch, FullSizeService().running() as service:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        service.now = service.now.replace(hour=12)
        run("the first, one hour back", service, small, 0)
        add_history(shutil.copytree(small, large), service)
        for path in sorted(large.glob("20*.csv"))[-2:]:
            shutil.copy(path, small)
        run("the next, with 2 days stored", service, small, 20)
        run(f"the next, with {STORED_DAYS} days stored", service, large, 0)


if __name__ == "__main__":
    main()
