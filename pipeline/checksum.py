"""List the files of one of the user's own data sets, so that `configure` sees a change to any of them."""

from pathlib import Path

from pipeline.imports import file_hash
from pipeline.stage import params, run_stage, write_json
from roadstate.errors import RoadstateError

CHECKSUMS = Path("pipeline/checksums")


def own_files(path: Path) -> dict[str, Path]:
    """A file, or a folder's files, by their names within the data set. Hidden ones are left out."""
    if path.is_file():
        return {path.name: path}
    names = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
    return {name.as_posix(): path / name for name in names if not any(part[0] == "." for part in name.parts)}


def checksum(dataset: str) -> None:
    path = Path(params()["own_data"][dataset]["path"])
    files = own_files(path)
    if not files:
        raise RoadstateError(f"{path} holds no file. Correct own_data.{dataset}.path in params.yaml.")
    write_json(CHECKSUMS / f"{dataset}.json", {name: file_hash(file) for name, file in files.items()})


if __name__ == "__main__":
    run_stage(checksum)
