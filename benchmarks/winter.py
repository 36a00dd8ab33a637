"""The default surface model beside its members and persistence, with the gain from a weather forecast.

    ./run python -m benchmarks.winter [DATA] [--model DIR] [--span validation] [--threads N]

If DIR holds no model, the default is fitted there first.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import roadstate
from roadstate.data.reading import read
from roadstate.evaluation.scoring import Scored, score
from roadstate.features.weather.hindsight import with_hindsight
from roadstate.files import home
from roadstate.models.fitting import calibrate, fit_model
from roadstate.models.model import Model
from roadstate.models.predictor import Forecast
from roadstate.models.registry import member_names, model_settings
from roadstate.tasks.preparation import Prepared, prepare
from roadstate.training.device import threads

ERRORS = (0, 0.5, 1, 2, 4)
"""As multiples of the error that training takes a real forecast to have."""
BY_HORIZON = {
    "macro-F1": "macro_f1",
    "onsets' average precision": "onset_average_precision",
    "road temperature, MAE in °C": "mae",
    "its 80% interval covers": "coverage",
}
BY_EVENT = ("spells warned of", "median lead, min", "false alarms a site and week")


def show(name: str, scored: Scored) -> None:
    rows = scored.rows()
    cells = [" / ".join(f"{row[key]:.3f}" for row in rows if row.get(key) is not None) for key in BY_HORIZON.values()]
    spells = scored.spells()
    if spells and spells.median_lead_min:
        cells += [f"{spells.warned_share:.0%} of {spells.spells:,}", f"{spells.median_lead_min:.0f}"]
        cells += [f"{spells.false_alarms_per_site_week:.1f}"]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def members(model: Model, prepared: Prepared) -> dict[str, Model]:
    """Each as it would be if fitted by itself."""
    alone = {}
    for name, part in zip(member_names(model.name), model.predictor.members(), strict=True):
        training = replace(model.training, name=name, calibration=calibrate(part, prepared)[0])
        alone[name] = Model(task=model.task, predictor=part, training=training)
    return alone


def with_later_observations(scored: Scored, error: float) -> Scored:
    """The same answers, corrected by a forecast that is made from what the neighbours measured later."""
    model = scored.model
    task = model.task
    count = len(scored.samples)
    index = scored.samples.index if scored.values is None else scored.values.index
    told = with_hindsight(task.road_record(scored.data), task.forecast_hours, error, seed=99)
    logits = np.zeros((len(index), *scored.probabilities.shape[1:]), np.float32)
    logits[:count] = np.log(np.maximum(scored.probabilities, 1e-30))
    before = Forecast(logits, scored.values and scored.values.quantiles)
    after = model.supplements["coming-weather"].apply(task, told, index, before)
    probabilities = after.probabilities()[:count]
    values = scored.values and replace(scored.values, quantiles=after.quantiles)
    return replace(
        scored, probabilities=probabilities, predicted=model.calibration.decide(probabilities), values=values
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", default="eismoinfo")
    parser.add_argument("--model", type=Path, metavar="DIR")
    parser.add_argument("--span", choices=("test", "validation"), default="test")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()

    data = read(arguments.data)
    folder = arguments.model or home() / "benchmarks" / f"{data.about.name}-winter"
    if not folder.exists():
        roadstate.fit(data, folder, threads=arguments.threads)
    model = roadstate.load(folder)
    prepared = replace(prepare(data), task=model.task)
    samples = getattr(prepared.split, arguments.span)
    if arguments.span == "validation":
        data = model.task.before_test(data, prepared.split)

    print(f"{data.about.name}, {arguments.span} span, horizons {' / '.join(map(str, model.task.horizons_min))} min\n")
    print(f"| | {' | '.join([*BY_HORIZON, *BY_EVENT])} |\n{'|---' * (1 + len(BY_HORIZON) + len(BY_EVENT))}|")
    with threads(arguments.threads):
        scored = score(model, data, samples)
        show(f"`{model.name}`", scored)
        others = members(model, prepared) if len(model.predictor.members()) > 1 else {}
        others["persistence"] = fit_model(prepared, "persistence", model_settings("persistence", "surface"))
        for name, other in others.items():
            show(f"`{name}`", score(other, data, samples))
        for error in ERRORS if "coming-weather" in model.supplements else ():
            show(f"upper bound: later observations, error × {error:g}", with_later_observations(scored, error))


if __name__ == "__main__":
    main()
