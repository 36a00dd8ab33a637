"""Training batches. A sample is one step at every site of a group, since the sites are mixed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from roadstate.features.speednet.stretch import Stretch
from roadstate.features.speednet.survey import Survey
from roadstate.features.speednet.window import window
from roadstate.training.device import has_bfloat16

_STEP_AXIS = {"cells": 1, "covariates": 1, "targets": 2, "change": 1, "weight": 1, "slots": 0, "weekdays": 0}
_FEATURES = ("cells", "covariates", "targets")
TYPICAL_ERROR_MPH = 3


def examples(stretch: Stretch, survey: Survey, visible: np.ndarray | None = None) -> dict[str, np.ndarray]:
    """A window with its answers. The record must end where the training span does, so that no answer lies past it."""
    inputs = window(stretch, survey, visible=visible)
    change = (stretch.record.readings(stretch.now + stretch.ahead) - inputs.last) / inputs.scale
    weight = ~np.isnan(change) * inputs.scale / TYPICAL_ERROR_MPH
    return {"cells": inputs.cells, "targets": inputs.targets, "change": np.nan_to_num(change), "weight": weight}


@dataclass(frozen=True)
class Episode:
    """Steps from several days at one group of sites."""

    steps: dict[str, Tensor]
    """With the steps on the first axis."""
    shared: dict[str, Tensor]

    @classmethod
    def of(cls, days: Iterator[dict[str, np.ndarray]], survey: Survey, **shared: np.ndarray) -> "Episode":
        """Join the `examples` of some days."""
        kind = torch.bfloat16 if has_bfloat16() else torch.float32
        parts: dict[str, list[Tensor]] = {}
        for day in days:
            for name, array in day.items():
                tensor = torch.from_numpy(array).to(kind if name in _FEATURES else None)
                parts.setdefault(name, []).append(tensor.movedim(_STEP_AXIS[name], 0))
        steps = {name: torch.cat(parts.pop(name)) for name in list(parts)}
        shared |= {"ties": survey.ties, "neighbours": survey.neighbours}
        return cls(steps, {name: torch.from_numpy(array) for name, array in shared.items()})

    def batch(self, rows: np.ndarray) -> dict[str, Tensor]:
        """Some of the steps, laid out for the network."""
        index = torch.from_numpy(rows)
        picked = {name: tensor.index_select(0, index) for name, tensor in self.steps.items()}
        return {name: tensor.movedim(0, _STEP_AXIS[name]).contiguous() for name, tensor in picked.items()} | self.shared


Turn = tuple[Episode, np.ndarray]
"""A batch, as some steps of an episode."""


def shuffled(episodes: Sequence[Episode], count: int, random: np.random.Generator) -> list[Turn]:
    """`count` batches from each episode, in a random order."""
    turns = []
    for episode in episodes:
        steps = len(episode.steps["cells"])
        order = np.resize(random.permutation(steps), max(steps, count))
        turns += [(episode, rows) for rows in np.array_split(order, count)]
    return [turns[turn] for turn in random.permutation(len(turns))]
