"""Model folders that a release wrote open in every later one, and give the answers that they gave then."""

from pathlib import Path

import pandas as pd
import pytest

import roadstate

STORED = Path(__file__).parent / "models-v1"


@pytest.mark.parametrize(
    "model",
    sorted(path.parent for path in STORED.glob("*/*/model.json")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_a_stored_model_answers_as_it_did(model):
    answers = roadstate.predict(model, model.parent / "new.csv", latest=True).to_pandas()
    then = pd.read_csv(model.with_suffix(".csv"), dtype={"label": str})
    assert answers["label"].tolist() == then["label"].tolist()
    shares = [name for name in then if name.startswith("p_")]
    pd.testing.assert_frame_equal(answers[shares], then[shares], check_dtype=False, atol=1e-4)
