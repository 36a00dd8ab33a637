import json
import re
from dataclasses import asdict, replace
from datetime import UTC, datetime

import numpy as np
import pytest

from roadstate.data.expectations import validate
from roadstate.data.suites import SUITES
from roadstate.data.types import About, Category, SeriesSet, Site, StillSet, TimeTable
from roadstate.errors import RoadstateError

T, S = 400, 3
NOISE = np.random.default_rng(0).normal(size=(T, S))
GRID = {
    "about": About(name="mine"),
    "times": np.datetime64("2024-01-01", "s") + np.arange(T) * 1200,
    "step_s": 1200,
    "sites": (Site(id="a"), Site(id="b"), Site(id="c")),
}
SERIES = SeriesSet(
    about=About(name="mine"),
    values=np.random.default_rng(0).normal(size=(T, 1, 10)).astype(np.float32),
    labels=("x", "y") * (T // 2),
    test=np.arange(T) >= 300,
)
STILLS = StillSet(
    about=About(name="mine"),
    frame_paths=("a.jpg",) * T,
    ids=("a.jpg",) * T,
    labels=SERIES.labels,
    cameras=("",) * T,
    days=("",) * T,
    faults=np.zeros(T, np.int8),
    layouts=np.zeros((T, 4), np.float32),
)
NO_STILLS = StillSet(
    about=STILLS.about, frame_paths=(), ids=(), cameras=(), days=(), faults=np.zeros(0), layouts=np.zeros((0, 4))
)
SPEEDS = TimeTable.of_speeds(**GRID, speed_mph=60 + NOISE)
SURFACE = TimeTable(
    task="surface",
    **GRID,
    present=np.ones((T, S), bool),
    state=np.where(NOISE > 1, 2, 0).astype(np.int8),
    numbers={"air_temp_c": NOISE.astype(np.float32), "snow_depth_cm": np.zeros((T, S), np.float32)},
    categories={"rain": Category(names=("no",), codes=np.zeros((T, S), np.int16))},
)


def put(array, where, value):
    changed = array.copy()
    changed[where] = value
    return changed


def spoilt(data, name, where, value):
    changed = put(getattr(data, name), where, value)
    return data.with_speeds(changed) if name == "speed_mph" else replace(data, **{name: changed})


def with_air(where, value):
    return replace(SURFACE, numbers={"air_temp_c": put(SURFACE.numbers["air_temp_c"], where, value)})


def table_faults(data, name, blank):
    return [
        ("misshapen_arrays", replace(data, times=data.times[1:])),
        ("readings", spoilt(data, name, np.s_[:], blank)),
        ("missing_pct", spoilt(data, name, np.s_[:100], blank)),
        ("steps_off_grid", spoilt(data, "times", 5, data.times[4])),
        ("repeated_sites", replace(data, sites=(Site(id="a"),) * S)),
        ("site_missing_pct", spoilt(data, name, np.s_[:220, 0], blank)),
        ("hours_silent", spoilt(data, name, np.s_[-80:, 0], blank)),
    ]


FAULTS = [
    ("misshapen_arrays", replace(SERIES, labels=("x", "y"))),
    ("readings", spoilt(SERIES, "values", np.s_[:], np.nan)),
    ("missing_pct", spoilt(SERIES, "values", np.s_[..., 2:5], np.nan)),
    ("infinite_values", spoilt(SERIES, "values", (0, 0, 0), np.inf)),
    ("flat_cases", spoilt(SERIES, "values", 0, 7)),
    ("leaked_cases", spoilt(SERIES, "values", -1, SERIES.values[0])),
    ("class_cases", replace(SERIES, labels=("z",) * 4 + SERIES.labels[4:])),
    ("class_pct", replace(SERIES, labels=(*SERIES.labels[:-1], "only in the test part"))),
    ("misshapen_arrays", replace(STILLS, days=("",))),
    ("readings", NO_STILLS),
    ("unusable_pct", spoilt(STILLS, "faults", np.s_[:100], 1)),
    ("class_cases", replace(STILLS, labels=("z",) * 4 + STILLS.labels[4:])),
    ("class_pct", replace(STILLS, labels=("z", *STILLS.labels[1:]))),
    *table_faults(SPEEDS, "speed_mph", np.nan),
    ("values_out_of_range", spoilt(SPEEDS, "speed_mph", (0, 0), 999)),
    ("hours_stuck", spoilt(SPEEDS, "speed_mph", np.s_[:40, 1], 65)),
    *table_faults(SURFACE, "present", False),
    ("values_out_of_range", with_air((0, 0), 179)),
    ("unknown_codes", spoilt(SURFACE, "state", (0, 0), 3)),
    ("hours_stuck", with_air(np.s_[:80, 1], -2)),
    ("unlabelled_pct", spoilt(SURFACE, "state", np.s_[:220], -1)),
    ("field_missing_pct", with_air(np.s_[5:], np.nan)),
    ("absent_frames", replace(SURFACE, frames=np.zeros((T, S), np.int32), frame_paths=("gone.jpg",))),
    ("class_pct", spoilt(SURFACE, "state", (0, 0), 1)),
]


@pytest.mark.parametrize("data", [SERIES, STILLS, SPEEDS, SURFACE], ids=lambda data: data.task)
def test_sound_data_passes_in_silence(data, capfd):
    findings = validate(data)
    assert (findings.failed, findings.warnings) == (0, ())
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("measure", "data"), FAULTS, ids=lambda value: getattr(value, "task", value))
def test_each_check_can_fail(measure, data):
    check = next(check for check in SUITES[data.task] if check.measure == measure)
    if check.schema:
        with pytest.raises(RoadstateError, match=check.fault):
            validate(data)
    else:
        assert any(warning.startswith(check.fault) for warning in validate(data).warnings)


