"""Validate data with Great Expectations. A broken schema is an error; poor quality is a finding."""

import re
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from roadstate.data.data_docs import docs_folder, inert
from roadstate.data.profile import WHOLE, profile
from roadstate.data.suites import SUITES, Check
from roadstate.data.types import Data
from roadstate.errors import RoadstateError

NAMED_SUBJECTS = 3


@dataclass(frozen=True)
class Findings:
    """What validation found. `dataclasses.asdict` gives JSON that is the same from run to run."""

    checks: int
    failed: int
    """Checks that failed, each cause of masking among them."""
    masked: dict[str, int]
    """Readings that were blanked, by cause."""
    warnings: tuple[str, ...]
    """A sentence for each other failed check."""

    def lines(self) -> list[str]:
        """The findings as text."""
        masked = [f"Masked {count:,}: {cause}" for cause, count in self.masked.items()]
        return [f"{self.checks - self.failed} of {self.checks} checks passed.", *masked, *self.warnings]

    def __str__(self) -> str:
        return "\n".join(self.lines())


def validate(data: Data, docs: Path | None = None) -> Findings:
    """Run the suite for the data's task. With `docs`, put Data Docs in that folder, on a failure too."""
    masked = {cause: int(count) for cause, count in data.about.masked.items() if count}
    measures = profile(data)
    measures[WHOLE] |= {f"masked: {inert(cause)}": count for cause, count in masked.items()}
    table = pd.DataFrame.from_dict(measures, orient="index", dtype=float).rename_axis("subject")
    checks = [check for check in SUITES[data.task] if check.measure in table]
    masking = [Check(f"masked: {inert(cause)}", "Readings were masked", high=0) for cause in masked]
    with docs_folder(Path(docs), data.about.name) if docs else nullcontext() as draft:
        failures = _run(data, table, checks + masking, draft)
    faults = {check: _sentence(check, failures[check.measure]) for check in checks if check.measure in failures}
    if broken := [sentence for check, sentence in faults.items() if check.schema]:
        raise RoadstateError(f"{data.about.name} fails its schema. {broken[0]} Correct the data.")
    return Findings(len(checks + masking), len(failures), masked, tuple(faults.values()))


def _sentence(check: Check, values: pd.Series) -> str:
    worst = values.sort_values(ascending=check.low is not None, kind="stable")
    named = [
        f"{value:,.10g}" if subject == WHOLE else f"{subject} ({value:,.10g})"
        for subject, value in worst.head(NAMED_SUBJECTS).items()
    ]
    more = f" and {len(worst) - len(named)} more" if len(worst) > len(named) else ""
    return f"{check.fault}: {', '.join(named)}{more}."


def _context(docs: Path | None) -> Any:
    """A context that stores nothing but the docs, reports to nobody and draws no bars."""
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(),
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(mode="ephemeral", project_config=config)
    if docs:
        site: Any = {
            "class_name": "SiteBuilder",
            "show_how_to_buttons": False,
            "store_backend": {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(docs)},
            "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
        }
        context.add_data_docs_site("docs", site)
    return context


def _run(data: Data, table: pd.DataFrame, checks: list[Check], docs: Path | None) -> dict[str, pd.Series]:
    """By measure, the subjects that fail and their values."""
    import great_expectations as gx

    context = _context(docs)
    name = re.sub(r"[^\w-]+", "-", data.about.name, flags=re.ASCII).strip("-")[:60] or "data"
    name = f"simulated-{name}" if data.about.simulated and "simulated" not in name else name
    batch = context.data_sources.add_pandas("profile").add_dataframe_asset(name)
    suite = gx.ExpectationSuite(data.task, [_expectation(check, table) for check in checks])
    definition = gx.ValidationDefinition(
        name=name, data=batch.add_batch_definition_whole_dataframe("all"), suite=context.suites.add(suite)
    )
    outcome = context.validation_definitions.add(definition).run(
        batch_parameters={"dataframe": table.rename(index=inert).reset_index()},
        result_format={"result_format": "COMPLETE", "unexpected_index_column_names": ["subject"]},
        run_id=gx.RunIdentifier(run_name=name),
    )
    if docs:
        context.build_data_docs()
    failures = {}
    for one in outcome.results:
        if not one.success:
            values = table[one.expectation_config.kwargs["column"]]
            failed = {row["subject"] for row in one.result.get("unexpected_index_list", [{"subject": WHOLE}])}
            failures[values.name] = values[values.index.map(inert).isin(failed)]
    return failures


def _expectation(check: Check, table: pd.DataFrame) -> Any:
    """A measure of the whole set is tested by its maximum, since the docs then show its value."""
    import great_expectations.expectations as gxe
    from great_expectations.expectations.metadata_types import FailureSeverity

    of_whole = pd.notna(table.loc[WHOLE, check.measure])
    kind = gxe.ExpectColumnMaxToBeBetween if of_whole else gxe.ExpectColumnValuesToBeBetween
    bound = f"at most {check.high:g}" if check.low is None else f"at least {check.low:g}"
    return kind(
        column=check.measure,
        min_value=check.low,
        max_value=check.high,
        description=f"{check.fault}. Expected: {bound}.",
        severity=FailureSeverity.CRITICAL if check.schema else FailureSeverity.WARNING,
    )
