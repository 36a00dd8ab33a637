"""The report in a model folder: `report.md` and its figures."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from roadstate.artifacts.folder import FIGURES, REPORT
from roadstate.data.expectations import Findings
from roadstate.data.grid_columns import time_text
from roadstate.data.types import TimeTable
from roadstate.evaluation import slices
from roadstate.evaluation.scoring import FALSE_ALARM_RATE, Scored
from roadstate.reporting import figures, markdown
from roadstate.reporting.data_facts import data_facts
from roadstate.reporting.heat_map import heat_map
from roadstate.reporting.markdown import Markdown, table
from roadstate.reporting.verdict import Comparison, Verdict
from roadstate.tasks.preparation import Prepared
from roadstate.tasks.scores import MEASURES, per_class

WORST = 5
FEW_SAMPLES = 20
"""A site or an hour with fewer is ranked after all the others."""
ONSET_FIGURES = ("onset_share", "onset_average_precision", "onset_recall", "onset_false_alarms")


def _drawn(names: Sequence[str]) -> list[str]:
    """The names as figures show them: by number where the font lacks a letter, or where a name is too long."""
    letters = get_font(findfont(FontProperties())).get_charmap()
    return [
        name
        if len(name) <= figures.LABEL_LENGTH and all(ord(letter) in letters for letter in name)
        else f"No. {number}"
        for number, name in enumerate(names, start=1)
    ]


def _by_horizon(scored: Scored, header: Sequence[str], rows: Sequence[Sequence[Any]], left: int = 0) -> Markdown:
    """A table whose rows begin with minutes, which series do not have."""
    if not scored.model.task.horizons_min:
        return table(header, [row[1:] for row in rows], left)
    return table(["horizon", *header], [[figures.horizon_name(row[0]), *row[1:]] for row in rows], left + 1)


def _split(prepared: Prepared) -> Markdown:
    data, split, rows = prepared.data, prepared.split, []
    for name, part in {"training": split.train, "validation": split.validation, "test": split.test}.items():
        ends = []
        if isinstance(data, TimeTable):
            ends = [time_text(data, index // len(data.sites)) for index in (part.index.min(), part.index.max())]
        rows.append([name, *ends, len(part)])
    return table(["part", "from", "to", "samples"] if isinstance(data, TimeTable) else ["part", "cases"], rows)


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
        gain = [f"{one.ours - one.theirs:+.3f}", one.interval_text(), one.outcome]
        rows.append([one.minutes, one.baseline_name, one.measure, one.ours, one.theirs, *gain])
    header = ["baseline", "measure", "the model's", "the baseline's", "gain", "95% interval", "the model is"]
    return _by_horizon(scored, header, rows, left=2)


def _worst(
    heading: str, names: Sequence[str], cut: Callable[[Scored, int], np.ndarray], scored: Scored, against: Comparison
) -> Markdown:
    ours, theirs = cut(scored, against.column), cut(against.baseline, against.column)
    sizes = ours.sum(axis=(1, 2))
    errors = [1 - np.trace(counts, axis1=1, axis2=2) / np.maximum(sizes, 1) for counts in (ours, theirs)]
    order = [group for group in np.lexsort((-errors[0], sizes < FEW_SAMPLES)) if sizes[group]][:WORST]
    rows = [[names[group], int(sizes[group]), *(f"{share[group]:.1%}" for share in errors)] for group in order]
    return table([heading, "n", "wrong", f"{against.baseline_name} wrong"], rows)


def _figure(folder: Path, name: str, description: str, figure: Figure) -> Markdown:
    figures.save(figure, folder / FIGURES / f"{name}.png")
    return markdown.image(f"{FIGURES}/{name}.png", description)


def _places(folder: Path, scored: Scored, data: TimeTable, against: Comparison) -> dict[str, Any]:
    """Where and when the model errs, at one horizon."""
    ids = [site.id for site in data.sites]
    names = [f"{site.id}{f', {site.name}' * bool(site.name)} (No. {n})" for n, site in enumerate(data.sites, start=1)]
    picture = heat_map(scored, data, against.column, scored.model.task.classes, _drawn(ids))
    return {
        "horizon": figures.horizon_name(against.minutes),
        "heat_map": _figure(folder, "heat_map", "Measured and predicted classes by time and site", picture),
        "sites": _worst("site", names, slices.by_site, scored, against),
        "hours": _worst(
            "hour", [f"{hour:02}:00 to {hour:02}:59" for hour in range(24)], slices.by_hour, scored, against
        ),
    }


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
) -> None:
    """Write the report on the held-out part. `rows` are those of `scored`."""
    model, data, curve = scored.model, scored.data, scored.model.training.curve
    drawn = _drawn(model.task.classes)
    matrices = {figures.horizon_name(minutes): scored.confusion(column) for column, minutes in scored.horizons.items()}
    scores = [[row["horizon_min"], row["n_test"], *(row[name] for name in MEASURES)] for row in rows]
    onsets = [[row["horizon_min"], *(row[name] for name in ONSET_FIGURES)] for row in rows if "onset_share" in row]
    farthest = max(verdict.comparisons, key=lambda one: one.minutes or 0)
    text = markdown.render(
        __package__,
        "fit_report.md",
        model=model,
        about=data.about,
        verdict=verdict,
        refitted=refitted,
        facts=data_facts(data),
        notes=[*notes, *findings.lines()],
        split=_split(prepared),
        scores=_by_horizon(scored, ["n", "accuracy", "macro precision", "macro recall", "macro-F1"], scores),
        baselines=_baselines(scored, verdict.comparisons),
        onsets=onsets and _by_horizon(scored, ["turn", "average precision", "recall", "false alarms"], onsets),
        false_alarms=f"{FALSE_ALARM_RATE:.0%}",
        classes=_classes(scored, drawn),
        confusion=_figure(folder, "confusion", "Confusion matrices", figures.confusion_figure(matrices, drawn)),
        curves=curve and _figure(folder, "curves", "Scores by epoch", figures.curves_figure({model.name: curve})),
        places=isinstance(data, TimeTable) and _places(folder, scored, data, farthest),
    )
    (folder / REPORT).write_text(text, encoding="utf-8")
