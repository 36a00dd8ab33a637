"""How much `mtp-paper` would seem to gain if its epoch were picked on the test set, as much published code does.

The best epoch's accuracy is no honest score. It is here only to set beside the paper's.
"""

import argparse
from dataclasses import replace
from statistics import fmean

from roadstate.data.reading import read
from roadstate.models.fitting import fit_model
from roadstate.models.registry import model_settings
from roadstate.study import published
from roadstate.tasks.preparation import Prepared, prepare

MODEL = "mtp-paper"


def watching_the_test(prepared: Prepared) -> Prepared:
    """Train on all the training cases, and score the test cases after every epoch."""
    split = prepared.split
    train = split.train + split.validation
    counts = train.counts(len(prepared.task.classes))
    return replace(prepared, split=replace(split, train=train, validation=split.test, counts=counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["chinatown", "melbourne", "dodgerloop-day"])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    settings = model_settings(MODEL, "series")
    print("| accuracy | last epoch | best epoch on the test set: no honest score | published |\n|---|--:|--:|--:|")
    for name in arguments.datasets:
        prepared = watching_the_test(prepare(read(name)))
        models = (fit_model(prepared, MODEL, settings, seed, refit=False) for seed in range(arguments.seeds))
        curves = [[point["validation_accuracy"] for point in model.training.curve] for model in models]
        last = fmean(curve[-1] for curve in curves)
        best = fmean(max(curve) for curve in curves)
        print(f"| {name} | {last:.3f} | {best:.3f} | {published.SCORES[MODEL][name]['accuracy']:.3f} |", flush=True)


if __name__ == "__main__":
    main()
