"""One small table, saved in every way that people save tables."""

import gzip
import io
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest

from roadstate.data.readers import delimited, table

CLEAN = """site,time,speed_mph
007,2024-01-31 23:55,61.5
007,2024-02-01 00:00,40
Pääkatu,2024-01-31 23:55,12.25
Pääkatu,2024-02-01 00:05,55.5
"""
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def assert_clean(data):
    assert [site.id for site in data.sites] == ["007", "Pääkatu"]
    assert (str(data.times[0]), data.step_s) == ("2024-01-31T23:55:00", 300)
    np.testing.assert_array_equal(data.speed_mph, [[61.5, 12.25], [40, np.nan], [np.nan, 55.5]])


def frame():
    return pd.read_csv(io.StringIO(CLEAN), dtype={"site": str}, parse_dates=["time"])


SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "Unicode text from a spreadsheet": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "decimal commas": SEMICOLONS,
    "separator line": "sep=;\n" + SEMICOLONS,
    "quoted decimal commas": "".join('"' + line.replace(";", '","') + '"\n' for line in SEMICOLONS.splitlines()),
    "pipes": CLEAN.replace(",", "|"),
    "spaces around quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "title": "Speeds, winter\nExported,2024-03-01\n,,\n\n" + CLEAN,
    "comments": "# made by the county\n# site, time and speed\n" + CLEAN,
    "header in words": "Site ID, Time Stamp ,SPEED (MPH)\n" + "".join(ROWS),
    "row of units": "site,time,speed\n,,mph\n" + "".join(ROWS),
    "empty rows and a total": HEADER + "\n,,\n".join(ROWS) + "Total,,169.25\n",
    "two files joined": HEADER + "".join(ROWS[:2]) + HEADER + "".join(ROWS[2:]),
    "newest first, with a repeat": HEADER + "".join(ROWS[::-1]) + ROWS[0],
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "row numbers": frame().to_csv(),
    "accents apart": unicodedata.normalize("NFD", CLEAN),
    "date and time apart": CLEAN.replace(" ", ",").replace("time", "date,time"),
    "remarks": CLEAN.replace("mph", "mph,note").replace("61.5", '61.5,snow 5"').replace(",40", ',40,"a\nb"'),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_text_reads_as_the_clean_file_does(load, content):
    assert_clean(load(content))


def test_containers_read_as_the_clean_file_does(load, tmp_path):
    assert_clean(load(gzip.compress(CLEAN.encode()), "data.CSV.GZ"))
    frame().to_parquet(tmp_path / "a[1].parquet")
    assert_clean(load(tmp_path / "a[1].parquet"))
    assert_clean(load(frame()))
    assert_clean(load(frame().set_index(["time", "site"])))
    assert_clean(load(frame().pivot(index="time", columns="site", values="speed_mph")))
    assert_clean(load(pl.from_pandas(frame())))


def test_a_workbook_joins_sheets_of_like_columns_and_names_the_rest(load, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["made by the county"]}).to_excel(book, sheet_name="Notes", index=False)
        frame()[:2].to_excel(book, sheet_name="North", index=False, startrow=2, startcol=1)
        frame()[2:].to_excel(book, sheet_name="South", index=False, startrow=2, startcol=1)
    data = load(tmp_path / "book.xlsx")
    assert_clean(data)
    assert "'Notes'" in " ".join(data.about.notes)
    assert len(load(tmp_path / "book.xlsx", sheet="South").sites) == 1


def test_a_folder_joins_its_tables_and_takes_its_sites_file(load, write, tmp_path):
    write(HEADER + ROWS[0] + ROWS[2], "day1.csv")
    write("speed_mph;time;site\n40;2024-02-01 00:00;007\n55,5;2024-02-01 00:05;Pääkatu\n", "day2.csv")
    write("site,name,lat,lon,free_flow_kmh\n7,Bridge,60.5,25,80.4672\n", "sites.csv")
    for name in ("README.txt", "store.json", ".hidden.csv", "~$day1.xlsx", "frame.jpg"):
        write("no table, this", name)
    write("", "day3.csv")
    data = load(tmp_path)
    assert_clean(data)
    assert (data.sites[0].name, data.sites[0].latitude, data.sites[0].free_flow_mph) == ("Bridge", 60.5, 50)


