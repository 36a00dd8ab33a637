"""Our figures beside the papers'."""

from roadstate.reporting.figures import horizon_name
from roadstate.reporting.markdown import Markdown
from roadstate.study import published
from roadstate.study.cells import table
from roadstate.study.findings import MTP
from roadstate.study.results import Group, Results


def _beside(results: Results, group: Group | None, theirs: float | None, measure: str = "macro_f1") -> str:
    ours = "not run"
    if group in results.finished:
        estimate = results.estimate(group, next(iter(results.horizons(group.dataset)), None), measure)
        ours = f"{estimate.mean:.3f}" if estimate else "failed"
    return ours if theirs is None else f"{ours} ({theirs:.3f})"


def main_table(results: Results, measure: str) -> Markdown:
    """MTP's Table 1. A time table is shown at its first horizon."""
    header = ["model"]
    for dataset in published.DATASETS:
        first = horizon_name(next(iter(results.horizons(dataset)), None))
        header.append(f"{dataset} {first} {'†' * (dataset in published.NOT_COMPARABLE)}")
    rows = [
        [model, *(_beside(results, Group(name, model), scores[name][measure], measure) for name in published.DATASETS)]
        for model, scores in published.SCORES.items()
    ]
    rows.append(["mtp", *(_beside(results, Group(name, "mtp"), None, measure) for name in published.DATASETS)])
    return table(header, rows)


def branches(results: Results) -> Markdown:
    """MTP's Tables 2 and 3."""
    names = {"all": "whole", "visual": "without visual", "textual": "without textual", "numeric": "without series"}
    rows = []
    for dataset, theirs in published.BRANCHES.items():
        base = Group(dataset, MTP)
        groups = {name: next((g for g in results.changed(base, name) if g.model == MTP), None) for name in names}
        rows.append([dataset, *(_beside(results, groups[n] if n != "all" else base, theirs.get(n)) for n in names)])
    return table(["data", *names.values()], rows)


def surface() -> Markdown:
    """MMTransformer's own tables."""
    rows = [(name, *scores) for name, scores in published.SURFACE.items()]
    return table(["published", *map(horizon_name, published.SURFACE_HORIZONS)], rows)
