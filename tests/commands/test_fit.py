import json
import re
import shutil
import warnings

import numpy as np
import pandas as pd
import pytest

import roadstate as api
from roadstate.evaluation.baselines import EVALUATION_KEYS
from roadstate.tracking.runs import open_tracking


def test_evaluate_on_the_fitted_file_gives_the_test_figures_of_fit(roadstate, case):
    result = roadstate("evaluate", case.model, case.data)
    assert result.out == case.said.out
    assert "macro-F1" in result.out
    assert int(re.search(r"Left out ([\d,]+) samples", result.err)[1].replace(",", "")) > 50


def test_evaluate_prints_only_json_with_the_keys_of_the_results(roadstate, case):
    rows = json.loads(roadstate("evaluate", case.model, case.data, "--json").out)
    assert [tuple(row) for row in rows] == [EVALUATION_KEYS] * len(rows)
    assert [row["horizon_min"] for row in rows] in ([None], [15, 30, 60], [0, 60, 180])
    assert all(f"| {row['n_test']:,} | {row['accuracy']:.3f} |" in case.report() for row in rows)


def test_evaluate_knows_fitted_cases_in_any_order_among_new_ones(series):
    fitted = series.table()
    new = fitted.head(7).assign(t0=9.0)
    evaluation = api.evaluate(series.model, pd.concat([fitted, new]).sample(frac=1, random_state=0))
    assert (evaluation.left_out, evaluation.scores[0]["n_test"]) == (72, 18 + 7)


def test_evaluate_scores_all_of_a_later_period_and_none_of_the_training_span(congestion):
    early = congestion.table().head(300)
    with pytest.raises(api.RoadstateError, match="was fitted on all"):
        api.evaluate(congestion.model, early)
    later = early.assign(time=pd.to_datetime(early["time"]) + pd.Timedelta(days=28))
    assert api.evaluate(congestion.model, later).left_out == 0


def test_a_refit_replaces_the_old_model_says_so_and_leaves_nothing_to_score(roadstate, congestion, tmp_path):
    model = shutil.copytree(congestion.model, tmp_path / "m")
    (model / ".DS_Store").touch()
    fitted = api.fit(congestion.data, model, model="persistence", refit=True)
    report = (model / "report.md").read_text(encoding="utf-8")
    assert "was refitted on all the data" in report
    assert "refitted" not in congestion.report()
    assert "This model is persistence" in report
    assert not (model / "figures/curves.png").exists()
    assert "was fitted on all" in roadstate.refusal("evaluate", model, congestion.data)
    assert fitted.model.training.samples > api.load(congestion.model).training.samples
    run = open_tracking()[0].get_run(fitted.run_id)
    assert run.data.metrics["test_macro_f1_15min"] == fitted.scores[0]["macro_f1"]


def test_the_report_links_each_of_its_figures_and_the_folder_holds_no_pickle(case):
    linked = set(re.findall(r"\]\((figures/.*?)\)", case.report()))
    assert linked == {f"figures/{path.name}" for path in (case.model / "figures").iterdir()}
    assert {"figures/confusion.png", "figures/curves.png"} <= linked
    assert {path.suffix for path in case.model.rglob("*.*")} <= {".json", ".safetensors", ".txt", ".md", ".png"}


def test_the_report_on_a_time_table_shows_where_and_when_it_errs(congestion, surface):
    for part in ("heat_map.png", "The worst sites", "The worst hours", "## Onsets", "| 60 min | persistence |"):
        assert part in congestion.report()
        assert part in surface.report()
    assert "| 0 min | the commonest class |" in surface.report()


def test_names_stay_text_in_the_report(series, congestion):
    assert r"&lt;b&gt;雪&lt;/b&gt; \$x\$" in series.report()
    assert r"東京 \| \*A\*" in congestion.report()
    assert "<" not in series.report() + congestion.report()


def test_a_name_that_the_font_lacks_is_drawn_as_its_number(series, tmp_path, monkeypatch):
    from matplotlib.figure import Figure

    from roadstate.reporting import figures

    def draw(figure: Figure, path):
        with warnings.catch_warnings(action="error"):
            figure.savefig(tmp_path / path.name)

    monkeypatch.setattr(figures, "save", draw)
    table = series.table()
    table["label"] = np.array(["Снег", "雪", "बर्फ़"])[np.arange(len(table)) % 3]
    api.fit(table, tmp_path / "m", settings={"textual": False, "epochs": 1, "min_steps": 0})
    report = (tmp_path / "m/report.md").read_text(encoding="utf-8")
    assert (tmp_path / "confusion.png").exists()
    assert "| Снег |" in report
    assert "| 雪 (No. 3) |" in report


def test_fit_counts_the_frames_that_cannot_be_used(surface):
    assert "2 missing and 1 corrupt" in surface.said.err
    assert "2 missing and 1 corrupt" in surface.report()
