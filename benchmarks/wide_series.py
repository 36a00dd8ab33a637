"""Does every series model fit and predict in under 4 GB on data as wide as PEMS-SF?

    ./run python benchmarks/wide_series.py [MODEL ...] [--steps N]

The data is generated, in PEMS-SF's shape, so this proves memory and nothing about accuracy. Each model runs
in a process of its own, with its default sizes and batches, and only its count of training steps cut.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from roadstate.data.types import About, SeriesSet
from roadstate.models.fitting import fit_model
from roadstate.models.registry import MODELS, model_settings, task_defaults
from roadstate.tasks.preparation import prepare

TRAIN, TEST, CHANNELS, STEPS, CLASSES = 267, 173, 963, 144, 7
LIMIT_GB = 4


def generate() -> SeriesSet:
    """Occupancies with a daily peak, whose hour gives the class."""
    random, classes = np.random.default_rng(0), np.arange(TRAIN + TEST) % CLASSES
    values = random.random((TRAIN + TEST, CHANNELS, STEPS), np.float32)
    values += np.exp(-(((np.arange(STEPS) - 40 - 10 * classes[:, None, None]) / 8) ** 2))
    return SeriesSet(
        about=About(name="wide", simulated=True),
        values=values,
        labels=tuple(map(str, classes)),
        test=np.arange(TRAIN + TEST) >= TRAIN,
        steps_per_day=STEPS,
    )


def measure(name: str, steps: int) -> tuple[float, float]:
    """This process's peak resident memory in GB, and its CPU seconds."""
    prepared, defaults = prepare(generate()), model_settings(name, "series")
    changes = {"epochs": min(defaults.epochs, 1), "min_steps": 0, "epoch_samples": steps * defaults.batch_size}
    model = fit_model(prepared, name, model_settings(name, "series", changes), refit=False)
    probabilities = model.probabilities(prepared.data, prepared.split.test.index)
    if probabilities.shape != (TEST, 1, CLASSES) or not np.isfinite(probabilities).all():
        raise ValueError("not every test case has an answer")
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9, time.process_time()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", help="all series models by default")
    parser.add_argument("--steps", type=int, default=3)
    arguments, failed = parser.parse_args(), []
    print("| model | batch | peak GB | CPU s |\n|---|---|---|---|")
    for name in arguments.models or [name for name in MODELS if "series" in task_defaults(name)]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            run = pool.submit(measure, name, arguments.steps)
        if run.exception():
            print(f"| {name} | | failed: {run.exception()!r} | |", flush=True)
        else:
            peak, seconds = run.result()
            print(f"| {name} | {model_settings(name, 'series').batch_size} | {peak:.2f} | {seconds:.0f} |", flush=True)
        if run.exception() or peak >= LIMIT_GB:
            failed.append(name)
    if failed:
        sys.exit(f"Not proven under {LIMIT_GB} GB: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
