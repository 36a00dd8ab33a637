"""Fetch a data set's files, simulate them, or copy the user's own."""

import shutil
from importlib import import_module
from pathlib import Path

from pipeline.stage import RAW, read_recipe, run_stage
from roadstate.data.sources import fetch
from roadstate.files import atomic_folder


def _copy(path: Path, names: list[str], folder: Path) -> None:
    origin = path.parent if path.is_file() else path
    with atomic_folder(folder) as draft:
        for name in names:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(origin / name, draft / name)


def download(dataset: str) -> None:
    recipe = read_recipe(dataset, "download")
    if "path" in recipe:
        _copy(Path(recipe["path"]), list(recipe["files"]), RAW / dataset)
    elif "simulator" in recipe:
        # Not through `fetch`, whose mark of the simulators' code would change this output with every one of them.
        with atomic_folder(RAW / dataset) as draft:
            import_module(recipe["simulator"]).write(draft)
    else:
        fetch(dataset, RAW / dataset)


if __name__ == "__main__":
    run_stage(download)
