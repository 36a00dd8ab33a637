import gzip
import tracemalloc
from dataclasses import replace

import h5py
import pytest

from roadstate.data import limits
from roadstate.data.readers import delimited

HEADER = "site,time,speed_mph\n"


@pytest.fixture
def small_refusal(refusal):
    """A refusal that took under 100 MB of arrays and strings."""

    def small_refusal(*arguments, **flags):
        tracemalloc.start()
        try:
            message = refusal(*arguments, **flags)
            assert tracemalloc.get_traced_memory()[1] < 100e6
        finally:
            tracemalloc.stop()
        return message

    return small_refusal


def test_a_sparse_table_that_would_make_a_huge_grid(small_refusal):
    rows = "".join(f"{site},{1990 + site % 30}-01-20 00:00,50\n" for site in range(600))
    assert "grid values" in small_refusal(HEADER + rows, step_min=5)
    assert "grid steps" in small_refusal(HEADER + rows, step_min=1)


def test_too_many_sites(refusal):
    rows = "".join(f"s{site},2024-01-20 00:00,50\n" for site in range(limits.SITES.most + 1))
    assert "sites or more" in refusal(HEADER + rows)


def test_too_long_a_series(refusal):
    values = ",".join(["5"] * (limits.SERIES_LENGTH.most + 1))
    assert "steps in one series" in refusal(f"a,{values}\n")
    assert "steps in one series" in refusal(f"@data\n{values}\n", "a.ts")
    assert "columns" in refusal(f"a,{values},{values},{values}\n")


def test_one_long_row_among_many_short_ones(small_refusal):
    assert "short rows" in small_refusal("a,1,2\n" * 20_000 + "b" + ",5" * 15_000 + "\n")


def test_a_small_archive_of_one_endless_line(small_refusal):
    assert "in one line" in small_refusal(gzip.compress(b"a" * 1_000_000) * 500, "a.csv.gz")


def test_too_many_rows_are_refused_after_the_first_block(refusal, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 10_000)
    monkeypatch.setattr(limits, "ROWS", replace(limits.ROWS, most=5_000))
    rows = "a,2024-01-20 00:00,50\n" * 1_000 + "a,a row,that,would,fail\n" * 9_000
    assert "rows or more" in refusal(HEADER + rows)


def test_an_h5_file_that_declares_a_huge_array(small_refusal, tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as store:
        store.create_dataset("df/block0_values", (10**6, 10**4), "f8", chunks=True)
        store["df/axis0"], store["df/axis1"] = [1], [1]
    assert "grid values" in small_refusal(tmp_path / "a.h5")
