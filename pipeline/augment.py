"""Encode a data set's text or frames once for all its models, and draw examples."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.runs import load_prepared
from pipeline.stage import AUGMENTED, Recipe, read_recipe, run_stage, write_json
from roadstate.features.embeddings import EmbeddingCache
from roadstate.models.networks import predictor
from roadstate.models.registry import model_settings
from roadstate.reporting.examples import draw_examples, pick_examples
from roadstate.tasks.preparation import Prepared
from roadstate.training import device

BATCH = 4096


def _encode_and_draw(prepared: Prepared, recipe: Recipe, folder: Path) -> list[dict[str, str]]:
    settings: Any = model_settings(recipe["model"], recipe["task"], recipe["settings"])
    # Only this stage's own folder, so that its output is whole whatever the user's cache holds.
    modalities, inputs = predictor.augment(prepared, settings, EmbeddingCache((folder / "embeddings",)))
    split = prepared.split
    if "frames" in modalities or "own_text" in inputs(split.train.index[:1]):
        every = (split.train + split.validation + split.test).index
        for index in np.array_split(every, math.ceil(len(every) / BATCH)):
            inputs(index)
    samples = pick_examples(prepared, recipe["examples"])
    return draw_examples(prepared, modalities, inputs, samples, folder / "examples" / "examples.png")


def augment(dataset: str) -> None:
    recipe = read_recipe(dataset, "augment")
    folder = AUGMENTED / dataset
    for part in ("embeddings", "examples"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    examples = []
    if recipe["model"]:
        with device.threads(recipe["threads"]):
            examples = _encode_and_draw(load_prepared(recipe["task"], dataset), recipe, folder)
    write_json(folder / "examples" / "examples.json", examples)


if __name__ == "__main__":
    run_stage(augment)
