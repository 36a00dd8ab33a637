"""`mtp` beside aeon's QUANT, MiniRocket and MultiRocket-Hydra: accuracy, time and memory, on one thread each.

    ./run python -m benchmarks.peers [SET ...] [--seeds 5] [--tenfold]

A set is one of roadstate's, or one that comes with aeon, such as GunPoint. aeon needs an older NumPy, so it is
installed into an environment of its own, under ROADSTATE_HOME. Times are the best over the seeds.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap

from benchmarks.classify import CLASSIFIERS
from roadstate.data.reading import read
from roadstate.data.sources import SOURCES
from roadstate.files import home

ARCHIVE = ("chinatown", "melbourne", "dodgerloop-day")
AEON = "aeon==1.6.0"
WORKER = Path(__file__).with_name("classify.py")
UV = Path(__file__).parents[1] / ".roadstate/uv/bin/uv"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def aeon_python() -> Path:
    """With the same torch as ours, which QUANT and Hydra run on."""
    python = home() / "aeon/bin/python"
    subprocess.run([UV, "venv", "-q", "--allow-existing", "--python", sys.executable, python.parents[1]], check=True)
    subprocess.run([UV, "pip", "install", "-q", "--python", python, AEON, f"torch=={version('torch')}"], check=True)
    return python


def work(python: str | Path, *arguments: object) -> str:
    command = [python, WORKER, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE, text=True, check=True).stdout


def write_set(name: str, path: Path, aeon: Path) -> None:
    if name not in SOURCES:
        work(aeon, "export", name, path)
        return
    data = read(name)
    values, labels, test = data.values, np.array(data.labels), data.test
    np.savez(path, train=values[~test], train_labels=labels[~test], test=values[test], test_labels=labels[test])


def enlarge(path: Path) -> None:
    """Ten copies of each case, each with 1% of noise. Only the times mean anything then."""
    parts = {name: np.concatenate([part] * 10) for name, part in np.load(path).items()}
    for name in ("train", "test"):
        parts[name] *= np.random.default_rng(0).normal(1, 0.01, parts[name].shape)
    np.savez(path, **parts)


def lead(ours: np.ndarray, theirs: np.ndarray) -> str:
    """In points, with a 95% interval from a paired bootstrap of the test cases."""
    gaps = 100 * (ours - theirs)
    low, high = bootstrap((gaps,), np.mean, method="percentile", n_resamples=2000, rng=0).confidence_interval
    return f"{gaps.mean():+.1f} ({low:+.1f} to {high:+.1f})"


def compare(name: str, path: Path, seeds: int, aeon: Path, *, scored: bool) -> None:
    rights = {}
    for model in CLASSIFIERS:
        lines = work(sys.executable if model == "mtp" else aeon, model, path, seeds).splitlines()
        runs = [json.loads(line) for line in lines]
        right = rights[model] = np.mean([run["right"] for run in runs], axis=0)
        fit_s, predict_s = (min(run[key] for run in runs) for key in ("fit_s", "predict_s"))
        scores = [f"{right.mean():.4f}", "" if model == "mtp" else lead(rights["mtp"], right)] if scored else ["", ""]
        costs = [f"{fit_s:.2f}", f"{len(right) / predict_s:,.0f}", f"{runs[-1]['peak_mb']:,.0f}"]
        print("|", " | ".join([name, model, *scores, *costs]), "|", flush=True)


def table(sets: list[str], seeds: int, *, tenfold: bool = False) -> None:
    aeon = aeon_python()
    print("| set | model | accuracy | lead of `mtp`, points | fit, s | predictions/s | peak, MB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in sets:
            write_set(name, path := Path(scratch, f"{name}.npz"), aeon)
            compare(name, path, seeds, aeon, scored=True)
            if tenfold:
                enlarge(path)
                compare(f"{name} × 10", path, 1, aeon, scored=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", default=ARCHIVE)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--tenfold", action="store_true", help="also time ten times the cases")
    arguments = parser.parse_args()
    table(arguments.sets, arguments.seeds, tenfold=arguments.tenfold)


if __name__ == "__main__":
    main()
