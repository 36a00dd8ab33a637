"""Time and peak memory of the commands and the API, each in a fresh process, on simulated speeds.

    ./run python benchmarks/commands.py [--only label predict] [--metr-la]

The large input has ten times the days of the small one. `fit` trains the default model with `epochs=1`.
For the API, the time is that of a second call in the same process, so it leaves out the imports.
A peak is never below this script's own, about 100 MB, which a child process starts from.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from roadstate.data.simulators import freeway

SITES, DAYS = 12, {"small": 7, "large": 70}
ROADSTATE = str(Path(sys.executable).with_name("roadstate"))
WORK = {
    "label": ("label speeds.csv --out l.csv", "label('speeds.csv').table()"),
    "fit": ("fit speeds.csv --out m --set epochs=1", "fit('speeds.csv', 'm', settings={'epochs': 1})"),
    "predict": ("predict m speeds.csv --out p.csv", "predict('m', 'speeds.csv').table()"),
    "predict --latest": (
        "predict m speeds.csv --out p.csv --latest",
        "predict('m', 'speeds.csv', latest=True).table()",
    ),
}
HEADER = "| work | wall, s | CPU, s | peak, MB |\n|---|--:|--:|--:|"
TWICE = """
import time, roadstate
roadstate.{call}
wall, cpu = time.perf_counter(), time.process_time()
roadstate.{call}
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def measure(name: str, command: list[str], folder: Path, *, timed_inside: bool = False) -> None:
    """Print a row of the table."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=out, stderr=errors).pid, 0)
        wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        out.seek(0), errors.seek(0)
        if status:
            sys.exit(f"{name} failed: {errors.read()}")
        if timed_inside:
            wall, cpu = map(float, out.read().split())
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"| {name} | {wall:.2f} | {cpu:.2f} | {megabytes:,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="*", choices=WORK, default=list(WORK), help="the work to time")
    parser.add_argument("--metr-la", action="store_true", help="also fit and predict all of it with persistence")
    arguments = parser.parse_args()
    print(HEADER)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["ROADSTATE_HOME"] = str(folder / "home")
        measure("`roadstate --help`", [ROADSTATE, "--help"], folder)
        measure("`import roadstate`", [sys.executable, "-c", "import roadstate"], folder)
        for size, days in DAYS.items() if arguments.only else ():
            freeway.write(folder, sites=SITES, days=days)
            if size == "small" and arguments.only != ["label"]:
                measure("the first fit, with empty caches", [ROADSTATE, *WORK["fit"][0].split()], folder)
            for work in (work for work in WORK if work in arguments.only):
                line, call = WORK[work]
                name = f"{work}, {days * freeway.STEPS_PER_DAY * SITES:,} readings"
                measure(f"{name}, command", [ROADSTATE, *line.split()], folder)
                measure(f"{name}, API", [sys.executable, "-c", TWICE.format(call=call)], folder, timed_inside=True)
        for line in ("fit metr-la --out m --model persistence", "predict m metr-la --out p.csv") * arguments.metr_la:
            measure(f"`{line}`", [ROADSTATE, *line.split()], folder)


if __name__ == "__main__":
    main()
