"""`roadstate serve` as a process of its own: at California's size, and with eight clients reading.

    ./run python -m benchmarks.service [DATA] [--model pretrained] [--sites 8600] [--days 31]

The large network is DATA's sites over and over, each copy a day further on. Its steps are posted as long CSV tables,
first to a store with an hour of readings, and then to one with `--days` of them. Those days are posted in bulk.
Forecasting each of their steps would take hours, so the store is given a copy of one real forecast and of its scores
for each: it has the size that it would have had. The clients run on the same machine.
"""

import argparse
import re
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from roadstate.data.reading import read
from roadstate.serving.store import FILE_NAME
from tests.operations.processes import started

TIMED_STEPS, CLIENTS, REQUESTS = 10, 8, 250


class Network:
    def __init__(self, data, sites: int) -> None:
        self.data = data
        self.day = 86_400 // data.step_s
        self.ids = [f"s{number}" for number in range(sites)]
        self.copy, self.column = np.divmod(np.arange(sites), len(data.sites))

    def speeds(self, steps: np.ndarray) -> np.ndarray:
        rows = (steps[:, None] + self.day * self.copy) % len(self.data.times)
        return self.data.speed_mph[rows, self.column].round(1)

    def times(self, steps: np.ndarray) -> np.ndarray:
        return (self.data.times[0] + steps * self.data.step_s).astype("datetime64[ms]")

    def long(self, step: int) -> str:
        steps = np.array([step])
        columns = {
            "site": self.ids,
            "time": self.times(steps).repeat(len(self.ids)),
            "speed_mph": self.speeds(steps)[0],
        }
        return pl.DataFrame(columns, nan_to_null=True).write_csv(datetime_format="%F %T")

    def wide(self, first: int, stop: int) -> str:
        steps = np.arange(first, stop)
        table = pl.DataFrame(self.speeds(steps), self.ids, orient="row").fill_nan(None)
        return table.insert_column(0, pl.Series("time", self.times(steps))).write_csv(datetime_format="%F %T")


@contextmanager
def service(model: str, store: Path) -> Iterator[tuple]:
    command = ["roadstate", "serve", model, "--store", store, "--port", 0, "--max-body-mb", 200]
    with started(command, store.with_suffix(".log")) as process:
        address = process.until(lambda: re.search(r"http://127\.0\.0\.1:\d+", process.output()))[0]
        with httpx.Client(base_url=address, trust_env=False, timeout=600) as web:
            yield process, web


def post(web: httpx.Client, body: str) -> None:
    reply = web.post("/readings", content=body, headers={"Content-Type": "text/csv"})
    assert reply.is_success, reply.text


def cpu_s(process) -> float:
    return sum(process.cpu_times()[:2])


def peak_gb(process) -> float:
    """Linux keeps the peak. Elsewhere this is the memory in use now."""
    status = Path(f"/proc/{process.pid}/status")
    kept = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return (1024 * int(kept[1]) if kept else process.memory_info().rss) / 1e9


def time_steps(label: str, process, web: httpx.Client, network: Network, first: int) -> None:
    seconds, used = [], []
    for step in range(first, first + TIMED_STEPS):
        body, before, begun = network.long(step), cpu_s(process), time.perf_counter()
        post(web, body)
        seconds.append(time.perf_counter() - begun)
        used.append(cpu_s(process) - before)
    rows = web.get("/forecasts").json()
    answered = len({row["site"] for row in rows if row["speed_mph"] is not None})
    print(
        f"{label}: a step takes {np.median(seconds):.2f} s, at most {max(seconds):.2f} s "
        f"(CPU {np.median(used):.2f} s, at most {max(used):.2f} s); {answered:,} sites answered; "
        f"peak memory {peak_gb(process):.2f} GB"
    )


def fill_with_copies(store: Path) -> None:
    with closing(sqlite3.connect(store / FILE_NAME)) as database, database:
        database.execute("""
            INSERT OR IGNORE INTO forecasts SELECT steps.time, model, horizons, parquet
            FROM steps, (SELECT * FROM forecasts ORDER BY time DESC LIMIT 1)""")
        database.execute("""
            INSERT OR IGNORE INTO scores SELECT steps.time, horizon_min, date(steps.time, 'unixepoch'), sums
            FROM steps, (SELECT horizon_min, sums FROM scores GROUP BY horizon_min)""")


def large(model: str, network: Network, days: int, store: Path) -> None:
    name, hour = f"{len(network.ids):,} sites", network.day // 24
    stop = days * network.day + 8 * hour
    with service(model, store) as (process, web):
        post(web, network.wide(stop - 3 * hour, stop))
        time_steps(f"{name}, three hours of readings", process, web, network, stop)
        for first in range(0, stop - 3 * hour, 4 * network.day):
            post(web, network.wide(first, min(first + 4 * network.day, stop - 3 * hour)))
        print(f"Posting {days} days, four at a time, peaked at {peak_gb(process):.2f} GB.")
    fill_with_copies(store)
    with service(model, store) as (process, web):
        size_gb = sum(path.stat().st_size for path in store.iterdir()) / 1e9
        print(f"The store then has {size_gb:.1f} GB, and a restart takes {cpu_s(process):.0f} s of CPU.")
        time_steps(f"{name}, {days} days of readings", process, web, network, stop + TIMED_STEPS)
        for address in ("/api/state", "/api/places", "/api/moment", "/api/sites/1", "/scores"):
            before = cpu_s(process)
            web.get(address).raise_for_status()
            print(f"  then {address} takes {cpu_s(process) - before:.2f} s of CPU")
        print(f"  Peak memory with those: {peak_gb(process):.2f} GB")


def readers(model: str, network: Network, store: Path) -> None:
    """Each client asks again as soon as it is answered, and a new step is posted every second meanwhile."""

    def client(port: int) -> list[float]:
        seconds = []
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            for _ in range(REQUESTS):
                begun = time.perf_counter()
                connection.request("GET", "/forecasts")
                reply = connection.getresponse()
                assert reply.status == 200
                assert len(reply.read()) > 100 * len(network.ids)
                seconds.append(time.perf_counter() - begun)
        return seconds

    step = 7 * network.day
    with service(model, store) as (process, web), ThreadPoolExecutor(CLIENTS) as pool:
        post(web, network.wide(0, step))
        before, running = cpu_s(process), [pool.submit(client, web.base_url.port) for _ in range(CLIENTS)]
        while not all(one.done() for one in running):
            post(web, network.long(step))
            step += 1
            time.sleep(1)
        seconds = np.concatenate([one.result() for one in running])
        median, p99 = 1000 * np.percentile(seconds, [50, 99])
        print(
            f"{len(network.ids)} sites, {CLIENTS} clients reading JSON while steps arrive: median {median:.1f} ms, "
            f"p99 {p99:.1f} ms; {1000 * (cpu_s(process) - before) / len(seconds):.2f} ms of CPU a request"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", default="metr-la")
    parser.add_argument("--model", default="pretrained")
    parser.add_argument("--sites", type=int, default=8600, help="0 leaves the large network out")
    parser.add_argument("--days", type=int, default=31)
    arguments = parser.parse_args()

    data = read(arguments.data)
    with tempfile.TemporaryDirectory() as scratch:
        readers(arguments.model, Network(data, len(data.sites)), Path(scratch, "small"))
        if arguments.sites:
            large(arguments.model, Network(data, arguments.sites), arguments.days, Path(scratch, "large"))


if __name__ == "__main__":
    main()
