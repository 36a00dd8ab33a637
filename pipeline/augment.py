"""Encode a data set's text or frames once for all its models, and draw examples."""

from typing import Any

import numpy as np

from pipeline.runs import load_prepared
from pipeline.stage import AUGMENTED, RECIPES, params, read_json, run_stage, write_json
from roadstate.features.embeddings import EmbeddingCache
from roadstate.models.networks import predictor
from roadstate.models.registry import model_settings
from roadstate.reporting.examples import draw_examples, pick_examples
from roadstate.tasks.registry import task_type
from roadstate.training import device

BATCH = 4096


def augment(task: str, dataset: str) -> None:
    prepared, folder = load_prepared(task, dataset), AUGMENTED / dataset
    recipe = read_json(RECIPES / task / "augment.json")
    settings: Any = model_settings(task_type(task).default_model, task, recipe["settings"])
    for part in ("embeddings", "examples"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    with device.threads(params()["threads"]):
        # Only this stage's own folder, so that its output is whole whatever the user's cache holds.
        modalities, inputs = predictor.augment(prepared, settings, EmbeddingCache((folder / "embeddings",)))
        if "frames" in modalities or "own_text" in inputs(prepared.split.train.index[:1]):
            split = prepared.split
            every = (split.train + split.validation + split.test).index
            for index in np.array_split(every, -(-len(every) // BATCH)):
                inputs(index)
        samples = pick_examples(prepared, params()["augment"]["examples"])
        examples = draw_examples(prepared, modalities, inputs, samples, folder / "examples" / "examples.png")
    write_json(folder / "examples" / "examples.json", examples)


if __name__ == "__main__":
    run_stage(augment)
