"""Fit and time one series classifier. `peers.py` runs this file, in aeon's environment or in roadstate's.

classify.py export NAME FILE.npz          write a set of equal lengths that comes with aeon
classify.py MODEL FILE.npz SEEDS          print a line of JSON for each seed
"""

import json
import resource
import sys
import time
from pkgutil import resolve_name

import numpy as np

CLASSIFIERS = {
    "mtp": "roadstate:SeriesClassifier",
    "QUANT": "aeon.classification.interval_based:QUANTClassifier",
    "MiniRocket": "aeon.classification.convolution_based:MiniRocketClassifier",
    "MultiRocket-Hydra": "aeon.classification.convolution_based:MultiRocketHydraClassifier",
}
WARM_UP_CASES, PREDICTIONS = 20, 3


def export(name: str, path: str) -> None:
    from aeon.datasets import load_classification

    (train, train_labels), (test, test_labels) = (load_classification(name, split) for split in ("train", "test"))
    np.savez(path, train=train, train_labels=train_labels, test=test, test_labels=test_labels)


def interpolated(values: np.ndarray) -> np.ndarray:
    """The peers take no gaps. Filling them is not timed."""
    steps = np.arange(values.shape[-1])
    return np.apply_along_axis(lambda row: np.interp(steps, steps[row == row], row[row == row]), -1, values)


def timed(work, *arguments):
    started = time.perf_counter()
    answer = work(*arguments)
    return time.perf_counter() - started, answer


def classify(model: str, path: str, seeds: int) -> None:
    data, kind = np.load(path), resolve_name(CLASSIFIERS[model])
    train, test = (data[part] if model == "mtp" else interpolated(data[part]) for part in ("train", "test"))
    labels = data["train_labels"]
    # Imports, compilation and mtp's text encoder are paid for here, and left out of the times.
    few = np.linspace(0, len(train) - 1, WARM_UP_CASES).astype(int)
    kind().fit(train[few], np.arange(len(few)) % 2).predict(test[:2])
    for seed in range(seeds):
        fit_s, fitted = timed(kind(random_state=seed).fit, train, labels)
        runs = [timed(fitted.predict, test) for _ in range(1 if seed else PREDICTIONS)]
        right = (runs[0][1] == data["test_labels"]).tolist()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        print(json.dumps({"fit_s": fit_s, "predict_s": min(s for s, _ in runs), "peak_mb": peak, "right": right}))


if __name__ == "__main__":
    if sys.argv[1] == "export":
        export(*sys.argv[2:])
    else:
        classify(sys.argv[1], sys.argv[2], int(sys.argv[3]))
