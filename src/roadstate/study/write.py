"""Write a study's report: README.md, its figures, and results.csv."""

import re
from pathlib import Path

from matplotlib.figure import Figure

from roadstate.evaluation.scoring import FALSE_ALARM_RATE
from roadstate.evaluation.statistics import LEVEL, RESAMPLES
from roadstate.files import atomic_folder, write_text
from roadstate.reporting import figures, markdown
from roadstate.reporting.markdown import Markdown
from roadstate.study import charts, experiment_tables, published, published_tables, score_tables, slice_tables
from roadstate.study.attribution import attribution
from roadstate.study.contents import Study, place
from roadstate.study.results import is_real
from roadstate.study.results_csv import write_results

MODULES = {
    "charts": charts,
    "compared": score_tables,
    "sliced": slice_tables,
    "varied": experiment_tables,
    "beside": published_tables,
}
"""What the templates call for their tables and figures."""


def write_report(study: Study, folder: Path) -> None:
    """Replace `folder` with the report."""
    with atomic_folder(folder) as draft:
        (draft / "figures").mkdir()

        def show(figure: Figure | Path | None, description: str, caption: str = "") -> Markdown:
            """Store a figure under a name made from its description, and link to it above its caption."""
            if figure is None:
                return Markdown("")
            path = f"figures/{re.sub('[^a-z0-9]+', '-', description.lower()).strip('-')}.png"
            if isinstance(figure, Path):
                figures.save_small(figure, draft / path)
            else:
                figures.save(figure, draft / path)
            image = markdown.image(path, description)
            return Markdown(f"{image}\n\n{caption}") if caption else image

        text = markdown.render(
            "roadstate.study",
            "README.md.j2",
            study=study,
            results=study.results,
            show=show,
            gains=attribution(study.results),
            place=place,
            is_real=is_real,
            table=markdown.table,
            baselines=published.BASELINES,
            method={"level": f"{LEVEL:.0%}", "resamples": RESAMPLES, "false_alarms": f"{FALSE_ALARM_RATE:.0%}"},
            **MODULES,
        )
        write_text(draft / "README.md", text)
        write_results(study.results.runs, draft / "results.csv")
