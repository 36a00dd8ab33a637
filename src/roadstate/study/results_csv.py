"""results.csv: a row for each run and horizon."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from roadstate.evaluation.scoring import RESULT_KEYS
from roadstate.evaluation.summary import Summary
from roadstate.reporting.csv_files import write_csv
from roadstate.tasks.scores import MEASURES, VALUE_MEASURES


def write_results(runs: Sequence[Summary], path: Path) -> None:
    """A run that failed has one row, with no scores."""
    rows = []
    for run in runs:
        named = {"dataset": run.dataset, "model": run.model, "variant": run.variant or None, "seed": run.seed}
        rows += [part.row | named for part in run.horizons] or [named]
    schema = dict.fromkeys(RESULT_KEYS, pl.String()) | dict.fromkeys(("horizon_min", "seed", "n_test"), pl.Int64())
    scores = (*MEASURES, *VALUE_MEASURES)
    table = pl.DataFrame(rows, schema | dict.fromkeys(scores, pl.Float64()))
    write_csv(table.with_columns(pl.col(scores).round(6)), path)
