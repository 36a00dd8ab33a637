"""Small made-up camera frames."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIZE = (64, 48)
ROAD = [(0.4, 0.3), (0.6, 0.3), (0.9, 1.0), (0.1, 1.0)]
GREYS = {"dry": 120, "snowy": 235, "wet": 45}


def scene(view, label="dry", seed=0, verge=0, road=ROAD):
    """Blobs that `view` settles, around a road in its class's grey."""
    blobs = np.random.default_rng(view).integers(40, 200, (12, 16, 3), dtype=np.uint8) + np.uint8(verge)
    picture = Image.fromarray(blobs).resize(SIZE, Image.Resampling.BICUBIC)
    ImageDraw.Draw(picture).polygon([(x * SIZE[0], y * SIZE[1]) for x, y in road], fill=(GREYS[label],) * 3)
    noise = np.random.default_rng(seed).normal(0, 3, (*SIZE[::-1], 1))
    return Image.fromarray((np.asarray(picture) + noise).clip(0, 255).astype(np.uint8))


def turned(view=999):
    return scene(view, road=[(0, 0), (0, 0.01)])


def black():
    """With a sensor's noise, and the caption that a camera still writes."""
    picture = Image.fromarray(np.random.default_rng(0).integers(14, size=(360, 640), dtype=np.uint8))
    ImageDraw.Draw(picture).text((5, 2), "Route 9 at Mill Lane 06:40", fill=255, font_size=24)
    return picture


def placeholder():
    picture = Image.new("RGB", (640, 360), (30, 60, 150))
    ImageDraw.Draw(picture).text((60, 120), "Camera offline\nPlease try later", font_size=60)
    return picture


def covered():
    return scene(1).filter(ImageFilter.GaussianBlur(8))


def save(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path)
    return path


def sort_into(folder, each=12):
    """A folder for each class, of photos from as many places."""
    for code, label in enumerate(GREYS):
        for number in range(each):
            save(scene(100 * code + number, label), folder / label / f"{number}.png")
    return folder
