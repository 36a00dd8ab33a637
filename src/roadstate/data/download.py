"""Get a data set's files from the package, the mirror or upstream: checked, and whole or not at all."""

import hashlib
import importlib
import logging
import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx
import pooch

from roadstate.data.source_entry import File, Source
from roadstate.errors import RoadstateError
from roadstate.files import write_text
from roadstate.progress import progress
from roadstate.retries import USER_AGENT, describe_fault, retrying

BUNDLED = Path(__file__).parent / "bundled"
SIMULATORS = Path(__file__).parent / "simulators"
ATTEMPTS = 6  # The waits add up to 62 s, which outlasts Zenodo's limit of requests a minute.
FIRST_WAIT_S = 2.0
TIMEOUT_S = 60.0


def fetch_source(source: Source, folder: Path) -> None:
    """Put every file of `source` in `folder`."""
    name = source.about.name
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if source.simulator:
            _simulate(source.simulator, folder)
        with httpx.Client(headers={"User-Agent": USER_AGENT}, timeout=TIMEOUT_S, follow_redirects=True) as http:
            for file in progress(source.all_files, f"Fetching {name}", unit="file"):
                if local := _local_copy(name, file):
                    _copy(local, file, folder)
                else:
                    _download(http, file, folder)
    except OSError as error:
        raise RoadstateError(f"Cannot fetch {name}: {error}. Check the folder's permissions and free space.") from None


def _simulate(module: str, folder: Path) -> None:
    """Run a simulator, unless this very code has already filled the folder."""
    stamp = folder / ".simulator"
    code = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(SIMULATORS.rglob("*.py"))))
    made = stamp.read_text(encoding="utf-8").splitlines() if stamp.exists() else []
    if made[:1] == [code.hexdigest()] and all((folder / name).exists() for name in made[1:]):
        return
    stamp.unlink(missing_ok=True)
    importlib.import_module(f"roadstate.data.simulators.{module}").write(folder)
    write_text(stamp, "\n".join([code.hexdigest(), *sorted(path.name for path in folder.iterdir())]))


def _retrieve(file: File, origin: str, folder: Path, transfer: Callable[[str, str], object]) -> None:
    """Pooch leaves a right file alone, and puts a new one in place only if its checksum is right: else ValueError."""
    pooch.retrieve(
        origin,
        known_hash=f"md5:{file.md5}",
        fname=file.name,
        path=folder,
        downloader=lambda origin, draft, _: transfer(origin, draft),
    )


def _local_copy(data_set: str, file: File) -> Path | None:
    if file.bundled:
        return BUNDLED / file.name
    if not (mirror := os.environ.get("ROADSTATE_MIRROR")):
        return None
    folder = Path(mirror).expanduser()
    if not folder.is_dir():
        raise RoadstateError(f"ROADSTATE_MIRROR is {mirror}, which is no folder. Correct it or unset it.")
    places = [folder / data_set / file.name, folder / file.name]
    return next((path for path in places if path.is_file()), None)


def _copy(local: Path, file: File, folder: Path) -> None:
    # A file whose checksum only its Zenodo record knows is taken from the mirror as it is.
    file = replace(file, md5=file.md5 or pooch.file_hash(str(local), "md5"))
    try:
        _retrieve(file, str(local), folder, shutil.copyfile)
    except ValueError:
        raise RoadstateError(
            f"{local} is not the published file: its MD5 is not {file.md5}. Replace it, or remove it from the mirror."
        ) from None


def _download(http: httpx.Client, file: File, folder: Path) -> None:
    def attempt() -> None:
        found = _look_up(http, file) if file.record else file
        try:
            _retrieve(found, found.url or "", folder, partial(_transfer, http, found))
        except RoadstateError:
            raise
        except ValueError:
            raise httpx.DecodingError(f"its MD5 is not {found.md5}") from None

    try:
        retrying(ATTEMPTS, FIRST_WAIT_S)(attempt)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise RoadstateError(
            f"Cannot download {file.name} from {file.url or file.record}: {describe_fault(error)}. "
            "Try again later, or put the file in a folder and set ROADSTATE_MIRROR to that folder."
        ) from None


def _look_up(http: httpx.Client, file: File) -> File:
    """The file with the URL and the checksum that its Zenodo record lists."""
    reply = http.get(str(file.record)).raise_for_status()
    try:
        entry = {entry["key"]: entry for entry in reply.json()["files"]}[file.name]
        return replace(file, url=entry["links"]["self"], md5=entry["checksum"].removeprefix("md5:"))
    except (ValueError, KeyError, TypeError):
        raise httpx.DecodingError("the record does not list it") from None


def _transfer(http: httpx.Client, file: File, url: str, draft: str) -> None:
    if not url:
        raise RoadstateError(
            f"{file.name} has no public address. Put it in a folder, and set ROADSTATE_MIRROR to that folder."
        )
    with http.stream("GET", url) as reply, Path(draft).open("wb") as out:
        reply.raise_for_status()
        size = int(reply.headers.get("Content-Length", 0)) or None
        with progress(None, file.name, total=size, unit="B", unit_scale=True) as bar:
            for chunk in reply.iter_bytes():
                out.write(chunk)
                bar.update(reply.num_bytes_downloaded - bar.n)
