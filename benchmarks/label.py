"""`roadstate label` against the obvious pandas script, and how it scales to ten times the rows.

    ./run python benchmarks/label.py [--data metr-la] [--repeats 3] [--no-scaling]

Each contender is a fresh process, timed from start to exit. The two outputs must hold the same labels.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import polars as pl

from roadstate import files
from roadstate.data.sources import SOURCES, fetch

PANDAS = """
import sys
import numpy as np
import pandas as pd

wide = pd.read_csv(sys.argv[1], index_col=0).rename_axis("time").reset_index()
long = wide.melt("time", var_name="site", value_name="speed_mph")
long["speed_mph"] = long["speed_mph"].replace(0, np.nan)
long["label"] = pd.cut(long["speed_mph"], [0, np.nextafter(40, 0), 60, np.inf], labels=["high", "moderate", "low"])
long[["site", "time", "speed_mph", "label"]].to_csv(sys.argv[2], index=False)
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_gb: float

    def __str__(self) -> str:
        return f"{self.wall_s:6.1f} s wall {self.cpu_s:6.1f} s CPU {self.peak_gb:5.2f} GB"


def cost(command: list[str | Path], repeats: int) -> Cost:
    """The fastest of some runs."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{command} failed.")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        runs.append(Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak))
    return min(runs)


def tenfold(source: Path, target: Path) -> None:
    """The rows ten times over, with times that run on."""
    header, *rows = source.read_text().splitlines(keepends=True)
    with target.open("w") as stream:
        stream.write(header)
        start, end = (pl.Series([row[:19]]).str.to_datetime().item() for row in rows[:2])
        for number in range(10 * len(rows)):
            stream.write(f"{start + number * (end - start)}{rows[number % len(rows)][19:]}")


def label_counts(path: Path) -> dict[str | None, int]:
    return dict(pl.scan_csv(path, infer_schema=False).group_by("label").len().collect(engine="streaming").rows())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="metr-la", choices=["metr-la", "pems-bay", "pems-bay-16"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-scaling", action="store_true")
    arguments = parser.parse_args()
    folder = files.home() / "downloads" / arguments.data
    fetch(arguments.data, folder)
    source = folder / SOURCES[arguments.data].files[0].name
    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs, larger = (Path(scratch, name) for name in ("ours.csv", "theirs.csv", "larger.csv"))
        once = cost(["roadstate", "label", source, "--free-flow", "65", "--out", ours], arguments.repeats)
        script = cost([sys.executable, "-c", PANDAS, source, theirs], arguments.repeats)
        print(f"roadstate label     {once}\npandas script       {script}")
        print(f"speed-up            {script.wall_s / once.wall_s:6.1f}× wall {script.cpu_s / once.cpu_s:7.1f}× CPU")
        if not arguments.no_scaling:
            tenfold(source, larger)
            ten = cost(["roadstate", "label", larger, "--free-flow", "65", "--out", larger.with_name("out.csv")], 1)
            print(f"ten times the rows  {ten}")
            print(f"growth              {ten.wall_s / once.wall_s:6.1f}× wall {ten.cpu_s / once.cpu_s:7.1f}× CPU")
        # Last, since a child's peak memory starts from its parent's.
        if label_counts(ours) != label_counts(theirs):
            raise SystemExit(f"The labels differ: {label_counts(ours)} against {label_counts(theirs)}.")


if __name__ == "__main__":
    main()
