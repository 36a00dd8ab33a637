"""How far new data has moved from a model's training data, by the population stability index (PSI).

PSI = sum over bins of (q - p) ln(q / p), for the shares p in the training data and q in the new data.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from roadstate.data.types import Category, Data
from roadstate.models.model import Model

BINS = 10
SHIFTED = 0.25
"""The usual rule of thumb for a large shift."""
FLOOR = 1e-4
"""The share of a bin that is empty on one side."""


def _quantities(model: Model, data: Data, index: np.ndarray) -> dict[str, np.ndarray | Category]:
    """What is compared, in the samples `index`."""
    return {
        name: Category(names=one.names, codes=one.codes[index]) if isinstance(one, Category) else one[index]
        for name, one in model.task.quantities(data).items()
    }


def _shares(values: np.ndarray | Category, edges: list[float]) -> dict[str, float]:
    """By value or by bin, among the readings that are there."""
    if isinstance(values, Category):
        names, codes = values.names, values.codes[values.codes >= 0]
    else:
        names, codes = tuple(map(str, range(len(edges) + 1))), np.searchsorted(edges, values[~np.isnan(values)])
    counts = np.bincount(codes, minlength=len(names))
    return {name: float(count / len(codes)) for name, count in zip(names, counts, strict=True) if count}


def _edges(values: np.ndarray | Category) -> list[float]:
    if isinstance(values, Category) or np.isnan(values).all():
        return []
    return np.unique(np.nanquantile(values, np.arange(1, BINS) / BINS)).tolist()


def stability_index(before: dict[str, float], after: dict[str, float]) -> float:
    """The PSI of two sets of shares. It is large where one of them has no readings."""
    p, q = (np.array([max(one.get(key, 0), FLOOR) for key in before | after]) for one in (before, after))
    return float(((q - p) * np.log(q / p)).sum())


def _old_and_new(model: Model, data: Data) -> tuple[np.ndarray, np.ndarray]:
    """The samples that the model was fitted on or that are older, and the rest."""
    index = model.task.every_sample(data)
    new = model.task.is_newer(model.training.seen, data, index)
    return index[~new], index[new]


@dataclass(frozen=True)
class Reference:
    """The spread of a model's training data. It is stored with the model, so that the data need not be kept."""

    edges: dict[str, list[float]]
    shares: dict[str, dict[str, float]]

    @classmethod
    def of(cls, model: Model, data: Data) -> Self:
        """From the part of `data` that the model was fitted on."""
        quantities = _quantities(model, data, _old_and_new(model, data)[0])
        edges = {name: _edges(values) for name, values in quantities.items()}
        return cls(edges, {name: _shares(values, edges[name]) for name, values in quantities.items()})


@dataclass(frozen=True)
class Drift:
    """Of the data that is new to a model."""

    psi: dict[str, float]
    """By quantity, the largest first."""
    new_sites: int
    absent_sites: int

    @property
    def shifted(self) -> list[str]:
        """The quantities that have moved far."""
        return [name for name, index in self.psi.items() if index > SHIFTED]


def measure_drift(model: Model, reference: Reference, data: Data) -> Drift:
    """Compare the part of `data` that is new to the model, or else all of it, with the model's reference."""
    old, new = _old_and_new(model, data)
    quantities = _quantities(model, data, new if len(new) else old)
    psi = {
        name: stability_index(shares, _shares(quantities[name], reference.edges[name]) if name in quantities else {})
        for name, shares in reference.shares.items()
    }
    sites = {site.id for site in model.task.sites_of(data)}
    known = set(model.task.sites)
    return Drift(dict(sorted(psi.items(), key=lambda item: -item[1])), len(sites - known), len(known - sites))
