"""Do previews show the intended class, and keep the scene? On `simulated-winter`, so a smoke test.

    ./run python benchmarks/preview.py [--span validation] [--sheet FILE.png]

The painter and the judge both learn from the training span, and neither ever sees the other. Every frame of
the held-out span is redrawn in both classes that it is not in: at night and behind a covered lens too.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter
from torch import nn

from roadstate.data.types import SURFACE_CLASSES, TimeTable
from roadstate.previews.painting import fit_painter

Draw = Callable[[np.ndarray, int, int | None], np.ndarray]
"""Redraws a frame in a class, given its site's number."""
CLASSES = range(len(SURFACE_CLASSES))


def labelled_frames(data: TimeTable, span: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Frames [N, h, w, 3], classes [N] and sites [N]."""
    assert data.frames is not None
    numbers, states = data.frames[span], data.state[span]
    there = (numbers >= 0) & (states >= 0)
    frames = np.stack([np.asarray(Image.open(data.frame_paths[number])) for number in numbers[there]])
    return frames, states[there].astype(np.int64), there.nonzero()[1]


def as_input(frames: np.ndarray) -> torch.Tensor:
    pixels = torch.from_numpy(frames).permute(0, 3, 1, 2) / 255
    return pixels / (pixels.mean(dim=(1, 2, 3), keepdim=True) + 0.05) - 1


def train_judge(frames: np.ndarray, labels: np.ndarray, steps: int = 800) -> nn.Module:
    """A plain CNN, trained on balanced batches of frames that no painter has touched."""
    torch.manual_seed(0)
    layers: list[nn.Module] = []
    for before, after in ((3, 12), (12, 24), (24, 48), (48, 64)):
        layers += [nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.ReLU()]
    judge = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, len(CLASSES)))
    optimiser = torch.optim.AdamW(judge.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps)
    weights = torch.from_numpy(1 / np.bincount(labels)[labels])
    for step in range(steps):
        rows = torch.multinomial(weights, 32, replacement=True).numpy()
        batch = as_input(frames[rows])
        logits = judge(batch.flip(3) if step % 2 else batch)
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits, torch.from_numpy(labels[rows]), label_smoothing=0.05).backward()
        optimiser.step()
        schedule.step()
    return judge.eval()


def verdicts(judge: nn.Module, frames: np.ndarray) -> np.ndarray:
    with torch.inference_mode():
        return np.concatenate([judge(as_input(part)).argmax(1) for part in np.array_split(frames, 32)])


def ssim(first: np.ndarray, second: np.ndarray) -> float:
    """Mean structural similarity (Wang et al. 2004) of grey levels, with a Gaussian window of σ 1.5."""
    x, y = (one.mean(axis=-1, dtype=np.float32) / 255 for one in (first, second))
    mx, my, xx, yy, xy = (gaussian_filter(one, (0, 1.5, 1.5)) for one in (x, y, x * x, y * y, x * y))
    light = (2 * mx * my + 1e-4) / (mx**2 + my**2 + 1e-4)
    return float((light * (2 * (xy - mx * my) + 9e-4) / (xx + yy - mx**2 - my**2 + 9e-4)).mean())


def report(name: str, draw: Callable[[int, int], np.ndarray], judge: nn.Module, held: tuple) -> None:
    """`draw` takes a held-out frame's number and the class to show."""
    frames, labels, _ = held
    rows, targets = np.nonzero(labels[:, None] != np.array(CLASSES))
    drawn = np.stack([draw(row, target) for row, target in zip(rows, targets, strict=True)])
    hits = verdicts(judge, drawn) == targets
    by_class = " | ".join(f"{hits[targets == target].mean():.1%}" for target in CLASSES)
    print(f"| {name} | {hits.mean():.1%} | {by_class} | {ssim(frames[rows], drawn):.2f} |")


def compare(draw: Draw, judge: nn.Module, train: tuple, held: tuple) -> None:
    frames, labels, sites = held
    recalls = [(verdicts(judge, frames) == labels)[labels == label].mean() for label in CLASSES]
    print(f"{2 * len(frames)} previews. The judge's recall on untouched frames: {np.round(recalls, 3)}.")
    print(f"| picture | intended class seen | {' | '.join(SURFACE_CLASSES)} | SSIM to the original |")
    random, colours = np.random.default_rng(0), [train[0][train[1] == c].mean(axis=(0, 1, 2)) for c in CLASSES]

    def tint(row: int, target: int) -> np.ndarray:
        return (frames[row] * colours[target] / colours[labels[row]]).clip(0, 255).astype(np.uint8)

    def stock(row: int, target: int) -> np.ndarray:
        return train[0][random.choice(np.flatnonzero((train[1] == target) & (train[2] == sites[row])))]

    report("preview", lambda row, target: draw(frames[row], target, sites[row]), judge, held)
    report("preview with no style image", lambda row, target: draw(frames[row], target, None), judge, held)
    report("the frame, unchanged", lambda row, _: frames[row], judge, held)
    report("a tint to the class's mean colour", tint, judge, held)
    report("an old frame of this camera in the class", stock, judge, held)


def contact_sheet(draw: Draw, held: tuple, path: Path) -> None:
    """Twelve frames in the top row, and below each its three previews."""
    frames, _, sites = held
    rows = np.random.default_rng(0).choice(len(frames), 12, replace=False)
    columns = [np.vstack([frames[n], *(draw(frames[n], c, sites[n]) for c in CLASSES)]) for n in rows]
    Image.fromarray(np.hstack(columns)).save(path)


def main() -> None:
    from roadstate.data.reading import read
    from roadstate.tasks.preparation import prepare

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--span", choices=["validation", "test"], default="test")
    parser.add_argument("--sheet", type=Path)
    arguments = parser.parse_args()
    data = read("simulated-winter")
    assert isinstance(data, TimeTable)
    split = prepare(data).split
    validation, test = (data.grid.span(part.index).start for part in (split.validation, split.test))
    train = labelled_frames(data, slice(validation))
    held = labelled_frames(data, slice(test, None) if arguments.span == "test" else slice(validation, test))
    state = data.state.copy()
    state[validation:] = -1

    start, cpu = time.perf_counter(), time.process_time()
    painter = fit_painter(replace(data, state=state))
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(f"Training, {torch.get_num_threads()} thread(s): {seconds:.0f} s, {cpu:.0f} s of CPU.")
    large, start = Image.fromarray(held[0][0]).resize((1280, 720)), time.perf_counter()
    for _ in range(10):
        painter.draw(large, "snow_ice", data.sites[0].id)
    print(f"Drawing a frame of 1280 × 720: {(time.perf_counter() - start) / 10:.3f} s.")

    def draw(frame: np.ndarray, target: int, site: int | None) -> np.ndarray:
        name = None if site is None else data.sites[site].id
        return np.asarray(painter.draw(Image.fromarray(frame), SURFACE_CLASSES[target], name))

    compare(draw, train_judge(*train[:2]), train, held)
    if arguments.sheet:
        contact_sheet(draw, held, arguments.sheet)


if __name__ == "__main__":
    main()
