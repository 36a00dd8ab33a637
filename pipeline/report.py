"""Write the preset's report."""

from pipeline.scoring import SUMMARIES
from pipeline.stage import RECIPES, REPORTS, RESULTS, read_json, run_stage
from roadstate.evaluation.summary import Summaries
from roadstate.files import atomic_folder
from roadstate.records import load_record
from roadstate.reporting.study.results_csv import write_results


def report() -> None:
    plan, runs = read_json(RECIPES / "report.json"), []
    for task in plan["tasks"].values():
        folders = [RESULTS / dataset / model for dataset in task["datasets"] for model in task["models"]]
        folders += [RESULTS / dataset / f"{model}.ablations" for dataset, model in task["ablated"]]
        runs += [run for folder in folders for run in load_record(Summaries, folder / SUMMARIES).runs]
    with atomic_folder(REPORTS / plan["preset"]) as draft:
        write_results(runs, draft / "results.csv")


if __name__ == "__main__":
    run_stage(report)
