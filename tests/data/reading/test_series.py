import numpy as np
import pytest
from numpy.testing import assert_array_equal

from roadstate.data.reading import read

NAN = np.nan
VALUES = [[[1.5, 2, 3]], [[4, NAN, 6]], [[7, 8, NAN]]]


@pytest.mark.parametrize(
    "content",
    [
        "day,1.5,2,3\nnight,4,NaN,6\nday,7,8\n",
        "  day   1.5 2 3\nnight 4 NaN 6\nday 7 8\n",
        "kind,a,b,c\nday,1.5,2,3\nnight,4,,6\nday,7,8,\nTotal,12.5,10,9\n",
        "site,a,b,c\nday,1.5,2,3\nnight,4,,6\nday,7,8,\n",
        "day,h1,h2,h3\nday,1.5,2,3\nnight,4,,6\nday,7,8,\n",
        "0,1,2,3\nday,1.5,2,3\nnight,4,,6\nday,7,8,\n",
        ",t10,t1,t2,Label\n0,3,1.5,2,day\n1,6,4,,night\n2,,7,8,day\n",
        "Counts\n\nlabel;date;0;1;2\nday;2024-01-20;1,5;2;3\nnight;2024-01-21;4;?;6\nday;2024-01-22;7;8;\n",
    ],
)
def test_a_row_per_case(load, content):
    data = load(content)
    assert data.labels == ("day", "night", "day")
    assert_array_equal(data.values, VALUES)


def test_labels_keep_their_spelling_and_cases_their_ids_and_texts(load):
    data = load('id,label,text,a,b\nx1,007,"Busy, wet",1,2\nx2,-1,,3,4\nx3,渋滞,,5,6\nx4,NA,,7,8\nx5,,,,9\n')
    assert data.labels == ("007", "-1", "渋滞", "NA", "")
    assert (data.ids[:2], data.texts[:2], data.values.shape) == (("x1", "x2"), ("Busy, wet", ""), (5, 1, 2))


def test_a_later_file_may_have_labels_or_none(load):
    fitted = load("1,10,20,30\n2,40,50,60\n")
    bare, labelled = load("2,20,30\n", like=fitted), load("2.0,10,20,30\n", like=fitted)
    assert (bare.labels, bare.values.ravel().tolist()) == (None, [2, 20, 30])
    assert (labelled.labels, labelled.values.ravel().tolist()) == (("2",), [10, 20, 30])
    assert load("1,10,20\n2,40,50\n" * 3, like=fitted).values.shape == (6, 1, 2)
    assert load("t0,t1,t2\n1,2,3\n").labels is None
    assert load("1,10,20\n", unlabelled=True).labels is None


def test_a_later_file_may_order_its_columns_otherwise(load):
    fitted = load("label,mon,tue,wed\na,1,2,3\n")
    assert load("Wed,Mon,Tue\n3,1,2\n", like=fitted).values.ravel().tolist() == [1, 2, 3]


def test_ts_with_channels_gaps_and_unequal_lengths(load):
    data = load("# note\n@problemName x\n@classLabel true Up Down\n@DATA\n1,?,3:4,5,6:Up\n7,8:NaN,9:Down\n", "a.ts")
    assert data.labels == ("Up", "Down")
    assert_array_equal(data.values, [[[1, NAN, 3], [4, 5, 6]], [[7, 8, NAN], [NAN, 9, NAN]]])


def test_ts_with_no_labels_or_with_timestamps(load):
    data = load("@classLabel false\n@data\n1,2:3,4\n", "a.ts")
    assert (data.labels, data.values.shape) == (None, (1, 2, 2))
    stamped = "@timeStamps true\n@classLabel true a\n@data\n(2024-01-20 00:00:00,1),(2024-01-20 00:05:00,2):a\n"
    assert load(stamped, "a.ts").values.ravel().tolist() == [1, 2]


@pytest.mark.parametrize(
    ("cases", "cause"),
    [
        ("1,x:a", "Line 3 of a.ts has 'x'"),
        ("1,2:3,4:a\n1,2:a", "Line 4 of a.ts has 1 channels"),
        ("1,2", "no label"),
        ("", "no cases"),
    ],
)
def test_a_broken_ts_file_names_the_line(refusal, cases, cause):
    assert cause in refusal(f"@classLabel true a\n@data\n{cases}\n", "a.ts")


def test_train_and_test_files_give_the_split(load, write, tmp_path):
    write("b\t5\t6\n", "X_TEST.tsv")
    write("a\t1\t2\nb\t3\t4\n", "X_TRAIN.tsv")
    data = load(tmp_path)
    assert (data.test.tolist(), data.values[:, 0, 0].tolist()) == ([False, False, True], [1, 3, 5])


def test_a_bundled_set_reads_by_name_beside_a_model_folder_of_that_name(write, tmp_path, monkeypatch):
    write("{}", "chinatown/model.json")
    monkeypatch.chdir(tmp_path)
    data = read("chinatown")
    assert (data.values.shape, data.test.sum(), data.steps_per_day) == ((363, 1, 24), 343, 24)


def test_a_row_for_each_step_makes_a_case_of_each_id_in_any_order(load, refusal):
    rows = [f"{case},{step},{10 * case + step},0.5,{'ab'[case]}\n" for step in range(3) for case in range(2)]
    data = load("id,step,flow,occupancy,label\n" + "".join(rows[::-1]))
    assert (data.ids, data.labels, data.values.shape) == (("0", "1"), ("a", "b"), (2, 2, 3))
    assert data.values[:, 0].tolist() == [[0, 1, 2], [10, 11, 12]]
    assert load("id,step,occupancy,flow\n7,0,0.5,3\n", like=data).values.ravel().tolist() == [3, 0.5]
    assert "--cases id or --cases row" in refusal("id,x,y,label\n" + "1,2,3,a\n2,4,5,b\n" * 2)


def test_many_cases_in_the_order_of_their_steps_are_still_cases(load):
    rows = (f"{case},{step},1,2,{'ab'[case % 2]}\n" for step in range(3) for case in range(300))
    assert load("trip,t,ch1,ch2,class\n" + "".join(rows)).values.shape == (300, 2, 3)


@pytest.mark.parametrize(("name", "label"), [("case{n}.csv", ",label"), ("{label}/case{n}.csv", "")])
def test_a_file_for_each_case(load, write, tmp_path, name, label):
    for n, own in enumerate("aab"):
        write(f"flow,headway{label}\n" + f"{n},2{label and ',' + own}\n" * 4, name.format(n=n, label=own))
    data = load(tmp_path)
    assert (data.labels, data.values.shape, data.values[:, 0, 0].tolist()) == (("a", "a", "b"), (3, 2, 4), [0, 1, 2])


def test_a_ts_file_is_known_by_its_content(load):
    assert load("@problemName x\n@classLabel true a\n@data\n0.5,1.5:a\n", "a.txt").labels == ("a",)
