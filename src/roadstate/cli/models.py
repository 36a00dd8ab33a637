"""The commands that fit a model and use it."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from roadstate.api.outputs import check_outputs, check_suffix, is_map
from roadstate.cli.flags import DataArgument, ForecastOption, ModelArgument, assignments, reads_data, say, write_table
from roadstate.errors import RoadstateError
from roadstate.models.registry import MODELS

if TYPE_CHECKING:
    from roadstate.evaluation.spells import SpellScores
    from roadstate.models.model import Model
    from roadstate.reporting.views.timed import TimeViews

PretrainedChanges = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="For `pretrained`: horizons_min or holidays.")
]
RoutesOption = Annotated[
    Path | None, typer.Option(help="A table of route,site,length_km (or length_miles), in driving order.")
]
MODEL_HELP = f"The task's best by default. One of {', '.join(MODELS)}, or several joined as A+B."

SHOWN = {
    "accuracy": "accuracy {:.4f}",
    "macro_f1": "macro-F1 {:.4f}",
    "onset_ap": "onset average precision {:.4f}",
    "mae": "MAE {:.2f} {unit}",
    "rmse": "RMSE {:.2f}",
    "coverage": "coverage {:.1%}",
}


def _show(rows: list[dict[str, Any]], spells: "SpellScores | None", model: "Model") -> None:
    from roadstate.reporting.views.base import views_of

    unit = views_of(model.task).value_unit

    def listed(scores: dict[str, Any]) -> str:
        return ", ".join(text.format(scores[key], unit=unit) for key, text in SHOWN.items() if scores[key] is not None)

    for row in rows:
        ahead = "" if row["horizon_min"] is None else f", {row['horizon_min']} min ahead"
        typer.echo(f"{row['model']} on {row['dataset']}{ahead}: {listed(row)} (n = {row['n_test']:,})")
        for name, scores in row["against"].items():
            if listed(scores):
                typer.echo(f"  {name}: {listed(scores)}")
    if spells:
        say([spells.sentence(cast("TimeViews", views_of(model.task)).trouble)])


@reads_data
def fit(
    data: DataArgument,
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    model: Annotated[str | None, typer.Option(help=MODEL_HELP)] = None,
    seed: Annotated[int, typer.Option(help="Seeds the training.")] = 0,
    changes: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")] = None,
    refit: Annotated[bool, typer.Option("--refit", help="After the report, train on everything, for use.")] = False,
    threads: Annotated[int | None, typer.Option(min=1, help="CPU threads to train on.")] = None,
    routes: RoutesOption = None,
    forecast: ForecastOption = None,
    **options: Any,
) -> None:
    """Train a model, and report on data that was held out."""
    from roadstate.api.fit import fit

    settings = assignments(changes or [])
    fitted = fit(
        data,
        out,
        model=model,
        seed=seed,
        settings=settings,
        refit=refit,
        threads=threads,
        routes=routes,
        forecast=forecast,
        **options,
    )
    say([*fitted.notes, *fitted.findings.lines()])
    _show(fitted.scores, fitted.spells, fitted.model)
    say([str(fitted.verdict), f"Wrote the model to {out}. Its report is {out / 'report.md'}."])


@reads_data
def evaluate(
    model: ModelArgument,
    data: DataArgument,
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of objects, one for each horizon.")] = False,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Score only readings before this time.")] = None,
    changes: PretrainedChanges = None,
    forecast: ForecastOption = None,
    **options: Any,
) -> None:
    """Score a model on labelled data that it was not fitted on, beside persistence and usual."""
    from roadstate.api.evaluate import evaluate
    from roadstate.api.inputs import load
    from roadstate.evaluation.baselines import EVALUATION_KEYS

    loaded = load(model, assignments(changes or []))
    evaluation = evaluate(loaded, data, until=until, forecast=forecast, **options)
    say([*evaluation.notes, f"Left out {evaluation.left_out:,} samples that the model was fitted on."])
    if as_json:
        typer.echo(json.dumps([{key: row[key] for key in EVALUATION_KEYS} for row in evaluation.scores], indent=1))
    else:
        _show(evaluation.scores, evaluation.spells, loaded)


@reads_data
def predict(
    model: ModelArgument,
    data: DataArgument,
    out: Annotated[Path, typer.Option(help="The file to write: .csv, .parquet or .geojson.")],
    latest: Annotated[bool, typer.Option("--latest", help="Answer once a site, as of the data's last time.")] = False,
    warnings: Annotated[Path | None, typer.Option(help="Also list the coming onsets in this file.")] = None,
    false_alarm_rate: Annotated[float, typer.Option(help="The share of sites that stay clear and are warned.")] = 0.05,
    html: Annotated[Path | None, typer.Option(help="Also write a page of the latest answers, to open offline.")] = None,
    routes: RoutesOption = None,
    routes_out: Annotated[
        Path | None, typer.Option(help="The file for the travel times. For --out now.csv it is now-routes.csv.")
    ] = None,
    changes: PretrainedChanges = None,
    forecast: ForecastOption = None,
    **options: Any,
) -> None:
    """Answer for new data. It needs no labels."""
    from roadstate.api.inputs import load
    from roadstate.api.predict import predict
    from roadstate.artifacts.folder import own_files
    from roadstate.evaluation.predictions import check_warnings
    from roadstate.evaluation.travel import travel_notes
    from roadstate.reporting.geojson import answer_shapes

    if routes_out and not routes:
        raise RoadstateError("--routes-out names the file for the routes' travel times. Give --routes too.")
    routes_out = routes and (routes_out or out.with_name(f"{out.stem}-routes{out.suffix}"))
    loaded = load(model, assignments(changes or []))
    inputs = [data, forecast, routes, options["sites"], options["class_map"], *own_files(model)]
    check_outputs([out, warnings, html, routes_out], inputs)
    for path in filter(None, (out, routes_out)):
        check_suffix(path)
    if warnings or (html and loaded.task.horizons_min):
        check_warnings(loaded, false_alarm_rate)
    is_mapped = any(map(is_map, (out, warnings, routes_out)))
    if is_mapped and not loaded.task.horizons_min:
        raise RoadstateError(f"GeoJSON is for sites, and the model is for {loaded.task.name}. Write .csv or .parquet.")
    predictions = predict(loaded, data, latest=latest, forecast=forecast, routes=routes, **options)
    of_sites, of_routes, notes = answer_shapes(predictions) if is_mapped else (None, None, [])
    say([*predictions.notes(), *notes])
    write_table(predictions.table(), out, of_sites)
    if warnings:
        write_table(predictions.warnings(false_alarm_rate), warnings, of_sites)
    if routes_out:
        travel_times = predictions.travel_times()
        say(travel_notes(travel_times))
        write_table(travel_times, routes_out, of_routes)
    if html:
        from roadstate.reporting.page import write_page

        write_page(predictions, html, false_alarm_rate)
        say([f"Wrote the page {html}."])
