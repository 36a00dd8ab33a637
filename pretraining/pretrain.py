"""The stage `pretrain`: speednet's shipped weights, from the training spans of public sets."""

import json
from pathlib import Path

import numpy as np
import yaml

from roadstate.data.reading import read
from roadstate.data.types import TimeTable
from roadstate.files import atomic_folder, write_text
from roadstate.models.networks.speednet.module import Size
from roadstate.models.networks.speednet.predictor import Speednet
from roadstate.models.networks.speednet.pretraining import pretrain
from roadstate.models.networks.speednet.settings import SpeednetSettings
from roadstate.records import save_record
from roadstate.tasks.preparation import prepare
from roadstate.training.device import threads

PARAMS = Path("params.yaml")
OUT = Path("out")
TRAINING_SHARE = 0.7


def training_span(name: str) -> TimeTable:
    """For pemsd7m this leaves out the last ten days, which may overlap METR-LA's test span."""
    data = read(name)
    return data.during(slice(int(TRAINING_SHARE * data.grid.steps)))


def validation_errors(predictor: Speednet, name: str) -> dict[str, float]:
    """The mean absolute error in mph at each horizon, on a city's validation span."""
    prepared = prepare(read(name))
    task, index = prepared.task, prepared.split.validation.index
    errors = np.abs(
        predictor.predict(task, prepared.data, index).quantiles[..., 1] - task.target_values(prepared.data, index)
    )
    errors[prepared.split.validation.labels < 0] = np.nan
    return {
        f"validation_mae_{minutes}": float(np.nanmean(column))
        for minutes, column in zip(task.horizons, errors.T, strict=True)
    }


def main() -> None:
    params = yaml.safe_load(PARAMS.read_bytes())["pretrain"]
    cities = {name: share for name, share in params["cities"].items() if name != params["held_out"]}
    rounds = [SpeednetSettings.parse(settings) for settings in params["rounds"]]
    tables = [training_span(name) for name in cities]
    shipped = pretrain(tables, list(cities.values()), rounds, Size(**params["size"]), params["seed"])
    with atomic_folder(OUT / "weights") as draft:
        save_record(shipped, draft / "pretrained")
    metrics: dict[str, object] = {"samples": shipped.samples}
    metrics |= {"last_times": {table.about.name: str(table.times[-1]) for table in tables}}
    if params["held_out"]:
        metrics |= validation_errors(Speednet(SpeednetSettings(), shipped.weights), params["held_out"])
    write_text(OUT / "metrics.json", json.dumps(metrics, indent=1) + "\n")


if __name__ == "__main__":
    with threads(1):
        main()
