import pandas as pd

import roadstate as api

SPEEDS = """site,time,speed_kmh
007,2024-05-01 08:00,110
007,2024-05-01 08:05,0
007,2024-05-01 08:20,80
007,2024-05-01 08:25,30
=A1,2024-05-01 08:00,105
=A1,2024-05-01 08:05,900
=A1,2024-05-01 08:10,105
=A1,2024-05-01 08:15,105
=A1,2024-05-01 08:20,105
=A1,2024-05-01 08:25,105
"""


def test_inspect_shows_what_was_understood_of_speeds(roadstate, tmp_path):
    (tmp_path / "s.csv").write_text(SPEEDS)
    text = " ".join(roadstate("inspect", tmp_path / "s.csv").out.split())
    for fact in (
        "Task: congestion",
        "Format: long speed table",
        "Units: km/h, converted to mph",
        "Span: 2024-05-01 08:00 to 2024-05-01 08:25",
        "Step: 5 min, 6 in all",
        "Sites: 2, 0 with coordinates: '007', '=A1'",
        "Gaps: 4 of 12 grid points have no reading (33.33%); a site's longest gap is 15 min",
        "low: 6 (75.0%) moderate: 1 (12.5%) high: 1 (12.5%)",
        "taken as freeways of 65",
        "Masked 1: speed of 0",
        "Masked 1: speed out of range",
        "Many gaps",
    ):
        assert fact in text


def test_inspect_shows_the_class_map_and_the_frames_of_surface_data(roadstate, surface, tmp_path):
    (tmp_path / "map.csv").write_text("surface,class\ngritted,slush\n")
    lines = roadstate("inspect", surface.data, "--class-map", tmp_path / "map.csv").out.splitlines()
    assert any(line.startswith("  slush: slush,") and line.endswith("gritted") for line in lines)
    assert any("2 missing and 1 corrupt" in line for line in lines)


def test_inspect_shows_series_that_could_not_be_fitted(series):
    table = series.table().assign(label="-1")
    table.iloc[0, 3] = None
    inspection = api.inspect(table)
    assert inspection.classes == {"-1": 90}
    assert inspection.facts["Shape"] == "1 channel × 16 steps"
    assert inspection.facts["Gaps"].startswith("1 of 1,440 values")
    assert "There are no labels" in str(api.inspect(table.drop(columns="label"), unlabelled=True))


def test_inspect_says_when_data_is_simulated():
    assert api.inspect("simulated-freeway").facts["Data"].endswith("(simulated)")


def test_label_gives_every_grid_point_a_row_and_a_missing_reading_no_label(roadstate, tmp_path):
    (tmp_path / "s.csv").write_text(SPEEDS)
    said = roadstate("label", tmp_path / "s.csv", "--out", tmp_path / "new" / "l.csv").err
    table = pd.read_csv(tmp_path / "new" / "l.csv", dtype=str, keep_default_na=False)
    assert list(table) == ["site", "time", "speed_mph", "label"]
    assert table.groupby("site")["label"].agg(list).to_dict() == {
        "007": ["low", "", "", "", "moderate", "high"],
        "'=A1": ["low", "", "low", "low", "low", "low"],
    }
    assert round(float(table["speed_mph"][0]), 2) == 68.35
    assert "freeway" in said
