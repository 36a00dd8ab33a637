"""Encoders on real images: accuracy, false alarms and speed. About 15 CPU-minutes, and 2 once the images are cached.

    ./run python -m benchmarks.images.encoders [--validation]

`--validation` scores only what chose the default: two street photos in five, and every other roadside day.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import torch
from sklearn.metrics import f1_score

from benchmarks.images.common import fitted, fitted_on_all, guesses, listed, photos, roadside, share, show
from roadstate.data.types import StillSet
from roadstate.features.frames.encoder import SIGLIP, VIT_TINY
from roadstate.features.frames.encoding import Encoding, Shot
from roadstate.tasks.preparation import prepare

ENCODERS = {
    "ViT-Ti/16": VIT_TINY,
    "DINOv2-S": "vit_small_patch14_dinov2.lvd142m@4610ca143709d58a633b6397a74412c2c3842454",
    "SigLIP-B": SIGLIP,
}
SIZE = (224, 224)
TIMED = 16
EVEN_MIX = {"dry": 170, "wet": 170, "snowy": 78}
"""Three street photos in four are dry. The same answers are also scored with the classes weighed so."""


def cross_validated(data: StillSet, **changes: object) -> np.ndarray:
    """The answer for each labelled image, from the one of five folds that held it out."""
    prepared = prepare(data, everything=True)
    samples = prepared.split.train
    found = np.empty(len(samples), object)
    for held, _ in prepared.task.folds(data, samples, 5, None, seed=0):
        model = fitted(replace(prepared, split=replace(prepared.split, train=samples[~held])), **changes)
        found[held] = guesses(model, data, samples.index[held])
    return found[np.argsort(samples.index)].astype(str)


def images_a_second(encoder: str, data: StillSet, *, bfloat16: bool) -> int:
    encoding = Encoding(encoder, SIZE, bfloat16)
    shots = [Shot.of(path) for path in data.frame_paths[:TIMED]]
    encoding.encode(shots[:1])
    start = time.process_time()
    encoding.encode(shots)
    return round(TIMED / (time.process_time() - start))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--encoder", choices=ENCODERS, help="Only this one.")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    street, web, table = photos("street-photos"), photos("web-photos"), roadside()
    if arguments.validation:
        street = replace(street, labels=tuple(name * (n % 5 < 2) for n, name in enumerate(street.labels)))
        table = table[~table.is_test]
    scored = np.flatnonzero(np.array(street.labels) != "")
    truth = np.array(street.labels)[scored]
    mixed = np.array([EVEN_MIX[label] / np.sum(truth == label) for label in truth])
    rows = []
    for name in [arguments.encoder] if arguments.encoder else ENCODERS:
        encoder = ENCODERS[name]
        # A class token gets the mean of the patches beside it, as it does for the frames of a time table.
        changes = {"encoder": encoder, "frame_size": SIZE, "patch_mean": encoder != SIGLIP}
        from_web = guesses(fitted_on_all(web, **changes), street, scored)
        on_camera = guesses(fitted_on_all(street, **changes), listed(table.frame))
        folded = cross_validated(street, **changes)
        snow = (truth == "snowy", from_web == "snowy")
        rows.append(
            {
                "encoder": name,
                "street, 5-fold macro-F1": f1_score(truth, folded, average="macro"),
                "at an even mix": f1_score(truth, folded, average="macro", sample_weight=mixed),
                "snow F1, web to street": f1_score(*snow),
                "the same at an even mix": f1_score(*snow, sample_weight=mixed),
                "roadside frames guessed snowy": share(on_camera == "snowy"),
                "images/s, bfloat16": images_a_second(encoder, street, bfloat16=True),
                "float32": images_a_second(encoder, street, bfloat16=False),
            }
        )
    show(rows)


if __name__ == "__main__":
    main()