def test_rows_survive_being_cut_into_blocks(load, monkeypatch, tmp_path):
    monkeypatch.setattr(delimited, "BLOCK", 7)
    monkeypatch.setattr(table, "BATCH_CELLS", 3)
    assert_clean(load(SAVED["remarks"]))
    assert_clean(load(frame().pivot(index="time", columns="site", values="speed_mph")))


@pytest.mark.parametrize("name", ["é", "°", "Ñ", "Žvėrių", "Москва", "東京", "Ã©", "№ 5 ℃", "😀", "ÄÖÜ", "½µ"])
def test_utf8_is_never_taken_for_another_encoding(load, name):
    assert load(f"{HEADER}{name},2024-01-01 00:00,50\n").sites[0].id == name


def test_another_encoding_is_named_by_flag(load, refusal):
    content = CLEAN.replace("Pääkatu", "Мост").encode("cp1251")
    assert load(content, encoding="cp1251").sites[1].id == "Мост"
    assert "Unknown encoding" in refusal(content, encoding="klingon")


def test_a_mark_that_may_part_thousands_or_decimals_is_asked_about(load, refusal):
    content = "label\ta\tb\nx\t1,250\t987\ny\t12\t3\n"
    assert "--decimal" in refusal(content)
    assert load(content, decimal="comma").values[0, 0, 0] == 1.25
    assert load(content, decimal="point").values[0, 0, 0] == 1250
    assert "--decimal" in refusal("label;a;b\nx;1.250;987\ny;12;3\n")
    assert load("label;a;b\nx;1.250;−2,5\ny;1 000,5;3\n").values.ravel().tolist() == [1250, -2.5, 1000.5, 3]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "a.csv", "no rows"),
        (HEADER, "a.csv", "no rows"),
        ("".join(ROWS), "a.csv", "no header"),
        (CLEAN.replace("61.5", "61,5"), "a.csv", "more cells than its header"),
        (bytes(range(256)) * 9, "a.csv", "a.csv is not"),
        (gzip.compress(CLEAN.encode())[:40], "a.csv.gz", "cannot be read"),
        (CLEAN, "a.parquet", "cannot be read"),
        (CLEAN, "a.xlsx", "cannot be read"),
        (CLEAN, "a.h5", "cannot be read"),
        ("Dear reader,\nhere are\nthe speeds\n", "a.txt", "no column of times"),
        ("site,latitude,longitude\na,1,2\n", "a.csv", "--sites"),
        (CLEAN.replace("speed_mph", "volume"), "a.csv", "--speed-column"),
        ("site,speed\na,50\n", "a.csv", "--time-column"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 and "\n" not in value else "",
)
def test_a_file_that_cannot_be_read_gets_its_cause(refusal, content, name, cause):
    assert cause in refusal(content, name)


def test_a_missing_path_lists_the_known_data_sets(refusal, tmp_path):
    assert "metr-la" in refusal(tmp_path / "metrla")


def test_a_folder_of_two_kinds_of_table_is_refused(refusal, write, tmp_path):
    write(CLEAN, "a.csv")
    write("site,time,surface\na,2024-01-01 00:00,dry\n", "b.csv")
    assert "mixes tables" in refusal(tmp_path)


@pytest.mark.parametrize(("name", "codec"), [("Москва", "cp1251"), ("東京", "cp932"), ("Łódź", "cp1250")])
def test_text_that_is_neither_unicode_nor_western_is_asked_about(load, refusal, name, codec):
    content = f"{HEADER}{name},2024-01-01 00:00,50\n".encode(codec)
    assert "--encoding" in refusal(content)
    assert load(content, like=load(content, encoding=codec)).sites[0].id == name


def test_a_mark_inside_the_ids_is_no_separator(load):
    assert load(HEADER + "A|B,2024-01-01 00:00,50\nA|B,2024-01-01 00:05,50\n").sites[0].id == "A|B"


def test_a_libcity_file(load):
    data = load("dyna_id,type,time,entity_id,traffic_speed\n0,state,2023-03-14T00:00:00Z,501,65.1\n", "city.dyna")
    assert (data.sites[0].id, data.speed_mph.item()) == ("501", 65.1)
