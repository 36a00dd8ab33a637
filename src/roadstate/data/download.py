"""Get a data set's files from the package, the mirror or upstream: checked, and whole or not at all."""

import hashlib
import importlib
import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import httpx
import tenacity

from roadstate.data.source_entry import File, Source
from roadstate.errors import RoadstateError
from roadstate.files import atomic_file, write_text
from roadstate.progress import progress

T = TypeVar("T")

BUNDLED = Path(__file__).parent / "bundled"
SIMULATORS = Path(__file__).parent / "simulators"
ATTEMPTS = 4
FIRST_WAIT_S = 1.0
TIMEOUT_S = 30.0


class _DamagedError(Exception):
    """A reply arrived whole, but is not what was asked for."""


def fetch_source(source: Source, folder: Path) -> None:
    """Put every file of `source` in `folder`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if source.simulator:
            _simulate(source.simulator, folder)
        files = [*source.files, *filter(None, [source.sites])]
        for file in progress(files, f"Fetching {source.about.name}", unit="file"):
            _fetch_file(file, folder / file.name)
    except OSError as error:
        raise RoadstateError(
            f"Cannot fetch {source.about.name}: {error}. Check the folder's permissions and free space."
        ) from None


def _md5(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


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


def _fetch_file(file: File, target: Path) -> None:
    local = _local_copy(file)
    if local:
        # A file whose checksum only its Zenodo record knows is taken from the mirror as it is.
        wanted = file.md5 or _md5(local)
        if _md5(target) != wanted:
            _copy(local, target, wanted)
        return
    if file.record:
        file = _retry(file, lambda: _look_up(file))
    if file.md5 and _md5(target) == file.md5:
        return
    if not file.url:
        raise RoadstateError(
            f"{file.name} has no public address. Put it in a folder, and set ROADSTATE_MIRROR to that folder."
        )
    _retry(file, lambda: _download(file, target))


def _local_copy(file: File) -> Path | None:
    if file.bundled:
        return BUNDLED / file.name
    if not (mirror := os.environ.get("ROADSTATE_MIRROR")):
        return None
    folder = Path(mirror).expanduser()
    if not folder.is_dir():
        raise RoadstateError(f"ROADSTATE_MIRROR is {mirror}, which is no folder. Correct it or unset it.")
    return folder / file.name if (folder / file.name).is_file() else None


def _copy(local: Path, target: Path, md5: str | None) -> None:
    with atomic_file(target) as draft:
        shutil.copyfile(local, draft)
        if _md5(draft) != md5:
            raise RoadstateError(
                f"{local} is not the published file: its MD5 is not {md5}. Replace it, or remove it from the mirror."
            )


def _look_up(file: File) -> File:
    """The file with the URL and the checksum that its Zenodo record lists."""
    reply = httpx.get(str(file.record), timeout=TIMEOUT_S, follow_redirects=True).raise_for_status()
    try:
        entry = {entry["key"]: entry for entry in reply.json()["files"]}[file.name]
        return replace(file, url=entry["links"]["self"], md5=entry["checksum"].removeprefix("md5:"))
    except (ValueError, KeyError, TypeError):
        raise _DamagedError("the record does not list it") from None


def _download(file: File, target: Path) -> None:
    request = httpx.stream("GET", str(file.url), timeout=TIMEOUT_S, follow_redirects=True)
    with request as reply, atomic_file(target) as draft:
        reply.raise_for_status()
        size = int(reply.headers.get("Content-Length", 0)) or None
        with draft.open("wb") as out, progress(None, file.name, total=size, unit="B", unit_scale=True) as bar:
            for chunk in reply.iter_bytes():
                out.write(chunk)
                bar.update(reply.num_bytes_downloaded - bar.n)
        if _md5(draft) != file.md5:
            raise _DamagedError(f"its MD5 is not {file.md5}")


def is_passing_fault(error: BaseException) -> bool:
    """Whether the same request may well succeed later."""
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (408, 429) or error.response.is_server_error
    return isinstance(error, httpx.TransportError | httpx.DecodingError)


def describe_fault(error: BaseException) -> str:
    """A request's fault in a few words."""
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    return " ".join(str(error).split()).rstrip(".") or type(error).__name__


def _retry(file: File, request: Callable[[], T]) -> T:
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_passing_fault) | tenacity.retry_if_exception_type(_DamagedError),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_exponential(multiplier=FIRST_WAIT_S),
        reraise=True,
    )
    try:
        return retrying(request)
    except (httpx.HTTPError, _DamagedError) as error:
        raise RoadstateError(
            f"Cannot download {file.name} from {file.url or file.record}: {describe_fault(error)}. "
            "Try again later, or put the file in a folder and set ROADSTATE_MIRROR to that folder."
        ) from None
