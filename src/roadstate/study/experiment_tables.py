"""Ablations, sweeps and ranks."""

from statistics import fmean

from roadstate.evaluation.statistics import Ranking, rank_models
from roadstate.models.registry import task_defaults
from roadstate.reporting.markdown import Markdown
from roadstate.study import published
from roadstate.study.cells import change, mean, table
from roadstate.study.contents import Experiment, Study, place
from roadstate.study.feature_map import FeatureMap
from roadstate.study.findings import MTP
from roadstate.study.results import Group, Results, is_real


def variants_run(results: Results, experiment: Experiment) -> dict[str, dict[str, Group]]:
    """By data set and label, without the variants that could change nothing there and so were not run."""
    found = {}
    for dataset, rows in experiment.rows.items():
        base = Group(dataset, experiment.model)
        own = results.first(base)
        # Without frames, a model that differs only in how it joins them to the fields is the same model.
        idle = results.changed(base, "fusion") if own and "inputs" in own.settings and not own.frames else {}
        kept = {label: group for label, group in rows.items() if group in results.finished and group not in idle}
        if others := {label: group for label, group in kept.items() if group != base}:
            found[dataset] = kept if experiment.sweep else others
    return found


def _cell(results: Results, group: Group | None, base: Group, minutes: int | None) -> str | None:
    if group is None:
        return None
    if not results.finished[group]:
        return "failed"
    paired = change(results.difference(group, base, minutes)) if group != base else None
    score = mean(results.estimate(group, minutes))
    return f"{score} ({paired})" if paired else score


def variants(results: Results, experiment: Experiment) -> Markdown:
    """Macro-F1 of each variant, and its paired difference from the model as it is."""
    found, rows = variants_run(results, experiment), []
    bases = {dataset: Group(dataset, experiment.model) for dataset in found}
    labels = list(dict.fromkeys(label for own in found.values() for label, g in own.items() if g not in bases.values()))
    for dataset, base in bases.items():
        run, groups = results.first(base), [base, *(found[dataset].get(label) for label in labels)]
        value = run.settings[experiment.sweep] if run and experiment.sweep else None
        for minutes in results.horizons(dataset) or [None]:
            cells = [_cell(results, None if n and g == base else g, base, minutes) for n, g in enumerate(groups)]
            rows.append([place(dataset, minutes), None if value is None else f"{value:g}", *cells])
    return table(["data", f"its {experiment.sweep}", experiment.model, *labels], rows)


def silhouettes(features: dict[Group, FeatureMap]) -> Markdown:
    """The mean silhouette of each kind of feature."""
    names = list(dict.fromkeys(name for mapped in features.values() for name in mapped.silhouettes))
    rows = []
    for group, mapped in features.items():
        means = {name: float(values.mean()) for name, values in mapped.silhouettes.items()}
        rows.append((place(group.dataset), group.model, len(mapped.labels), *map(means.get, names)))
    return table(["data", "model", "samples", *names], rows, left=2)


def rankings(study: Study) -> list[tuple[str, list[str], Ranking]]:
    """For each fair field of models: its title, its real data sets and its ranks by mean macro-F1."""
    real, found = [dataset for dataset in study.datasets if is_real(dataset.name)], []
    series = [dataset for dataset in real if dataset.task == "series"]
    fields = {
        "All models on series": (series, [model for dataset in series[:1] for model in dataset.models]),
        "The paper's MTP and its baselines": (
            [d for d in real if d.task in task_defaults(MTP)],
            [MTP, *published.BASELINES],
        ),
    }
    for title, (datasets, models) in fields.items():
        names, scores = [dataset.name for dataset in datasets], {}
        for model in models:
            each = [study.results.finished.get(Group(name, model)) or [] for name in names]
            if all(each):
                scores[model] = [fmean(part.row["macro_f1"] for run in runs for part in run.horizons) for runs in each]
        if len(names) > 1 and len(scores) > 2:
            found.append((title, names, rank_models(scores)))
    return found
