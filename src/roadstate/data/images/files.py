"""Camera frames as files: any size, colour or grey, upright by EXIF. An unreadable one is a missing step."""

import hashlib
import warnings
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from roadstate.data.limits import MAX_IMAGE_PIXELS
from roadstate.errors import RoadstateError

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF")


def frame_digest(path: str) -> bytes | None:
    """The SHA-256 of a file's content, or None if there is no such file to read."""
    try:
        if not Path(path).is_file():
            return None
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return None


def open_frame(path: str, at_least: int | None = None) -> Image.Image | None:
    """An upright RGB picture, or None. A JPEG is decoded no larger than sides of `at_least` call for."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as picture:
            if picture.width * picture.height > MAX_IMAGE_PIXELS:
                raise Image.DecompressionBombError
            if at_least:
                picture.draft("RGB", (at_least, at_least))
            upright = ImageOps.exif_transpose(picture)
            if upright.mode.startswith("I;16"):
                upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            return upright.convert("RGB")
    except Image.DecompressionBombError:
        raise RoadstateError(f"{path} has over {MAX_IMAGE_PIXELS:,} pixels. Scale the frames down.") from None
    except (OSError, SyntaxError, ValueError):
        return None


def load_frame(path: str, size: tuple[int, int]) -> np.ndarray | None:
    """[3, height, width] uint8 for `size` (width, height): the whole view, stretched if need be. Or None."""
    picture = open_frame(path, max(size))
    if picture is None:
        return None
    return np.asarray(picture.resize(size, Image.Resampling.BICUBIC)).transpose(2, 0, 1)


def frame_size(path: str) -> tuple[int, int]:
    """The upright (width, height) of a file that `open_frame` can read."""
    with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as picture:
        is_on_its_side = picture.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (picture.height, picture.width) if is_on_its_side else picture.size
