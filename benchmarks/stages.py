"""Time and peak memory of the DVC stages on a small and a large speed table, and of `dvc repro` with nothing to do.

    ./run python -m benchmarks.stages

The stages run in a scratch folder, on `pems-bay-16` and on `metr-la`, which has 8.5 times the readings. `train` fits
`mtp` with `epochs=1`. `dvc repro` is timed in the checkout, and only if that is up to date.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ruamel.yaml import YAML

from benchmarks.commands import HEADER, measure

ROOT = Path(__file__).parents[1]
DATASETS = ("pems-bay-16", "metr-la")
STAGES = (
    "download {}",
    "validate {}",
    *(f"{stage} {{}}" for stage in ("label", "split", "encode", "augment")),
    *(f"{stage} {{}} mtp" for stage in ("train", "evaluate")),
)


def main() -> None:
    print(HEADER)
    if subprocess.run(["dvc", "status", "--quiet"], cwd=ROOT, capture_output=True).returncode == 0:
        measure("`dvc repro` with nothing to do", ["dvc", "repro"], ROOT)
    params = YAML().load(ROOT / "params.yaml")
    params["preset"]["congestion"] |= {"datasets": list(DATASETS), "models": ["mtp"], "seeds": 1}
    params["preset"]["congestion"]["ablate"]["datasets"] = []
    params["preset"]["settings"] = {"mtp": {"congestion": {"epochs": 1}}}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(ROOT / "requirements.lock", folder)
        YAML().dump(params, folder / "params.yaml")
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        os.environ |= {"PYTHONPATH": str(ROOT), "ROADSTATE_HOME": str(folder / "home")}
        for line in ("configure", *(stage.format(dataset) for dataset in DATASETS for stage in STAGES)):
            measure(f"`{line}`", [sys.executable, "-m", *f"pipeline.{line}".split()], folder)


if __name__ == "__main__":
    main()
