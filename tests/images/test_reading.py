import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageEnhance

from roadstate.data.images.looks import BLANK, COVERED, SOUND, UNREADABLE, look_at
from roadstate.data.images.outlines import road_mask
from roadstate.data.images.stills import day_in
from roadstate.data.reading import ReadOptions, read
from roadstate.errors import RoadstateError
from roadstate.tasks.preparation import prepare
from tests.images import pictures
from tests.images.pictures import save, scene


@pytest.fixture
def photos(tmp_path):
    return pictures.sort_into(tmp_path / "photos")


def sides(data):
    """The part of the split that each labelled image is in."""
    split = prepare(data).split
    return {data.ids[n]: part for part in ("train", "validation", "test") for n in getattr(split, part).index}


def test_faults_are_found_without_a_model(tmp_path):
    fog = ImageEnhance.Contrast(scene(1)).enhance(0.25)
    night = ImageEnhance.Brightness(scene(1)).enhance(0.3)
    white = Image.new("L", (99, 99), 255)
    drift = scene(1)
    drift.paste((230, 230, 230), (0, 22, 64, 48))
    made = [scene(1), fog, night, pictures.black(), pictures.placeholder(), white, pictures.covered(), drift]
    paths = [save(picture, tmp_path / f"{number}.jpg") for number, picture in enumerate(made)]
    (tmp_path / "cut.jpg").write_bytes(paths[0].read_bytes()[:800])
    faults, _ = look_at([*map(str, paths), str(tmp_path / "cut.jpg"), str(tmp_path / "absent.jpg")])
    assert faults.tolist() == [SOUND, SOUND, SOUND, BLANK, BLANK, BLANK, COVERED, COVERED, UNREADABLE, UNREADABLE]


def test_a_folder_for_each_class_with_what_computers_leave_in_it(photos):
    (photos / "dry" / "._0.png").write_bytes(b"resource fork")
    (photos / "dry" / "Thumbs.db").write_bytes(b"\0")
    (photos / "wet" / "broken.JPG").write_text("<html>502</html>")
    (photos / "inventory.csv").write_text("camera,owner\na,city\n")
    save(pictures.placeholder(), photos / "dry" / "offline.png")
    data = read(photos)
    assert (data.task, len(data)) == ("stills", 38)
    assert pd.Series(data.labels).value_counts().to_dict() == {"dry": 12, "snowy": 12, "wet": 12, "": 2}
    assert data.about.masked == {"unreadable": 1, "blank or a placeholder": 1}


@pytest.mark.parametrize(
    ("header", "separator", "slash"),
    [("frame,label", ",", "/"), ("Filename;Class", ";", "\\"), ("id,image,label", ",", "/")],
)
def test_a_table_gives_what_the_folders_do(photos, header, separator, slash):
    sorted_ = read(photos)
    rows = [
        [f"{label}{slash}{path.rpartition('/')[2]}", label]
        for path, label in zip(sorted_.ids, sorted_.labels, strict=True)
    ]
    rows = [[str(number)] * header.startswith("id") + row for number, row in enumerate(rows)]
    (photos / "labels.csv").write_text("\n".join([header, *map(separator.join, rows)]))
    for listed in read(photos / "labels.csv"), read(photos):
        assert (listed.frame_paths, listed.labels, listed.cameras) == (
            sorted_.frame_paths,
            sorted_.labels,
            sorted_.cameras,
        )


def test_a_class_has_one_spelling(photos):
    (photos / "labels.csv").write_text("frame,label\ndry/0.png,Dry.\ndry/1.png,dry\ndry/2.png,dry\nwet/0.png,WET\n")
    assert read(photos / "labels.csv").labels == ("dry", "dry", "dry", "WET")
    assert read(photos / "labels.csv", fallbacks={"classes": ["dry", "wet"]}).labels[-1] == "wet"


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("frame,label\ndry/0.png,dry\ndry/0.png,wet\n", "as 'dry' and as 'wet'"),
        ("frame,label\nelsewhere/0.png,dry\n", "None of the images"),
        ("dry/0.png,dry\nwet/0.png,wet\n", "no header"),
    ],
)
def test_a_bad_table_is_refused(photos, table, cause):
    (photos / "labels.csv").write_text(table)
    with pytest.raises(RoadstateError, match=cause):
        read(photos / "labels.csv")


