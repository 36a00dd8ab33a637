"""The default model on a real roadside camera: false alarms, marked roads, faulty frames, and bfloat16.

    ./run python -m benchmarks.images.camera

No frame of this camera has snow on the road, so each `snowy` is a false alarm. Only its test days are scored.
"""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from benchmarks.images.common import ROADS, answers, fitted_on_all, guesses, listed, photos, roadside, share, show
from roadstate.models.model import Model

AHEAD = pd.DataFrame({"x": [0.4, 0.6, 0.9, 0.1], "y": [0.65, 0.65, 0.9, 0.9]})
"""Where the road mostly is in a photo from a car."""
SPOILT_FRAMES = 10


def _half_covered(frame: Image.Image) -> Image.Image:
    snow = Image.blend(frame.filter(ImageFilter.GaussianBlur(25)), Image.new("RGB", frame.size, "white"), 0.7)
    frame.paste(snow.crop((0, frame.height // 3, *frame.size)), (0, frame.height // 3))
    return frame


def _card(frame: Image.Image) -> Image.Image:
    card = Image.linear_gradient("L").resize(frame.size).convert("RGB")
    ImageDraw.Draw(card).text((70, 110), "Camera temporarily\nout of service", fill="red", font_size=56)
    return card


SPOILERS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "black": lambda frame: ImageEnhance.Brightness(frame).enhance(0.04),
    "blurred": lambda frame: frame.filter(ImageFilter.GaussianBlur(15)),
    "iced over": lambda frame: Image.blend(
        frame.filter(ImageFilter.GaussianBlur(8)), Image.new("RGB", frame.size, "white"), 0.8
    ),
    "road covered, sky free": _half_covered,
    "card on a gradient": _card,
}


def with_own_labels(own: pd.DataFrame, roads: Path | None) -> Model:
    """Fitted on the street photos and on this camera's dry and wet frames."""
    street = photos("street-photos")
    frames = pd.Series([*street.frame_paths, *own.frame])
    return fitted_on_all(listed(frames, [""] * len(street) + [*own.view], [*street.labels, *own.road], roads))


def false_alarms(name: str, model: Model, test: pd.DataFrame, roads: Path | None) -> dict[str, object]:
    test = test[test.road.notna()]
    found = answers(model, listed(test.frame, test.view, roads=roads))
    return {
        "model": name,
        "snowy, with snow on the verge": share(found[test.verge == "snow"] == "snowy"),
        "snowy, with none": share(found[test.verge == "bare"] == "snowy"),
        "dry found": share(found[test.road == "dry"] == "dry"),
        "wet found": share(found[test.road == "wet"] == "wet"),
        "no answer": share(found == ""),
    }


def faults(models: dict[str, Model], test: pd.DataFrame, card: pd.Series, folder: Path) -> list[dict[str, object]]:
    """Frames that get no answer, each given as one of the camera `junction`."""
    usual = test.frame[test.view == "junction"]
    kinds = {
        "its usual view": usual,
        "turned to another road": test.frame[test.view.isin(["avenue", "car-park"])],
        "turned to a stadium": test.frame[test.view == "stadium"],
        "its placeholder": card,
    }
    for kind, spoil in SPOILERS.items():
        kinds[f"made: {kind}"] = pd.Series([str(folder / f"{kind} {n}.jpg") for n in range(SPOILT_FRAMES)])
        for frame, path in zip(usual[:: len(usual) // SPOILT_FRAMES], kinds[f"made: {kind}"], strict=False):
            spoil(Image.open(frame).convert("RGB")).save(path)
    rows = []
    for kind, frames in kinds.items():
        row: dict[str, object] = {"frames": kind}
        for name, model in models.items():
            found = answers(model, listed(frames, "junction"))
            row |= {f"{name}: no answer": share(found == ""), f"{name}: dry": (found == "dry").sum()}
        rows.append(row)
    return rows


def snow_is_still_found(folder: Path) -> list[dict[str, object]]:
    """A mark that hid all snow would also raise no false alarm. The model is fitted on the web photos."""
    street, model = photos("street-photos"), fitted_on_all(photos("web-photos"))
    snowy = pd.Series(street.frame_paths)[np.array(street.labels) == "snowy"]
    AHEAD.to_csv(folder / "ahead.csv", index=False)
    whole, marked = (guesses(model, listed(snowy, roads=roads)) for roads in (None, folder / "ahead.csv"))
    unanswered = answers(model, street) == ""
    return [
        {"street photos": "snowy ones found, whole", "count": share(whole == "snowy")},
        {"street photos": "snowy ones found, road marked", "count": share(marked == "snowy")},
        {"street photos": "no answer", "count": share(unanswered)},
    ]


def precision(model: Model, test: pd.DataFrame) -> list[dict[str, object]]:
    data, index = listed(test.frame[::4]), np.arange(len(test.frame[::4]))
    frames = replace(model.predictor.modalities["frames"], bfloat16=False)
    exact = replace(model, predictor=replace(model.predictor, modalities={"frames": frames}))
    gap = np.abs(model.probabilities(data, index) - exact.probabilities(data, index)).max()
    return [{"same class in float32": share(guesses(model, data) == guesses(exact, data)), "largest gap in p": gap}]


def main() -> None:
    torch.set_num_threads(1)
    table = roadside()
    test = table[table.is_test]
    own = table[~table.is_test & table.road.isin(["dry", "wet"])]
    street, both = fitted_on_all(photos("street-photos")), with_own_labels(own, None)
    show(
        [
            false_alarms("street photos", street, test, None),
            false_alarms("street photos, road marked", street, test, ROADS),
            false_alarms("and own labels", both, test, None),
            false_alarms("and own labels, road marked", with_own_labels(own, ROADS), test, ROADS),
        ]
    )
    called = answers(street, listed(table.frame)) == "snowy"
    show([{"all days, as a plain folder, called snowy": share(called)}])
    with tempfile.TemporaryDirectory() as scratch:
        card = table.frame[table.view == "placeholder"]
        show(faults({"new camera": street, "known camera": both}, test, card, Path(scratch)))
        show(snow_is_still_found(Path(scratch)))
    show(precision(street, test))


if __name__ == "__main__":
    main()
