"""What every stage needs: its arguments, its parameters, and the places of its inputs and outputs."""

import gc
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from roadstate.data.types import Data
from roadstate.errors import RoadstateError, one_line
from roadstate.files import write_text
from roadstate.records import load_record
from roadstate.tasks.registry import task_type

DATA = Path("data")
RAW, VALID, VALIDATION = DATA / "raw", DATA / "valid", DATA / "validation"
LABELS, SPLITS, ENCODED = DATA / "labels", DATA / "splits", DATA / "encoded"
AUGMENTED, MODELS, RECIPES = DATA / "augmented", DATA / "models", DATA / "recipes"
RESULTS, PLOTS, REPORTS = DATA / "results", DATA / "plots", Path("reports")


def params() -> dict[str, Any]:
    """params.yaml, read as DVC reads it."""
    return YAML(typ="safe").load(Path("params.yaml"))


def load_data(task: str, dataset: str) -> Data:
    """What `validate` wrote."""
    return load_record(task_type(task).data_type, VALID / dataset / "data")


def read_json(path: Path) -> Any:
    """What `write_json` wrote."""
    return json.loads(path.read_bytes())


def write_json(path: Path, content: object) -> None:
    """Write metrics or a recipe."""
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def run_stage(stage: Callable[..., None]) -> None:
    """Call a stage with the command's arguments. A fault in the input ends it with one line."""
    # A stage is short and its imports are large: collecting after them, and again at exit, takes a quarter of its time.
    gc.set_threshold(200_000)
    try:
        stage(*sys.argv[1:])
    except (RoadstateError, OSError, MemoryError) as error:
        sys.exit(f"error: {one_line(error)}")
    gc.freeze()