@pytest.mark.parametrize(
    ("name", "day"),
    [
        ("2026-02-14_19-01.jpg", "2026-02-14"),
        ("img/2026-11/C0152301_20261101-0118.jpg", "2026-11-01"),
        ("cam20260214190100.jpg", "2026-02-14"),
        ("2026/02/14/1901.jpg", "2026-02-14"),
        ("dry00356.jpg", ""),
        ("920260214.jpg", ""),
    ],
)
def test_the_day_in_a_name(name, day):
    assert day_in(name) == day


def test_near_duplicates_stay_on_one_side(photos):
    for path in list(photos.rglob("*.png")):
        copy = Image.open(path).resize((200, 150)).crop((4, 3, 198, 149))
        ImageEnhance.Brightness(copy).enhance(0.85).save(path.with_suffix(".jpg"), quality=50)
    side = sides(read(photos))
    assert len(side) == 72
    assert set(side.values()) == {"train", "validation", "test"}
    assert all(side[name] == side[name.replace(".png", ".jpg")] for name in side)


def test_a_cameras_frames_of_one_day_stay_on_one_side(tmp_path):
    rows = [
        (f"{n}.png", list(pictures.GREYS)[n // 6 % 3], "ab"[n % 2], f"{n // 6 + 1}.1.2026 {n % 6 + 8}:00")
        for n in range(54)
    ]
    for number, (name, label, *_) in enumerate(rows):
        save(scene(number, label), tmp_path / name)
    table = pd.DataFrame(rows, columns=["frame", "label", "site", "time"])
    table.to_csv(tmp_path / "frames.csv", index=False)
    side = table.frame.map(sides(read(tmp_path / "frames.csv", ReadOptions(task="stills"))))
    assert side.nunique() == 3
    assert (side.groupby([table.site, table.index // 6]).nunique() == 1).all()


def test_one_day_alone_cannot_be_split(tmp_path):
    for number in range(12):
        label = ("dry", "wet")[number % 2]
        save(scene(number, label), tmp_path / label / f"2026-01-05_{number}.png")
    with pytest.raises(RoadstateError, match="more days or places"):
        prepare(read(tmp_path))


def test_a_test_folder_is_kept_and_draws_its_duplicates_out_of_training(tmp_path):
    pictures.sort_into(tmp_path / "train", each=8)
    pictures.sort_into(tmp_path / "test", each=2)
    side = sides(read(tmp_path))
    assert {name for name in side if side[name] == "test"} == {n for n in side if n.endswith(("/0.png", "/1.png"))}


def test_road_marks_in_pixels_or_shares():
    shares = road_mask([(0, 0.5), (0.5, 0.5), (0.5, 1), (0, 1)], (640, 360), (32, 32))
    np.testing.assert_array_equal(road_mask([(0, 180), (320, 180), (320, 360), (0, 360)], (640, 360), (32, 32)), shares)
    assert shares[16:, :16].all()
    assert not shares[:16].any()
    with pytest.raises(RoadstateError, match="outside its frame of 64 × 48"):
        road_mask([(0, 180), (320, 180), (320, 360)], (64, 48), (32, 32))


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ("x,y\n0,0\n1,1\n", "encloses no road"),
        ("site,x,y\na,0,0\n,1,1\n,0,1\n", "corner with no site"),
        ("left,top\n0,0\n", "no columns x and y"),
        ("x,y\n0,0\n1,top\n", "Give two numbers"),
        ("site,x,y\nb,0,0\nb,1,1\nb,0,1\n", "marks none of the cameras"),
    ],
)
def test_bad_road_marks_are_refused(photos, tmp_path, marks, cause):
    (tmp_path / "roads.csv").write_text(marks)
    with pytest.raises(RoadstateError, match=cause):
        read(photos, ReadOptions(road_marks=tmp_path / "roads.csv"))
