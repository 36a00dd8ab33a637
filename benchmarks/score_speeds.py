"""Score a speed table's test span with `speednet`, `mtp` and `gradient-boosting`, side by side.

    ./run python benchmarks/score_speeds.py [DATA] [--models DIR] [--only NAME ...] [--threads N]

Models that are not yet in DIR are fitted there first. Times include building the inputs from the table.
"""

import argparse
import time
from pathlib import Path

import roadstate
from roadstate.data.reading import read
from roadstate.evaluation.scoring import score
from roadstate.files import home
from roadstate.tasks.preparation import prepare
from roadstate.training.device import threads

MODELS = ("speednet", "mtp", "gradient-boosting")
ROUNDS = 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", default="metr-la")
    parser.add_argument("--models", type=Path, help="a folder with a model folder for each")
    parser.add_argument("--only", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()

    data = read(arguments.data)
    folder, test = arguments.models or home() / "benchmarks" / data.about.name, prepare(data).split.test
    for name in arguments.only:
        if not (folder / name).exists():
            roadstate.fit(data, folder / name, model=name, threads=arguments.threads)

    seconds, scores = {name: [] for name in arguments.only}, {}
    with threads(arguments.threads):
        for name in arguments.only * ROUNDS:
            model, started = roadstate.load(folder / name), time.process_time()
            scored = score(model, data, test)
            seconds[name].append(time.process_time() - started)
            scores[name] = " / ".join(f"{row['macro_f1']:.4f}" for row in scored.rows())

    print(f"{data.about.name}: {len(test):,} windows, {arguments.threads} thread(s), CPU time, best of {ROUNDS}")
    for name in arguments.only:
        best = min(seconds[name])
        print(f"{name:18} {best:6.1f} s {len(test) / best:9,.0f} windows/s   macro-F1 {scores[name]}")
    first, *others = arguments.only
    for name in others:
        print(f"{first} is {min(seconds[name]) / min(seconds[first]):.1f}× as fast as {name}")


if __name__ == "__main__":
    main()
