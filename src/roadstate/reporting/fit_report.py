"""The report in a model folder: `report.md` and its figures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from roadstate.artifacts.folder import REPORT
from roadstate.data.expectations import Findings
from roadstate.data.routes import Route
from roadstate.evaluation.baselines import USUAL
from roadstate.evaluation.comparisons import Comparison
from roadstate.evaluation.scoring import FALSE_ALARM_RATE, Scored
from roadstate.reporting import figures, markdown
from roadstate.reporting.data_facts import data_facts
from roadstate.reporting.markdown import Markdown, table
from roadstate.reporting.report_figures import drawn_names, report_figure
from roadstate.reporting.verdict import Verdict
from roadstate.reporting.views.base import views_of
from roadstate.tasks.preparation import Prepared
from roadstate.tasks.scores import MEASURES, ONSET_MEASURES, VALUE_MEASURES, per_class


def _by_horizon(scored: Scored, header: Sequence[str], rows: Sequence[Sequence[Any]], left: int = 0) -> Markdown:
    """A table whose rows begin with minutes, which series do not have."""
    if not scored.model.task.horizons_min:
        return table(header, [row[1:] for row in rows], left)
    return table(["horizon", *header], [[figures.horizon_name(row[0]), *row[1:]] for row in rows], left + 1)


def _split(prepared: Prepared) -> Markdown:
    views = views_of(prepared.task)
    split = prepared.split
    parts = {"training": split.train, "validation": split.validation, "test": split.test}
    extents = {name: views.extent(prepared.data, part.index) for name, part in parts.items()}
    rows = [[name, *extents[name].values(), len(part)] for name, part in parts.items()]
    return table(["part", *extents["test"], views.sample_name], rows)


def _classes(scored: Scored, drawn: list[str]) -> Markdown:
    classes = scored.model.task.classes
    names = [name if name == short else f"{name} ({short})" for name, short in zip(classes, drawn, strict=True)]
    rows = []
    for column, minutes in scored.horizons.items():
        counts = scored.confusion(column)
        figures_ = zip(names, counts.sum(axis=1).tolist(), *per_class(counts), strict=True)
        rows += [[minutes, name, n, *(scores if n else [None] * 3)] for name, n, *scores in figures_]
    return _by_horizon(scored, ["class", "n", "precision", "recall", "F1"], rows, left=1)


def _baselines(scored: Scored, comparisons: Sequence[Comparison]) -> Markdown:
    rows = []
    for one in comparisons:
        gain = [f"{one.gain:+.3f}", one.interval_text(), one.outcome]
        rows.append([one.minutes, one.baseline_name, one.measure, one.ours, one.theirs, *gain])
    header = ["baseline", "measure", "the model's", "the baseline's", "gain", "95% interval", "the model is"]
    return _by_horizon(scored, header, rows, left=2)


def _values(scored: Scored, rows: list[dict[str, Any]]) -> Markdown | None:
    lines = []
    for row in rows:
        for name, scores in ({row["model"]: row} | row["against"]).items():
            if scores["mae"] is not None:
                lines.append([row["horizon_min"], name, *(scores[measure] for measure in VALUE_MEASURES)])
    return _by_horizon(scored, ["model", "MAE", "RMSE", "coverage"], lines, left=1) if lines else None


def _onsets(scored: Scored, rows: list[dict[str, Any]]) -> Markdown | None:
    lines = [
        [row["horizon_min"], *(row[name] for name in ONSET_MEASURES), row["against"][USUAL]["onset_ap"]]
        for row in rows
        if "onset_share" in row
    ]
    header = ["turn", "average precision", "recall", "false alarms", "usual's average precision"]
    return _by_horizon(scored, header, lines) if lines else None


def write_fit_report(
    folder: Path,
    scored: Scored,
    prepared: Prepared,
    findings: Findings,
    notes: tuple[str, ...],
    *,
    rows: list[dict[str, Any]],
    verdict: Verdict,
    refitted: bool,
    routes: Sequence[Route] = (),
) -> None:
    """Write the report on the held-out part. `rows` are the `compared_rows` of `scored`."""
    model, data, curve = scored.model, scored.data, scored.model.training.curve
    drawn = drawn_names(model.task.classes)
    matrices = {figures.horizon_name(minutes): scored.confusion(column) for column, minutes in scored.horizons.items()}
    scores = [[row["horizon_min"], row["n_test"], *(row[name] for name in MEASURES)] for row in rows]
    views = views_of(model.task)
    farthest = max(verdict.comparisons, key=lambda one: one.minutes or 0)
    text = markdown.render(
        __package__,
        "fit_report.md",
        model=model,
        about=data.about,
        verdict=verdict,
        refitted=refitted,
        facts=data_facts(data, model.task),
        notes=[*notes, *findings.lines()],
        split=_split(prepared),
        scores=_by_horizon(scored, ["n", "accuracy", "macro precision", "macro recall", "macro-F1"], scores),
        baselines=_baselines(scored, verdict.comparisons),
        views=views,
        values=_values(scored, rows),
        onsets=_onsets(scored, rows),
        spells=scored.spells(),
        false_alarms=f"{FALSE_ALARM_RATE:.0%}",
        classes=_classes(scored, drawn),
        confusion=report_figure(folder, "confusion", "Confusion matrices", figures.confusion_figure(matrices, drawn)),
        curves=curve and report_figure(folder, "curves", "Scores by epoch", figures.curves_figure({model.name: curve})),
        bottlenecks=views.bottlenecks(folder, model.task, data, routes),
        places=views.places(folder, scored, farthest),
    )
    (folder / REPORT).write_text(text, encoding="utf-8")
