"""A summary's counts against the predictions that it stands for."""

import numpy as np
import pandas as pd
import pytest
from torch import nn

from roadstate.data.types import About, Site, TimeTable
from roadstate.evaluation.scoring import score
from roadstate.evaluation.summary import Summary, summarise
from roadstate.models.fitting import fit_model
from roadstate.models.network import Network
from roadstate.models.networks.cost import multiply_adds, parameters
from roadstate.models.registry import model_settings
from roadstate.records import digest, load_record, save_record
from roadstate.tasks.preparation import prepare

SITES = 3


@pytest.fixture(scope="module")
def scored():
    times = np.datetime64("2024-04-01", "s") + np.arange(288 * 15) * 300
    speeds = np.random.default_rng(0).choice([66, 50, 20, np.nan], (len(times), SITES), p=[0.6, 0.2, 0.15, 0.05])
    sites = tuple(Site(id=f"s{number}") for number in range(SITES))
    data = TimeTable.of_speeds(about=About(name="made"), times=times, step_s=300, sites=sites, speed_mph=speeds)
    prepared = prepare(data)
    model = fit_model(prepared, "persistence", model_settings("persistence", "congestion"))
    return score(model, data, prepared.split.test)


def test_every_slice_counts_what_pandas_counts(scored):
    step, site = np.divmod(scored.samples.index, SITES)
    times, true = pd.DatetimeIndex(scored.data.times[step]), scored.samples.labels[:, 2]
    change = pd.Series(zip(scored.current > 0, true > 0, strict=True))
    table = pd.DataFrame({"hour": times.hour, "site": site, "day": times.day - times.day.min()})
    table["change"] = change.map([(False, False), (False, True), (True, True), (True, False)].index)
    table = table.assign(true=true, predicted=scored.predicted[:, 2])[true >= 0]
    part = summarise(scored).horizons[2]
    for name, counts in part.slices.items():
        found = {tuple(place): counts[tuple(place)] for place in np.argwhere(counts)}
        assert found == table.value_counts([name, "true", "predicted"]).to_dict()
    by_day = {(day, *divmod(cell, 3)): count for day, cell, count in part.blocks}
    assert by_day == table.value_counts(["day", "true", "predicted"]).to_dict()
    assert set(part.slices) == {"hour", "site", "change"}


def test_a_summary_is_stored_whole(scored, tmp_path):
    summary = summarise(scored)
    save_record(summary, tmp_path / "summary")
    assert digest(load_record(Summary, tmp_path / "summary")) == digest(summary)


def test_cost_counts_attention_too():
    class Attending(Network):
        def __init__(self):
            super().__init__(None, None)
            self.attention = nn.MultiheadAttention(8, 2, bias=False, batch_first=True)

        def forward(self, batch):
            return self.attention(*[batch["values"]] * 3, need_weights=False)[0]

    def inputs(index):
        return {"values": np.ones((len(index), 5, 8), np.float32)}

    assert parameters(Attending()) == 4 * 8 * 8
    assert multiply_adds(Attending(), inputs, np.arange(3)) == 4 * 5 * 8 * 8 + 2 * 5 * 5 * 8
