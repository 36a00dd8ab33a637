import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"


def test_the_tutorial_runs_as_written_and_ends_in_a_map_with_onsets(tmp_path):
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL):
        command = [language, "-ec" if language == "bash" else "-c", code]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert "Warning:" not in done.stderr
    assert "sim-06" in done.stdout
    report = (tmp_path / "model/report.md").read_text(encoding="utf-8")
    assert "**Worth using" in report
    assert "the model beats persistence at 15, 30 and 60 min" in report
    assert pd.read_csv(tmp_path / "now.csv")["label"].count() == 6 * 3
    assert len(pd.read_csv(tmp_path / "warnings.csv"))
    page = (tmp_path / "map.html").read_text(encoding="utf-8")
    assert 'id="map"' in page
    assert 'id="onsets"' in page
