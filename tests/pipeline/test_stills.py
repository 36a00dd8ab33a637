from tests.images import pictures
from tests.pipeline.conftest import NOTHING


def test_sorted_photos_reach_the_report_and_no_photo_does(project, tmp_path):
    params = project.params()
    params["own_data"] = {"photos": {"task": "stills", "path": str(pictures.sort_into(tmp_path))}}
    params["preset"] |= {"series": NOTHING, "stills": NOTHING | {"datasets": ["photos"], "models": ["mmtransformer"]}}
    project.write_params(params)

    project.run_in_one_process()

    assert [(row["dataset"], row["model"]) for row in project.results()] == [("photos", "mmtransformer")]
    assert float(project.results()[0]["accuracy"]) > 0.8
    assert not list((project.root / "reports/tiny").rglob("*example*"))
