"""Call a function in a process of its own.

A Dask worker outlives edits to the code and the data, and has a folder and an environment of its own.
A fresh process has the caller's, so it gives the result that the caller would get.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

from roadstate.errors import RoadstateError, one_line


class ProcessLostError(RoadstateError):
    """The process was killed. Another try may get further."""


def call_in_process(call: bytes, folder: str, environment: Mapping[str, str]) -> bytes:
    """Run a pickled function of no arguments in `folder`, and return its pickled result."""
    if not Path(folder).is_dir():
        raise RoadstateError(f"A Dask worker has no folder {folder}. Mount the checkout at the same path on each.")
    with tempfile.TemporaryDirectory() as scratch:
        exchange = Path(scratch, "exchange")
        exchange.write_bytes(call)
        command = [sys.executable, "-m", __name__, str(exchange)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=folder, env={**os.environ, **environment}) as child:
            status = child.wait()
        if status < 0:
            raise ProcessLostError(f"A run was killed by signal {-status}. Check the worker's memory, and run again.")
        if status:
            fault = exchange.with_suffix(".fault")
            raise RoadstateError(fault.read_text() if fault.exists() else "A run crashed. See the Dask worker's log.")
        return exchange.read_bytes()


def _end_with_parent() -> None:
    """Standard input closes when the parent dies, however it dies."""
    os.read(0, 1)
    os._exit(1)


def _main(exchange: Path) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        exchange.write_bytes(pickle.dumps(pickle.loads(exchange.read_bytes())()))
    except Exception as error:
        exchange.with_suffix(".fault").write_text(one_line(error))
        raise


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
