"""From format 1, in which every model was stored as a network and trees were scikit-learn's.

It is written against the two formats' files and not against today's classes, which may change again.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from roadstate.artifacts.stored import Stored
from roadstate.records import Files

_DESCENT_SETTINGS = {
    *("epochs", "batch_size", "weight_decay", "warmup", "schedule"),
    *("min_steps", "epoch_samples", "epoch_share", "keep"),
}
_NETWORK_FILES = {"weights.safetensors", "shape.json", "shape.safetensors"}
_DETECTION_INPUTS = ("fields", "detection_context")
_FORECAST_INPUTS = ("values", "context", "sensor", *_DETECTION_INPUTS)
_CERTAIN = 20.0
"""The logit that persistence gave to the present class."""
_NAN_IS_MISSING = 8
_MISSING_GOES_LEFT = 2
"""Bits of LightGBM's `decision_type`."""


def _record(stem: str, arrays: dict[str, np.ndarray], **plain: Any) -> Files:
    fields = {name: {"array": name, "dtype": str(array.dtype)} for name, array in arrays.items()}
    return {f"{stem}.json": json.dumps(fields | plain).encode(), f"{stem}.safetensors": save(arrays)}


def _without(entries: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in entries.items() if name not in names}


def _with_own_prior(stored: Stored) -> Stored:
    """The prior's shift was part of the record of the fit, and is now the predictor's."""
    training = json.loads(stored.files["training.json"])
    shift = load(stored.files["training.safetensors"])[training.pop("prior_shift")["array"]]
    changed = _record("prior", {"shift": shift}) | {"training.json": json.dumps(training).encode()}
    return replace(stored, files=stored.files | changed)


def _with_freeway_bounds(stored: Stored) -> Stored:
    """Every road had a freeway's bounds, and on a freeway every new site had 65 mph."""
    task = json.loads(stored.files["task.json"])
    task |= {"streets": False, "new_site_mph": 65.0 if task.pop("freeway") else None}
    return replace(stored, files=stored.files | {"task.json": json.dumps(task).encode()})


def _with_habits(stored: Stored) -> Stored:
    """What the record of the fit tells of its readings: their days, and whether their times were UTC."""
    training = json.loads(stored.files["training.json"])
    span_s = load(stored.files["training.safetensors"])[training["seen"]["span"]["array"]]
    in_utc = any(note.startswith("The times are UTC") for note in training["about"]["notes"])
    habits = {"days": (span_s // 86_400).tolist(), "utc_offsets_s": [0] if in_utc else []}
    task = json.loads(stored.files["task.json"]) | {"habits": habits}
    return replace(stored, files=stored.files | {"task.json": json.dumps(task).encode()})


def _line(name: str, values: Iterable[object]) -> str:
    return f"{name}={' '.join(map(str, values))}"


def _tree_text(number: int, nodes: np.ndarray) -> str:
    """scikit-learn numbers all nodes together. LightGBM numbers splits from 0, and leaves from -1 downwards."""
    value, feature, threshold, missing_left, left, right, is_leaf = nodes.T
    leaf = is_leaf == 1
    place = np.where(leaf, -np.cumsum(leaf), np.cumsum(~leaf) - 1)
    lines = [
        f"Tree={number}",
        f"num_leaves={leaf.sum()}",
        "num_cat=0",
        _line("split_feature", feature[~leaf].astype(int)),
        _line("threshold", threshold[~leaf].clip(-1e300, 1e300)),
        _line("decision_type", _NAN_IS_MISSING + _MISSING_GOES_LEFT * missing_left[~leaf].astype(int)),
        _line("left_child", place[left[~leaf].astype(int)]),
        _line("right_child", place[right[~leaf].astype(int)]),
        _line("leaf_value", value[leaf]),
        "shrinkage=1",
    ]
    return "\n".join(lines) + "\n\n"


def _forest_text(trees: list[np.ndarray], outputs: int, features: int) -> str:
    header = [
        "tree",
        "version=v4",
        f"num_class={outputs}",
        f"num_tree_per_iteration={outputs}",
        "label_index=0",
        f"max_feature_idx={features - 1}",
        _line("feature_names", (f"Column_{feature}" for feature in range(features))),
        _line("feature_infos", ["none"] * features),
    ]
    texts = [_tree_text(number, nodes) for number, nodes in enumerate(trees)]
    return "\n".join([*header, _line("tree_sizes", map(len, texts)), "", ""]) + "".join(texts) + "end of trees\n"


def _as_lightgbm(stored: Stored) -> Stored:
    weights = load(stored.files["weights.safetensors"])
    shape = json.loads(stored.files["shape.json"])
    files = _without(stored.files, _NETWORK_FILES)
    starts = []
    boosted = []
    for column, minutes in enumerate(shape["horizons_min"] or [None]):
        starts.append(weights[f"trees.{column}.start"])
        boosted.append(np.unique(weights[f"trees.{column}.outputs"]).tolist())
        names = _DETECTION_INPUTS if minutes == 0 else _FORECAST_INPUTS
        features = sum(prod(shape["inputs"].get(name, [0])) for name in names) + weights["site_shares"].shape[1]
        if trees := np.split(weights[f"trees.{column}.nodes"], weights[f"trees.{column}.roots"])[1:]:
            files[f"forest-{column}.txt"] = _forest_text(trees, len(boosted[-1]), features).encode()
    files |= _record("outputs", {"start": np.stack(starts), "site_shares": weights["site_shares"]}, classes=boosted)
    return replace(stored, files=files, settings=_without(stored.settings, _DESCENT_SETTINGS))


def _as_rule(stored: Stored) -> Stored:
    """Persistence kept no record of how long a class lasts, so it stays as sure as it was."""
    task = json.loads(stored.files["task.json"])
    certain = _CERTAIN * np.eye(len(task["classes"]), dtype=np.float32)
    outcomes = _record("outcomes", {"logits": certain[:, None].repeat(len(task["horizons_min"]), axis=1)})
    settings = _without(stored.settings, {"lr", *_DESCENT_SETTINGS})
    return replace(stored, files=_without(stored.files, _NETWORK_FILES) | outcomes, settings=settings)


def _check_window(stored: Stored) -> None:
    """The manifest of format 1 has no checksum of its own, but its window must be the one that was trained on."""
    shape = json.loads(stored.files["shape.json"])
    windows = shape["inputs"].get("values", [])[1:] + shape["inputs"].get("fields", [])[:1]
    if shape["horizons_min"] and windows != [stored.settings["window"]]:
        raise ValueError("model.json is changed")


def _with_old_surface_rules(stored: Stored) -> Stored:
    """Its fading means had no end, and by 90 days the slowest has forgotten. It took `no snow` for snow."""
    rules = {"memory_days": 90, "snow_pattern": "snow|sleet", "echoes": [], "road_field": None}
    task = json.loads(stored.files["task.json"]) | rules
    return replace(stored, files=stored.files | {"task.json": json.dumps(task).encode()})


_BY_MODEL = {"gradient-boosting": _as_lightgbm, "persistence": _as_rule}


def migrate(stored: Stored) -> Stored:
    """To format 2."""
    _check_window(stored)
    stored = _with_own_prior(stored)
    if stored.task == "surface":
        stored = _with_habits(_with_old_surface_rules(stored))
    if stored.task == "congestion":
        stored = _with_habits(_with_freeway_bounds(stored))
    return _BY_MODEL[stored.model](stored) if stored.model in _BY_MODEL else stored
