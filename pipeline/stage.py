"""What every stage needs: its arguments, its recipe, and the places of its inputs and outputs."""

import gc
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from roadstate import plugins
from roadstate.errors import RoadstateError, one_line
from roadstate.files import write_text
from roadstate.records import load_record
from roadstate.tasks.registry import task_type

DATA = Path("data")
RECIPES = DATA / "recipes"
RAW = DATA / "raw"
VALID = DATA / "valid"
VALIDATION = DATA / "validation"
LABELS = DATA / "labels"
SPLITS = DATA / "splits"
ENCODED = DATA / "encoded"
AUGMENTED = DATA / "augmented"
MODELS = DATA / "models"
RESULTS = DATA / "results"
PLOTS = Path("data/plots")
REPORTS = Path("reports")

Recipe = dict[str, Any]


def params() -> dict[str, Any]:
    """params.yaml, read as DVC reads it. Whatever can change a stage's result must reach it through its recipe."""
    return YAML(typ="safe").load(Path("params.yaml"))


def recipe_path(dataset: str, stage: str, model: str | None = None) -> Path:
    """As dvc.yaml names it."""
    return RECIPES / dataset / (f"{stage}/{model}.json" if model else f"{stage}.json")


def read_recipe(dataset: str, stage: str, model: str | None = None) -> Recipe:
    """What `configure` wrote."""
    return read_json(recipe_path(dataset, stage, model))


def load_data(task: str, dataset: str) -> Any:
    """What `validate` wrote."""
    return load_record(task_type(task).data_type, VALID / dataset / "data")


def read_json(path: Path) -> Any:
    """What `write_json` wrote."""
    return json.loads(path.read_bytes())


def write_json(path: Path, content: object) -> None:
    """Write metrics or a recipe."""
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def name_plugins() -> None:
    """Add the modules under `plugins` in params.yaml to those that may register models and tasks."""
    named = [*os.environ.get(plugins.VARIABLE, "").split(","), *(params().get("plugins") or ())]
    os.environ[plugins.VARIABLE] = ",".join(dict.fromkeys(filter(None, named)))


def run_stage(stage: Callable[..., None]) -> None:
    """Call a stage with the command's arguments. A fault in the input ends it with one line."""
    # A stage is short and its imports are large: collecting after them, and again at exit, takes a quarter of its time.
    gc.set_threshold(200_000)
    try:
        name_plugins()
        stage(*sys.argv[1:])
    except (RoadstateError, OSError, MemoryError) as error:
        sys.exit(f"error: {one_line(error)}")
    gc.freeze()
