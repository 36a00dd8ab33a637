"""Read a data set, mask its dirty readings and run its Great Expectations suite."""

import os
from dataclasses import asdict, replace
from typing import Any

from pipeline.stage import RAW, VALID, VALIDATION, Recipe, read_recipe, run_stage, write_json
from roadstate.data import expectations
from roadstate.data.reading import ReadOptions, read, read_known
from roadstate.records import save_record

FILE_OPTIONS = ("sites", "class_map", "road_marks")


def _read_own(dataset: str, recipe: Recipe) -> Any:
    folder = RAW / dataset
    options = recipe["options"]
    files = {name: folder / options[name] for name in FILE_OPTIONS if name in options}
    data = read(folder / recipe["file"] if recipe["file"] else folder, ReadOptions.parse(options | files))
    return replace(data, about=replace(data.about, **recipe["about"]))


def _portable(data: Any) -> Any:
    """Frames by their paths from the checkout, so that every clone writes the same bytes."""
    paths = getattr(data, "frame_paths", ())
    if not paths:
        return data
    raw = RAW.resolve()
    return replace(data, frame_paths=tuple(str(RAW / os.path.relpath(path, raw)) for path in paths))


def validate(dataset: str) -> None:
    recipe = read_recipe(dataset, "validate")
    data = _read_own(dataset, recipe) if recipe["own"] else read_known(dataset, RAW / dataset)
    findings = expectations.validate(data, VALIDATION / dataset)
    print(findings)
    print(f"Its Data Docs: {(VALIDATION / dataset / 'index.html').absolute().as_uri()}")
    save_record(_portable(data), VALID / dataset / "data")
    write_json(VALID / dataset / "findings.json", asdict(findings))
    counts = {"checks_failed": findings.failed, "readings_masked": sum(findings.masked.values())}
    write_json(VALIDATION / f"{dataset}.json", counts)


if __name__ == "__main__":
    run_stage(validate)
