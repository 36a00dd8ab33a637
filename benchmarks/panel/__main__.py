"""Score the speed models on a panel of roads, with no fit and fitted on 3 days, 4 weeks and the whole training span.

    ./run python benchmarks/panel [--roads NAME ...] [--models NAME ...] [--chronos PYTHON] [--results DIR]

Each result is kept in DIR as soon as it is there, so a run that is stopped goes on where it was. Delete DIR after a
change to a model. PYTHON is the interpreter of an environment with `pip install chronos-forecasting`.
"""

import argparse
import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from chronos_peer import compare
from roads import ROADS, Road
from scoring import DAY_AHEAD, DAYS, HOUR, NO_COVARIATES, Row, score_row

from roadstate.errors import RoadstateError
from roadstate.files import home, write_text
from roadstate.training.device import threads

MODELS = ("pretrained", "speednet", "usual", "gradient-boosting", "mtp")
ROWS = (
    Row("pretrained", HOUR),
    *(Row(model, span) for span in DAYS for model in MODELS),
    Row("speednet", "all", NO_COVARIATES),
    *(Row(model, "all", DAY_AHEAD) for model in ("pretrained", "speednet", "usual")),
)


def kept(path: Path, work: Callable[[], dict] | None) -> dict:
    """What an earlier run left at `path`, or else the result of `work`."""
    if work and not path.exists():
        write_text(path, json.dumps(work()))
    return json.loads(path.read_text()) if path.exists() else {}


def listed(values: list[float] | None, digits: int) -> str:
    return " / ".join(f"{value:.{digits}f}" for value in values) if values else "-"


def interval(draws: np.ndarray) -> str:
    return "{:.3f} to {:.3f}".format(*np.quantile(draws, [0.025, 0.975]))


def attempt(row: Row, road: Callable[[], Road]) -> dict:
    try:
        return score_row(row, road()) if row.fits(road()) else {}
    except RoadstateError as error:
        return {"refused": str(error)}


def print_row(row: Row, result: dict) -> None:
    name = f"| {row.span} | {', '.join(filter(None, (row.model, row.variant)))} |"
    if "refused" in result:
        print(name, result["refused"], "|")
    elif result:
        own = [listed(result.get("mae"), 2), listed(result["macro_f1"], 3), listed(result.get("coverage"), 2)]
        plain = [listed(result["persistence_mae"], 2), listed(result["persistence_macro_f1"], 3)]
        print(name, " | ".join([*own, *plain, f"{result['fitting_s']:.0f}"]), "|", flush=True)


def print_peer(results: dict[str, dict]) -> None:
    print("\n| road | forecasts | pretrained | Chronos-2 | ratio | 95% interval | forecasts/s |\n" + "|---" * 7 + "|")
    for name, one in results.items():
        errors = f"{listed(one['mae'], 2)} | {listed(one['chronos_mae'], 2)}"
        rates = f"{one['rate']:,.0f} against {one['chronos_rate']:.0f}"
        print(f"| {name} | {one['n']:,} | {errors} | {one['ratio']:.3f} | {interval(one['ratio_draws'])} | {rates} |")
    draws = np.mean([one["ratio_draws"] for one in results.values()], axis=0)
    print(f"| mean | | | | {np.mean([one['ratio'] for one in results.values()]):.3f} | {interval(draws)} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--roads", nargs="+", choices=ROADS, default=ROADS)
    parser.add_argument(
        "--models", nargs="*", choices=MODELS, default=MODELS, help="the ones to run; all kept are shown"
    )
    parser.add_argument("--spans", nargs="+", choices=(HOUR, *DAYS), default=(HOUR, *DAYS))
    parser.add_argument("--chronos", type=Path, metavar="PYTHON")
    parser.add_argument("--results", type=Path, metavar="DIR", default=home() / "benchmarks" / "panel")
    arguments = parser.parse_args()

    peers = {}
    for name in arguments.roads:
        road = cache(partial(Road.read, name))
        folder = arguments.results / name
        folder.mkdir(parents=True, exist_ok=True)
        print(f"\n{name}\n\n| given | model | MAE, mph | macro-F1 | coverage | persistence's MAE | its F1 | fit, s |")
        print("|---" * 8 + "|")
        for row in ROWS:
            is_asked = row.model in arguments.models and row.span in arguments.spans
            path = folder / f"{row.model} {row.span} {row.variant}".strip().replace(" ", "-")
            print_row(row, kept(path.with_suffix(".json"), partial(attempt, row, road) if is_asked else None))
        work = arguments.chronos and (
            lambda road=road, folder=folder: compare(road(), arguments.chronos, folder / "chronos.npz")
        )
        if result := kept(folder / "pretrained-chronos.json", work):
            peers[name] = result
    if peers:
        print_peer(peers)


if __name__ == "__main__":
    with threads(1):
        main()