def test_no_check_lacks_a_fault_above():
    checks = {(task, check.measure) for task, suite in SUITES.items() for check in suite}
    assert checks == {(data.task, measure) for measure, data in FAULTS}


def test_padding_and_clock_changes_are_no_faults():
    assert not validate(spoilt(SERIES, "values", np.s_[1:, :, 4:], np.nan)).failed
    assert not validate(replace(SPEEDS, times=SPEEDS.times + 3600 * (np.arange(T) > 100))).failed


def test_findings_name_the_site_and_reach_the_docs_as_text(tmp_path):
    data = replace(
        spoilt(SPEEDS, "speed_mph", np.s_[:60, 1], 65),
        about=About(name="../<i>mine", masked={"<b>zero</b> speed": 4321}),
        sites=(Site(id="a"), Site(id="<u>b"), Site(id="c")),
    )
    validate(SPEEDS, tmp_path / "docs")
    findings = validate(data, tmp_path / "docs")
    assert json.loads(json.dumps(asdict(findings)))["masked"] == {"<b>zero</b> speed": 4321}
    assert findings.warnings == ("A stuck sensor, in hours at one speed: site <u>b (20).",)
    assert findings.failed == 2
    link = re.search(r'href="(validations/.*?)"', (tmp_path / "docs/index.html").read_text())[1]
    page = (tmp_path / "docs" / link).read_text()
    assert "4321" in page
    assert "site ‹u›b" in page
    everything = "".join(path.read_text() for path in tmp_path.rglob("*.html"))
    assert not re.search(r"<b>zero|<u>b|<i>mine|<script|<link|src=|url\(", everything)


def test_docs_name_their_data_set_and_are_the_same_each_time(tmp_path):
    data = replace(SPEEDS, about=replace(SPEEDS.about, name="Ring <3>"))
    pages = []
    for folder in (tmp_path / "first", tmp_path / "second"):
        validate(data, folder)
        pages.append({path.relative_to(folder): path.read_text() for path in folder.rglob("*.*")})
    assert pages[0] == pages[1]
    assert len(pages[0]) == 3
    for path, page in pages[0].items():
        assert "<h1>Data Docs of Ring &lt;3&gt;</h1>" in page
        assert "asset: None" not in page
        assert not re.search(f"{datetime.now(UTC):%Y-?%m-?%d}", page)
        for link in re.findall(r'href="([\w./-]+/[\w-]+\.html)"', page):
            assert (tmp_path / "first" / path.parent / link).is_file()


def test_docs_are_written_on_a_broken_schema_but_never_over_other_files(tmp_path):
    with pytest.raises(RoadstateError, match="fails its schema"):
        validate(replace(SPEEDS, step_s=300), tmp_path / "docs")
    assert (tmp_path / "docs/index.html").exists()
    with pytest.raises(RoadstateError, match="no part of Data Docs"):
        validate(SPEEDS, tmp_path)
