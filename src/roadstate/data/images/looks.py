"""What a frame's thumbnail tells without any model: its fault, and the layout of its view. N frames."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from roadstate.data.images.files import open_frame
from roadstate.progress import progress

FAULTS = ("", "unreadable", "blank or a placeholder", "covered or blurred", "turned from the road")
SOUND, UNREADABLE, BLANK, COVERED, TURNED = range(len(FAULTS))
"""Only a fitted model can find a frame TURNED."""

THUMBNAIL = (64, 48)
CAPTION_ROWS = 5
"""Cameras write their name and the time at the top and the bottom, even on a black frame."""
BLACK = 24
"""Of 255 grey levels."""
LEAST_DETAIL = 1.5
"""Grey levels by which some pixels, also of the lower half, differ from their surroundings. Real roads have 3 to 70."""
LEAST_CONTRAST = 6
"""Grey levels between the dark and the bright parts, once the sensor's noise is smoothed away."""
LEAST_SHARPNESS = 0.2
"""The sharpest detail over the contrast. Fog and dusk lower both, and something on the lens only the first."""
CARD_SHARE = 0.6
NIGHT_CARD_SHARE = 0.9
"""The share of one single grey that makes a placeholder. A night sky may be pure black."""
FAINT_EDGE = 0.03
"""A step in the logarithm of brightness below which an edge counts for less."""
LAYOUT_POINTS = np.s_[6:-3:3, 2::4]
LAYOUT_WIDTH = 2 * np.empty(THUMBNAIL[::-1])[LAYOUT_POINTS].size


def _fault(thumbnail: np.ndarray | None) -> int:
    from scipy import ndimage

    if thumbnail is None:
        return UNREADABLE
    levels = thumbnail[CAPTION_ROWS:-CAPTION_ROWS]
    grey = levels.astype(np.float32)
    shares = np.bincount(levels.ravel()) / levels.size
    is_card = shares.max() > (NIGHT_CARD_SHARE if shares.argmax() < BLACK else CARD_SHARE)
    if is_card or np.percentile(grey, 98) < BLACK:
        return BLANK
    darkest, brightest = np.percentile(ndimage.gaussian_filter(grey, 1.5), [5, 95])
    detail = np.abs(grey - ndimage.uniform_filter(grey, 3))
    is_flat = brightest - darkest < LEAST_CONTRAST or np.percentile(detail, 90) < LEAST_DETAIL
    is_blurred = np.percentile(detail, 99) < LEAST_SHARPNESS * grey.std()
    hides_ground = np.percentile(detail[len(detail) // 2 :], 95) < LEAST_DETAIL
    return COVERED if is_flat or is_blurred or hides_ground else SOUND


def _layout(thumbnail: np.ndarray) -> np.ndarray:
    """The direction of the edges at each point of a coarse grid, as a unit vector.

    Doubling an edge's angle drops which side is the brighter one, which snow and street lights reverse.
    """
    from scipy import ndimage

    down, across = np.gradient(np.log(thumbnail + 20.0))
    edges = across + 1j * down
    directions = edges**2 / (np.abs(edges) ** 2 + FAINT_EDGE**2)
    coarse = ndimage.gaussian_filter(directions, 1.5)[LAYOUT_POINTS].ravel()
    centred = coarse - coarse.mean()
    return np.r_[centred.real, centred.imag] / max(float(np.linalg.norm(centred)), 1e-6)


def _thumbnail(path: str) -> np.ndarray | None:
    picture = open_frame(path, at_least=2 * max(THUMBNAIL))
    return None if picture is None else np.asarray(picture.convert("L").resize(THUMBNAIL, Image.Resampling.BOX))


def faults_in(paths: Sequence[str]) -> np.ndarray:
    """Each file's fault [N], into FAULTS."""
    return np.array([_fault(_thumbnail(path)) for path in progress(paths, "checking frames", unit="frame")], np.int8)


def look_at(paths: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each file's fault [N], into FAULTS, and its layout [N, LAYOUT_WIDTH]. Two of one view have a product near 1."""
    faults = np.empty(len(paths), np.int8)
    layouts = np.zeros((len(paths), LAYOUT_WIDTH), np.float32)
    for row, path in enumerate(progress(paths, "looking", unit="image")):
        thumbnail = _thumbnail(path)
        faults[row] = _fault(thumbnail)
        if thumbnail is not None:
            layouts[row] = _layout(thumbnail)
    return faults, layouts


def describe_faults(faults: np.ndarray, names: Sequence[str]) -> str:
    """The count of each fault, with an example: `2 unreadable (a.jpg, …), 1 covered or blurred (b.jpg)`."""
    parts = []
    for fault in np.unique(faults[faults != SOUND]):
        rows = np.flatnonzero(faults == fault)
        more = ", …" if len(rows) > 1 else ""
        parts.append(f"{len(rows):,} {FAULTS[fault]} ({names[rows[0]]}{more})")
    return ", ".join(parts)
