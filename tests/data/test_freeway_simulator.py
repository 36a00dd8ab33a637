import numpy as np
import pandas as pd

from roadstate.data.simulators import freeway


def speeds(folder, **options):
    freeway.write(folder, **options)
    return pd.read_csv(folder / "speeds.csv", index_col=0, parse_dates=True)


def test_the_seed_fixes_the_data(tmp_path):
    first, again, other = (speeds(tmp_path, sites=3, days=2, seed=seed) for seed in (0, 0, 1))
    assert first.shape == (576, 3)
    assert first.equals(again)
    assert not first.equals(other)
    assert list(pd.read_csv(tmp_path / "sites.csv").site) == list(first)


def test_it_has_commuting_peaks_gaps_and_zeros(tmp_path):
    table = speeds(tmp_path, days=7)
    assert table.isna().any(axis=None)
    assert (table == 0).any(axis=None)
    mean = table[table > 0].mean(axis=1)
    morning = mean.between_time("08:00", "09:00")
    assert morning[morning.index.day_of_week < 5].mean() < 40
    assert morning[morning.index.day_of_week >= 5].mean() > 55
    assert mean.between_time("01:00", "04:00").mean() > 60


def test_a_queue_grows_upstream_of_a_blocked_lane():
    capacity = np.full((24, 8), freeway.CAPACITY)
    capacity[4:, 5] *= 0.4
    slow = freeway._speeds(np.full(24, 0.7 * freeway.CAPACITY), capacity) < 40
    assert not slow[:, 6:].any()
    onsets = slow[:, :6].argmax(axis=0)
    assert (np.diff(onsets) < 0).all()
