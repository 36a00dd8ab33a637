import csv
import datetime as dt

import polars as pl
import pytest

from roadstate.reporting.csv_files import write_csv


def written(frame, path, **options):
    write_csv(frame, path, **options)
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream))


@pytest.mark.parametrize("kind", ["text", "enum"])
def test_formulas_stay_text_and_numbers_stay_as_they_are(tmp_path, kind):
    risky, plain = ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =A1", "\tx"], ["-1", "+2.5", "-1e3", "007", 'a,"b"', "110+04"]
    names = pl.Series(risky + plain, dtype=pl.String if kind == "text" else pl.Enum(risky + plain))
    rows = written(pl.DataFrame({"=name": names, "n": -1}), tmp_path / "out.csv", rows_at_once=5)
    assert rows == [["'=name", "n"], *(["'" + text, "-1"] for text in risky), *([text, "-1"] for text in plain)]


def test_times_are_iso_and_missing_values_are_empty(tmp_path):
    times = pl.Series([dt.datetime(2024, 1, 31, 14, 5), None])
    frame = pl.DataFrame({"a": times, "b": times.dt.replace_time_zone("Asia/Tokyo"), "c": [0.5, float("nan")]})
    rows = written(frame, tmp_path / "out.csv")
    assert rows[1:] == [["2024-01-31 14:05:00", "2024-01-31 14:05:00+09:00", "0.5"], ["", "", ""]]
    assert written(frame.clear(), tmp_path / "out.csv") == [["a", "b", "c"]]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(pl.exceptions.PolarsError):
        write_csv(pl.DataFrame({"nested": [[1, 2]]}), tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
