"""The tables that compare models."""

from statistics import fmean

from roadstate.evaluation.summary import Summary
from roadstate.reporting.figures import horizon_name
from roadstate.reporting.markdown import Markdown, bold
from roadstate.study import published
from roadstate.study.cells import change, interval, mean, table
from roadstate.study.contents import Dataset, Study, place
from roadstate.study.findings import MTP, NOT_TESTABLE, findings
from roadstate.study.results import Group, Results, is_real
from roadstate.tasks.scores import VALUE_MEASURES

ONSETS = {
    "onset_share": "share that turn",
    "onset_average_precision": "average precision",
    "onset_recall": "recall",
    "onset_false_alarms": "false alarms",
}


def claims(study: Study, paper: str) -> Markdown:
    """One paper's claims."""
    rows = [
        (one.claim, one.outcome if one.outcome == NOT_TESTABLE else bold(one.outcome), one.evidence)
        for one in findings(study.results)
        if one.paper == paper
    ]
    return table(["claim", "outcome", "evidence"], rows, left=3)


def headline(study: Study) -> Markdown:
    """On each real data set, the default model against the best of the others."""
    results, rows = study.results, []
    for dataset in (dataset for dataset in study.datasets if is_real(dataset.name) and dataset.models):
        ours, *others = dataset.groups()
        for minutes in results.horizons(dataset.name):
            scores = {other: score.mean for other in others if (score := results.estimate(other, minutes))}
            best = max(scores, key=scores.__getitem__, default=None)
            rival = (best.model, scores[best], change(results.difference(ours, best, minutes))) if best else (None,) * 3
            own = [mean(results.estimate(ours, minutes, measure)) for measure in ("accuracy", "macro_f1")]
            rows.append((place(dataset.name, minutes), ours.model, own[0] or "failed", own[1], *rival))
    return table(["data", "model", "accuracy", "macro-F1", "best other", "its macro-F1", "difference"], rows, left=2)


def failures(study: Study) -> Markdown:
    """The runs that diverged or crashed."""
    rows = [(place(run.dataset), run.model, run.variant, str(run.seed), run.error) for run in study.results.failed]
    return table(["data", "model", "variant", "seed", "cause"], rows, left=5)


def contests(dataset: Dataset) -> list[tuple[str, list[Group]]]:
    """The models that are fairly compared, each list led by the one that the others are measured against."""
    groups = dataset.groups()
    baselines = [group for group in groups if group.model in published.BASELINES]
    if not (baselines and MTP in dataset.models):
        return [("", groups)]
    others = [group for group in groups if group not in baselines]
    paper = ("The paper's MTP and its baselines, with no context:", [Group(dataset.name, MTP), *baselines])
    return [("", others), paper] if len(others) > 1 else [paper]


def sizes(run: Summary) -> str:
    """What a run was scored on."""
    counts = [f"{part.row['n_test']:,}" + (f" at {part.minutes} min" if run.sites else "") for part in run.horizons]
    days = max((len(set(part.blocks[:, 0])) for part in run.horizons), default=0)
    return ", ".join(counts) + (f", from {days} days" if run.sites else "")


def _training(run: Summary) -> str | None:
    settings = run.settings
    if run.rule:
        return None
    notes = [f"{run.samples:,}"]
    if settings["max_samples"] == run.samples:
        notes.append("capped")
    if settings["per_class"]:
        notes.append(f"at most {settings['per_class']:,} a class")
    if settings.get("epochs") and (settings["epoch_samples"] or run.samples) < run.samples:
        notes.append(f"capped at {settings['epoch_samples']:,} in each of {settings['epochs']} epochs")
    return ", ".join(notes)


def _cross_validation(runs: list[Summary], column: int) -> float | None:
    scores = [fold[column]["macro_f1"] for run in runs for fold in run.folds if fold]
    return fmean(scores) if scores else None


def scores(results: Results, groups: list[Group]) -> Markdown:
    """Test scores by horizon, with paired tests against the first group."""
    rows: list[list[object]] = []
    for column, minutes in enumerate(results.horizons(groups[0].dataset) or [None]):
        for group in groups:
            runs, f1 = results.finished[group], results.estimate(group, minutes)
            row: list[object] = [horizon_name(minutes), group.model, len(runs)]
            if not runs:
                rows.append([*row, "failed", *[None] * 7])
            elif f1:
                paired = results.difference(group, groups[0], minutes) if group != groups[0] else None
                row += [mean(results.estimate(group, minutes, "accuracy")), mean(f1), interval(f1)]
                row += [change(paired), interval(paired, "+"), paired and paired.p_value]
                rows.append([*row, _cross_validation(runs, column), _training(runs[0])])
    header = ["horizon", "model", "runs", "accuracy", "macro-F1", "interval", f"against {groups[0].model}"]
    return table([*header, "paired interval", "p", "cross-validated", "training samples"], rows, left=2)


def onsets(results: Results, dataset: Dataset) -> Markdown:
    """Warnings for the sites that are clear at t."""
    rows = []
    for minutes in results.horizons(dataset.name):
        for group in dataset.groups():
            if seeds := [part.row for part in results.parts(group, minutes) if "onset_share" in part.row]:
                rows.append((horizon_name(minutes), group.model, *(fmean(row[key] for row in seeds) for key in ONSETS)))
    return table(["horizon", "model", *ONSETS.values()], rows, left=2)


def values(results: Results, dataset: Dataset) -> Markdown:
    """The errors of the speed or the road's temperature, for the models that forecast it."""
    rows = []
    for minutes in results.horizons(dataset.name):
        for group in dataset.groups():
            if seeds := [part.row for part in results.parts(group, minutes) if "mae" in part.row]:
                means = [fmean(row[key] for row in seeds) if key in seeds[0] else None for key in VALUE_MEASURES]
                rows.append((horizon_name(minutes), group.model, *means))
    return table(["horizon", "model", "MAE", "RMSE", "coverage"], rows, left=2)


def cost(study: Study) -> Markdown:
    """Parameters and multiply-adds, a column for each data set."""

    def short(count: int) -> str:
        return f"{count / 1e6:,.2f} M" if count >= 1e5 else f"{count / 1e3:.1f} k"

    rows = []
    for model in dict.fromkeys(model for dataset in study.datasets for model in dataset.models):
        runs = [study.results.first(Group(dataset.name, model)) for dataset in study.datasets]
        cells = [f"{short(r.parameters)} / {short(r.multiply_adds)}" if r and r.parameters else None for r in runs]
        rows += [(model, *cells)] * any(cells)
    return table(["model", *(place(dataset.name) for dataset in study.datasets)], rows)


def departures(study: Study) -> Markdown:
    """The settings that the preset or params.yaml changed."""
    changed = {(dataset.task, model): own for dataset in study.datasets for model, own in dataset.models.items() if own}
    rows = [(*key, ", ".join(f"{name}={value}" for name, value in own.items())) for key, own in changed.items()]
    return table(["task", "model", "settings"], rows, left=3)
