"""A small made-up folder in the layout of the Vantaa frame set."""

import numpy as np
import pandas as pd
import pytest

import roadstate
from roadstate.data.reading import read
from roadstate.data.types import SURFACE_CLASSES
from tests.images.pictures import save, scene

HEADER = (
    "t,file,kind,cam,preset,dir,road,img_t,station,dist_m,st_t,label_ok,keli,keli_fi,keli2,warn,tr,ta,td,fp,tf,water,"
    "snow,ice,fric,salt,rain,rain_i,rain_form,vis,ws,sun,mean_L,reason,v"
)
GIVE_AWAY = ["keli2", "warn", "water", "snow", "ice", "fric", "salt", "tf"]
STATES = {1.0: ("kuiva", "dry", "dry_wet"), 6.0: ("lumi", "snowy", "snow_ice"), 9.0: ("sohjo", "wet", "slush")}
DISTANCES = {"C0100001": 0, "C0100002": 1000, "C0200000": 1006}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Hourly runs at uneven minutes, over the turn of a month. Every tenth run has a stale label."""
    folder, random, rows = tmp_path_factory.mktemp("Vantaakeli-kuvat"), np.random.default_rng(0), []
    for hour in range(120):
        keli = list(STATES)[hour // 5 % 3]
        word, look, _ = STATES[keli]
        for view, (preset, metres) in enumerate(DISTANCES.items()):
            time = pd.Timestamp("2026-10-29 00:03") + pd.Timedelta(hours=hour, minutes=int(random.integers(15)))
            file, stamp = f"img/{time:%Y-%m}/{preset}_{time:%Y%m%d-%H%M}.jpg", f"{time:%Y-%m-%dT%H:%M:%S}Z"
            save(scene(view, look, seed=hour % 2), folder / file)
            row = dict.fromkeys(("t", "img_t", "st_t"), stamp) | dict.fromkeys(GIVE_AWAY, keli)
            row |= {name: round(random.uniform(0, 5), 1) for name in ("tr", "ta", "td", "fp", "rain_i", "ws", "sun")}
            row |= {
                "file": file,
                "kind": "lähi",
                "cam": preset[:6],
                "preset": preset,
                "dir": "Kehä III, itä",
                "road": 50,
            }
            row |= {"station": 1004, "dist_m": metres, "label_ok": int(hour % 10 > 0), "keli": keli, "keli_fi": word}
            rows.append(row | {"rain": 4.0, "rain_form": 11.0, "vis": 20.0, "reason": word, "v": "kp3"})
    table = pd.DataFrame(rows, columns=HEADER.split(","))
    (folder / "data").mkdir()
    for month, part in table.groupby(table.t.str[:7]):
        part.to_csv(folder / "data" / f"labels-{month}.csv", index=False)
    (folder / "data" / "index.json").write_text("{}")
    (folder / "README.md").write_text("# Kuvapankki")
    return folder


def test_only_sound_labels_and_the_weather_are_read(clone):
    data = read(clone)
    assert [site.id for site in data.sites] == list(DISTANCES)
    assert (data.state >= 0).sum(axis=0).tolist() == [108, 108, 0]
    states = [SURFACE_CLASSES[code] for code in data.state[:, 0] if code >= 0]
    assert states == [STATES[list(STATES)[hour // 5 % 3]][2] for hour in range(120) if hour % 10]
    weather = "road_temp_c air_temp_c dew_point_c precipitation_mm_h visibility_km wind_speed_ms sun_height"
    assert {*data.numbers, *data.categories} == {*weather.split(), "precipitation", "precipitation_type"}
    assert data.categories["precipitation_type"].names == ("snow",)
    assert all("gives the label away" in data.about.columns[name] for name in [*GIVE_AWAY, "keli_fi", "reason"])


def test_it_fits_with_no_flags_and_learns_from_the_frames(clone, tmp_path):
    fitted = roadstate.fit(clone, tmp_path / "model")
    assert "All 360 frames can be read." in fitted.notes
    assert fitted.scores[0]["horizon_min"] == 0
    assert fitted.scores[0]["macro_f1"] > 0.9
