"""The next hour for every site of a speed table, from a warm model: through the API, and over HTTP.

    ./run python -m benchmarks.serve [DATA] [--models DIR]

Models that are not yet in DIR are fitted there first. A request is a wide table of the latest readings, each ending
at another time. A time runs from that table to the table of answers. The HTTP clients run on the same machine.
"""

import argparse
import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil

import roadstate
from roadstate.api.inputs import read_data
from roadstate.data.reading import read
from roadstate.files import home
from roadstate.operations.pyfunc_export import save_pyfunc
from roadstate.training.device import threads
from tests.operations.processes import model_server

MODELS = ("mtp", "gradient-boosting")
CALLS, CLIENTS, REQUESTS = 40, 8, 400


def requests(data, hours: int) -> list[pd.DataFrame]:
    """CALLS tables from the end of the data, two hours apart."""
    table = pd.DataFrame(data.speed_mph, columns=[site.id for site in data.sites])
    table = pd.concat([pd.Series(data.times, name="time").astype(str), table], axis=1)
    steps = 3600 // data.step_s
    ends = len(table) - 2 * steps * np.arange(2 * CALLS)
    return [table[end - hours * steps : end] for end in ends if table.iloc[end - 1, 1:].notna().any()][:CALLS]


def through_api(models: dict, label: str, inputs: list) -> None:
    """The models take turns, so that both meet the same load."""
    seconds = {name: [] for name in models}
    for request in [inputs[0], *inputs]:
        for name, model in models.items():
            started = time.perf_counter()
            roadstate.predict(model, request, latest=True).table()
            seconds[name].append(time.perf_counter() - started)
    ours, theirs = (1000 * np.median(seconds[name][1:]) for name in MODELS)
    print(f"API, {label:26} mtp {ours:6.1f} ms   gradient-boosting {theirs:6.1f} ms   ratio {ours / theirs:.2f}")


def clients_post(web: httpx.Client, url: str, tables: list[pd.DataFrame], clients: int, count: int) -> str:
    """The times of `count` requests. One fails unless it is answered with three horizons for each site."""
    splits = (json.loads(table.to_json(orient="split", index=False)) for table in tables)
    bodies = [json.dumps({"dataframe_split": split, "params": {"latest": True}}) for split in splits]

    def post(number: int) -> tuple[float, bool]:
        started = time.perf_counter()
        reply = web.post(url, content=bodies[number % len(bodies)], headers={"Content-Type": "application/json"})
        seconds = time.perf_counter() - started
        return seconds, reply.is_success and len(reply.json()["predictions"]) == 3 * (tables[0].shape[1] - 1)

    post(0)
    with ThreadPoolExecutor(clients) as pool:
        seconds, good = zip(*pool.map(post, range(count)), strict=True)
    median, p99 = 1000 * np.percentile(seconds, [50, 99])
    return f"{clients} client(s): median {median:.0f} ms, p99 {p99:.0f} ms, {good.count(False)} of {count} failed"


def over_http(folder: Path, data) -> None:
    with tempfile.TemporaryDirectory() as scratch, httpx.Client(trust_env=False, timeout=60) as web:
        save_pyfunc(folder, data, Path(scratch, "model"))
        with model_server(Path(scratch, "model"), Path(scratch, "log")) as url:
            for hours, clients, count in ((1, 1, CALLS), (10, 1, CALLS), (1, CLIENTS, REQUESTS)):
                print(f"HTTP, {hours} h of readings, {clients_post(web, url, requests(data, hours), clients, count)}")
            largest = max(child.memory_info().rss for child in psutil.Process().children(recursive=True))
            print(f"The server then holds {largest / 1e6:,.0f} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", default="metr-la")
    parser.add_argument("--models", type=Path, help="a folder with a model folder for each of the two")
    arguments = parser.parse_args()

    data = read(arguments.data)
    folder = arguments.models or home() / "benchmarks" / data.about.name
    for name in MODELS:
        if not (folder / name).exists():
            roadstate.fit(data, folder / name, model=name)
    models, hour = {name: roadstate.load(folder / name) for name in MODELS}, requests(data, 1)
    print(f"{data.about.name}: {len(data.sites)} sites, medians of {len(hour)} calls on one thread")
    with threads(1):
        through_api(models, "an hour of readings:", hour)
        through_api(models, "ten hours of readings:", requests(data, 10))
        through_api(models, "an hour, already read:", [read_data(table, {}, models["mtp"]) for table in hour])
    over_http(folder / "mtp", data)


if __name__ == "__main__":
    main()
