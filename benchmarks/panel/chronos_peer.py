"""`pretrained` beside Chronos-2, on a sample of each road's test span. Chronos-2 sees a week of the site's own past."""

import subprocess
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from roads import LEAD, Road

import roadstate

SAMPLES = {"pems-bay-16": 2000, "pems-urban": 2000}
OTHER_SAMPLES = 1000
RESAMPLES = 2000
BLOCK_HOURS = 6
WORKER = Path(__file__).with_name("chronos_worker.py")


def _sample(road: Road, ahead: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Cells with a reading at t and at every horizon, and a key for each. A larger sample holds a smaller one."""
    data = road.data
    steps = np.arange(road.test_cut + LEAD, data.grid.steps - max(ahead))
    rows, site = np.nonzero(np.logical_and.reduce([data.present[steps + later] for later in (0, *ahead)]))
    ids = np.array([zlib.crc32(one.id.encode()) for one in data.sites], np.uint64)
    keys = (ids[site] << np.uint64(32)) + data.times[steps[rows]].astype(np.uint64)
    chosen = np.argsort(pd.util.hash_array(keys))[: SAMPLES.get(road.name, OTHER_SAMPLES)]
    return data.grid.cells(steps[rows], site)[chosen], keys[chosen]


def _run_worker(road: Road, cells: np.ndarray, steps: int, python: Path) -> dict[str, np.ndarray]:
    weeks = road.data.grid.window(cells, min(road.steps_in(7 * 24), road.data.grid.steps))
    with tempfile.TemporaryDirectory() as folder:
        contexts, out = Path(folder, "contexts.npy"), Path(folder, "out.npz")
        np.save(contexts, np.where(weeks >= 0, road.data.speed_mph.take(weeks, mode="clip"), np.nan).astype("f4"))
        subprocess.run([python, WORKER, contexts, str(steps), out], check=True)
        return dict(np.load(out))


def _chronos(road: Road, cells: np.ndarray, keys: np.ndarray, steps: int, python: Path, cache: Path) -> tuple:
    """Its medians [N, steps], and its forecasts a second. Only those that `cache` lacks are worked out."""
    empty = {"keys": keys[:0], "quantiles": np.zeros((0, steps, 3), np.float32), "seconds": 0.0}
    held = dict(np.load(cache)) if cache.exists() else empty
    lacking = ~np.isin(keys, held["keys"])
    if lacking.any():
        fresh = _run_worker(road, cells[lacking], steps, python)
        held = {
            "keys": np.concatenate([held["keys"], keys[lacking]]),
            "quantiles": np.concatenate([held["quantiles"], fresh["quantiles"]]),
            "seconds": held["seconds"] + fresh["seconds"],
        }
        np.savez(cache, **held)
    return held["quantiles"][pd.Index(held["keys"]).get_indexer(keys), :, 1], len(held["keys"]) / float(held["seconds"])


def compare(road: Road, python: Path, cache: Path) -> dict:
    """Both MAEs by horizon, and the ratio of their means with draws of a paired bootstrap over quarters of a day."""
    data = road.data
    model = roadstate.load("pretrained").for_data(data)
    ahead = model.task.horizon_steps
    cells, keys = _sample(road, ahead)
    medians, rate = _chronos(road, cells, keys, max(ahead), python, cache)
    truth = model.task.target_values(data, cells)
    theirs = np.abs(medians[:, np.array(ahead) - 1] - truth)
    ours = np.abs(model.forecast(data, cells).quantiles[..., 1] - truth)

    blocks = np.unique(data.grid.step_of(cells) // road.steps_in(BLOCK_HOURS), return_inverse=True)[1]
    draws = np.random.default_rng(0).integers(blocks.max() + 1, size=(RESAMPLES, blocks.max() + 1))
    our_sums, their_sums = (np.bincount(blocks, errors.sum(axis=1))[draws].sum(axis=1) for errors in (ours, theirs))

    last_days = np.arange(data.grid.cells(data.grid.steps - road.steps_in(48), 0), data.grid.size)
    started = time.process_time()
    model.forecast(data, last_days)
    return {
        "n": len(cells),
        "mae": ours.mean(axis=0).tolist(),
        "chronos_mae": theirs.mean(axis=0).tolist(),
        "ratio": float(ours.mean() / theirs.mean()),
        "ratio_draws": (our_sums / their_sums).round(4).tolist(),
        "rate": len(last_days) / (time.process_time() - started),
        "chronos_rate": rate,
    }
