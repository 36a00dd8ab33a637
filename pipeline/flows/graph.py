"""DVC's stage graph, run from one process. This is the only module that uses DVC's internals.

DVC decides what has changed and records each result, as in `dvc repro`. It is loaded once, where a `dvc` command
for each stage would read the whole graph each time, and it is locked only between commands.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import networkx
import psutil
from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.repo import Repo
from dvc.repo.reproduce import collect_stages, get_active_graph, plan_repro
from dvc.rwlock import rwlock
from dvc.stage.cache import RunCacheNotFoundError

from roadstate.errors import RoadstateError, one_line


class StageError(RoadstateError):
    """A stage failed. With `passing`, another try may succeed."""

    def __init__(self, message: str, passing: bool = False) -> None:
        super().__init__(message)
        self.passing = passing


class StageGraph:
    """The targets, or all stages, and all that they depend on. Its methods may be called from several threads."""

    def __init__(self, targets: Sequence[str] = ()) -> None:
        self._threads, self._running, self._stopped = threading.Lock(), set[psutil.Process](), False
        self._repo = Repo(_wait_for_lock=True)
        with self._turn():
            graph = networkx.transitive_reduction(get_active_graph(self._repo.index.graph))
            planned = plan_repro(graph, collect_stages(self._repo, targets or ["dvc.yaml"]))
        self._stages = {stage.addressing: stage for stage in planned}
        self.upstream = {stage.addressing: [one.addressing for one in graph.successors(stage)] for stage in planned}
        self.waiting = {stage.addressing: len(networkx.ancestors(graph, stage)) for stage in planned}
        """How many stages come after each."""

    @contextmanager
    def _turn(self) -> Iterator[None]:
        try:
            with self._threads, self._repo.lock:
                yield
        except LockError as error:
            raise StageError(f"Another DVC command is at work: {one_line(error)}", passing=True) from None
        except DvcException as error:
            raise StageError(f"DVC: {one_line(error)}") from None

    def changed(self, name: str) -> bool:
        """Whether the stage must run. Ask once those upstream are done."""
        try:
            with self._turn():
                return self._stages[name].changed()
        except StageError as error:
            if not error.passing:
                raise
            return True

    def _claim(self, stage: Any) -> Any:
        """The lock by which DVC keeps other commands off a running stage's files. It knows its holder by argv."""
        paths = ([entry.fs_path for entry in entries] for entries in (stage.deps, stage.outs))
        hardlink = self._repo.config["core"].get("hardlink_lock", False)
        return rwlock(self._repo.tmp_dir, self._repo.fs, " ".join(sys.argv), *paths, hardlink)

    def _restore(self, stage: Any) -> bool:
        try:
            self._repo.stage_cache.restore(stage)
        except RunCacheNotFoundError:
            stage.save_deps()
            return False
        return True

    def run(self, name: str, log: Callable[[str], None]) -> None:
        """Take the outputs from DVC's run cache or run the command, then record them in dvc.lock."""
        stage, claim = self._stages[name], ExitStack()
        try:
            with self._turn():
                claim.enter_context(self._claim(stage))
                stage.remove_outs()
                restored = self._restore(stage)
            if restored:
                log("Restored from DVC's run cache.")
            else:
                self._execute(stage, log)
            with self._turn():
                stage.save(run_cache=all(out.use_cache or out.is_metric or out.is_plot for out in stage.outs))
                stage.commit()
                stage.dump(update_pipeline=False)
        finally:
            with self._turn():
                claim.close()

    def _execute(self, stage: Any, log: Callable[[str], None]) -> None:
        own = {"DVC_ROOT": self._repo.root_dir, "DVC_STAGE": stage.addressing, "PYTHONUNBUFFERED": "1"}
        for command in stage.cmd if isinstance(stage.cmd, list) else stage.cmd.splitlines():
            last = f"> {command}"
            log(last)
            if self._stopped:
                raise StageError("The run was stopped.")
            with psutil.Popen(
                command, shell=True, cwd=stage.wdir, env=os.environ | own,
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace",
            ) as child:  # fmt: skip
                self._running.add(child)
                for last in filter(None, map(str.strip, child.stdout)):
                    log(last)
            self._running.discard(child)
            if status := child.returncode:
                # A shell gives a killed command's signal as 128 + its number.
                killed = not 0 < status <= 128
                cause = "It was killed, perhaps for want of memory." if killed else last.removeprefix("error: ")
                raise StageError(cause, passing=not self._stopped and (killed or stage.name.startswith("download")))

    def stop(self) -> None:
        """End the commands that still run. Their checkpoints stay."""
        self._stopped = True
        for child in list(self._running):
            with suppress(psutil.NoSuchProcess):
                for process in (*child.children(recursive=True), child):
                    process.terminate()
