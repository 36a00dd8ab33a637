"""The flows that keep a model in service: collect data, retrain on it, and score it."""

# Prefect's form has no box for a mapping that may be None, so the defaults are empty ones. Nothing changes them.
# ruff: noqa: B006

from functools import partial
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from pipeline.flows.wiring import in_one_line, link_data_docs, result_of, step, tracked_flow
from roadstate.files import home
from roadstate.progress import progress_to
from roadstate.reporting.markdown import escape, table
from roadstate.tracking.registered import RegistryDownError

WARNINGS_SHOWN = 50


def _name() -> str:
    given = flow_run.parameters
    return " ".join(filter(None, [flow_run.flow_name, given.get("model"), "on", Path(given["data"]).name]))


def _registry_down(error: Exception) -> bool:
    return isinstance(error, RegistryDownError)


def _tell(key: str, lines: list[str], *tables: str) -> None:
    for line in lines:
        get_run_logger().info("%s", line)
    create_markdown_artifact("\n\n".join([*map(escape, lines), *tables]), key=key)


@flow(flow_run_name=_name)
@in_one_line
def retrain(
    data: str,
    model: str | None = None,
    name: str | None = None,
    seed: int = 0,
    settings: dict[str, Any] = {},
    options: dict[str, Any] = {},
    allow_poor_data: bool = False,
) -> None:
    """Validate, measure drift, train a challenger, and make it the champion if it wins on recent data.

    Args:
        data: A file, a folder or a known data set's name. A relative path starts at the checkout.
        model: The challenger's architecture, such as gradient-boosting. The task's best by default.
        name: The registered model. By default the data's task, such as congestion.
        seed: Seeds the training.
        settings: Changes to the model's settings, as `fit --set` takes them.
        options: How to read the data, such as {"unit": "kmh"}.
        allow_poor_data: Go on although over 20% of the readings or 50% of the labels are missing.
    """
    from roadstate.operations.retrain import data_docs
    from roadstate.operations.retrain import retrain as work

    def call() -> Any:
        say = partial(get_run_logger().info, "%s")
        with progress_to(say):
            return work(
                data,
                model,
                name=name,
                seed=seed,
                settings=settings,
                options=options,
                allow_poor_data=allow_poor_data,
                say=say,
            )

    with tracked_flow() as run_id:
        done = result_of(step("retrain", call, _registry_down)(return_state=True))
        link_data_docs(run_id, {Path(data).name: data_docs(done.name)})
    _tell("retrain", done.lines(), *([table(["drift in", "PSI"], done.drift.psi.items())] if done.drift else []))


@flow(flow_run_name=_name)
@in_one_line
def score(
    data: str,
    name: str | None = None,
    out: str | None = None,
    false_alarm_rate: float = 0.05,
    options: dict[str, Any] = {},
) -> None:
    """Write the champion's latest predictions, warnings and page.

    Args:
        data: A file or a folder with the latest readings. A relative path starts at the checkout.
        name: The registered model. By default the only one, or else the one named for the data's task.
        out: The folder to write to. By default scores/NAME in roadstate's home.
        false_alarm_rate: The share of sites that stay clear and are warned.
        options: How to read the data, such as {"unit": "kmh"}.
    """
    from roadstate.operations.score import score as work

    call = partial(work, data, name=name, out=out, false_alarm_rate=false_alarm_rate, options=options)
    done = result_of(step("score", call, _registry_down)(return_state=True))
    if done.warnings is None:
        _tell("score", done.lines())
    else:
        shown = done.warnings.select("site", "time", "horizon_min", "p_onset").head(WARNINGS_SHOWN)
        _tell("score", done.lines(), table(shown.columns, shown.rows()))


@flow(flow_run_name="collect digitraffic")
@in_one_line
def collect(
    out: str | None = None,
    stations: list[str] | str | None = None,
    area: list[float] | str | None = None,
    options: dict[str, Any] = {},
) -> None:
    """Bring a store of Digitraffic's frames and readings up to date. The client does its own retries.

    Args:
        out: The store. By default digitraffic in roadstate's home.
        stations: Cameras or views, such as C03558,C0150302. The store remembers them.
        area: Or every camera within west,south,east,north.
        options: The other flags of `roadstate collect digitraffic`, such as {"hours": 6}.
    """
    from roadstate.data.digitraffic.collect import collect as work
    from roadstate.data.digitraffic.options import CollectOptions

    chosen = {key: value for key, value in {"stations": stations, "area": area}.items() if value}
    folder = out or home() / "digitraffic"
    done = work(folder, CollectOptions.parse(options | chosen))
    added = f"Added {done.rows:,} rows and {done.frames:,} frames of {done.sites:,} cameras to {folder}."
    _tell("collect", [added, *done.notes])
