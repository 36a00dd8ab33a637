"""DVC, through its commands. It decides what has changed and records each result, as under `dvc repro`."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

from roadstate.errors import RoadstateError

# Without the flag, commands that run side by side fail on DVC's lock.
DVC = (sys.executable, "-m", "dvc", "--wait-for-lock")
_DOT_LINE = re.compile(r'^"?(.+?)"?(?: -> "?(.+?)"?)?;$', re.MULTILINE)
_EXIT_STATUS = re.compile(r"exited with (-?\d+)")
_FILES_HELD = re.compile(r"is busy, it is being blocked by|Unable to acquire lock")


class StageError(RoadstateError):
    """A stage failed. With `passing`, another try may succeed."""

    def __init__(self, message: str, passing: bool = False) -> None:
        super().__init__(message)
        self.passing = passing


def _ask(*arguments: str) -> str:
    done = subprocess.run([*DVC, *arguments], capture_output=True, text=True)
    if done.returncode:
        said = " ".join(done.stderr.split()).removeprefix("ERROR: ")
        raise StageError(f"DVC: {said}", passing=bool(_FILES_HELD.search(said)))
    return done.stdout


def upstream_stages(targets: Iterable[str]) -> dict[str, set[str]]:
    """The targets and all that they depend on, each with the stages whose outputs it reads."""
    upstream: dict[str, set[str]] = defaultdict(set)
    for target in targets:
        for stage, reader in _DOT_LINE.findall(_ask("dag", "--dot", "--", target)):
            upstream.setdefault(stage, set())
            if reader:
                upstream[reader].add(stage)
    return dict(upstream)


def changed_stages(stages: set[str]) -> set[str]:
    """Those that must run, as their inputs stand now. All of them, if another command holds their files."""
    try:
        return stages & json.loads(_ask("status", "--json", "--", *sorted(stages))).keys()
    except StageError as error:
        if not error.passing:
            raise
        return stages


class StageRunner:
    """Runs single stages, from several threads."""

    def __init__(self) -> None:
        self._running: set[psutil.Popen] = set()
        self._stopped = False

    def run(self, stage: str, log: Callable[[str], None]) -> None:
        """Run the stage, or take its outputs from DVC's run cache, and record them in dvc.lock."""
        if self._stopped:
            raise StageError("The run was stopped.")
        lines = []
        with psutil.Popen(
            [*DVC, "repro", "--single-item", "--", stage],
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as dvc:
            self._running.add(dvc)
            for line in filter(None, map(str.strip, dvc.stdout)):
                lines.append(line)
                log(line)
        self._running.discard(dvc)
        if dvc.returncode:
            raise self._fault(stage, lines, dvc.returncode)

    def _fault(self, stage: str, lines: list[str], dvc_status: int) -> StageError:
        """DVC ends with its own error, which gives the command's status. The line before is the command's last."""
        if self._stopped:
            return StageError("The run was stopped.")
        start = max((number for number, line in enumerate(lines) if line.startswith("ERROR: ")), default=0)
        said = " ".join(lines[start:]).removeprefix("ERROR: ")
        exited = _EXIT_STATUS.search(said)
        status = int(exited[1]) if exited else dvc_status
        # A shell gives a killed command's signal as 128 + its number. DVC's own status for a fault is 255.
        if status < 0 or 128 < status < 160:
            return StageError("It was killed, perhaps for want of memory.", passing=True)
        if not exited:
            return StageError(f"DVC: {said}", passing=bool(_FILES_HELD.search(said)))
        return StageError(lines[start - 1].removeprefix("error: "), passing=stage.startswith("download"))

    def stop(self) -> None:
        """End the commands that still run. Their checkpoints stay."""
        self._stopped = True
        for dvc in list(self._running):
            with suppress(psutil.NoSuchProcess):
                for process in (*dvc.children(recursive=True), dvc):
                    process.terminate()
