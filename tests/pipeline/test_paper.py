"""The preset `paper`, cut down to one small data set for series and for speeds, and to one short epoch."""

import re

from roadstate.study.published import BASELINES

SHORT = {"epochs": 1, "min_steps": 0, "epoch_samples": 128, "max_samples": 256}


def test_paper_passes_a_shortened_run(project):
    project.run("roadstate", "preset", "paper")
    params = project.params()
    preset = params["preset"]
    series, congestion, surface = (preset[task] for task in ("series", "congestion", "surface"))
    preset["folds"] = 2
    series |= {"datasets": ["chinatown"], "seeds": 1}
    series["ablate"]["datasets"] = ["chinatown"]
    for sweep, value in {"lr": 0.001, "tau": 0.5, "alpha": 0.5, "width": 32}.items():
        series["ablate"]["experiments"][sweep] = {"values": [value]}
    series["ablate"]["experiments"]["t-sne"]["features"] = 40
    congestion |= {"datasets": ["simulated-freeway"], "models": ["lightts", "persistence"], "seeds": 2}
    congestion["ablate"]["datasets"] = congestion["ablate"]["models"] = []
    surface["datasets"] = surface["ablate"]["datasets"] = []
    params["train"] = {model: {"series": SHORT, "congestion": SHORT} for model in series["models"]}
    project.write_params(params)

    project.run_in_one_process()

    assert not list(project.root.glob("data/raw/*/.*")), "Only data, so that dvc.lock follows from the recipe."
    rows = project.results("paper")
    assert all(row["macro_f1"] for row in rows)
    assert {row["model"] for row in rows if row["dataset"] == "chinatown"} == {"mtp-paper", *BASELINES}
    assert [row["seed"] for row in rows if row["horizon_min"] == "60"] == ["0", "1", "0"]
    page = (project.root / "reports/paper/README.md").read_text()
    for expected in ("cross-validated", "256, capped", "changes some settings", "t-SNE of mtp-paper", "Onset warnings"):
        assert expected in page
    claim = r"MTP beats all eight baselines\. \| \*\*([a-z ]+)\*\* \| (\d) ahead, (\d) tied, (\d) behind on chinatown"
    outcome, *counts = re.search(claim, page).groups()
    ahead, tied, behind = map(int, counts)
    assert ahead + tied + behind == len(BASELINES)
    assert outcome == ("not held" if behind or not ahead else "partly held" if tied else "held")
