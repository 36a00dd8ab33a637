"""The user's own fields as numbers for a model (Moroto et al. 2024, section 3.1.2). T steps, S sites."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from roadstate.data.types import TimeTable
from roadstate.errors import RoadstateError
from roadstate.features.encoding import soft_label_encode
from roadstate.records import Array

RANKS = np.linspace(0.002, 0.998, 250)
MAX_CATEGORIES = 32
"""Only a field's commonest values get a column each, so that free text does no harm."""
COMMON = 0.4
"""The share of the training rows that must have a field for it to be part of the context."""


@dataclass(frozen=True, kw_only=True)
class Column:
    """One column of the table that windows are cut from. It is declared before any data is read."""

    name: str
    read: Callable[[TimeTable], np.ndarray]
    """[T, S], NaN where missing."""
    blank: float = 0.0
    """What stands in when a whole window is missing."""
    flagged: bool = False
    """The model is also told where it is missing."""
    common: bool = True
    """Enough of the training rows have it for it to be part of the context."""


@dataclass(frozen=True, kw_only=True)
class Number:
    """A continuous field as the normal score of its rank in training, which no outlier or unit upsets."""

    name: str
    knots: Array
    scores: Array
    coverage: float

    @classmethod
    def fit(cls, name: str, values: np.ndarray) -> Self | None:
        """From the training rows [N]. None if the field never varies there."""
        from scipy.special import ndtri

        known = values[np.isfinite(values)]
        if not len(known) or known.min() == known.max():
            return None
        ends = np.r_[0, RANKS, 1]
        knots, tie = np.unique(np.quantile(known, ends, method="nearest"), return_inverse=True)
        ranks = np.bincount(tie, ends.clip(RANKS[0], RANKS[-1])) / np.bincount(tie)
        return cls(name=name, knots=knots, scores=ndtri(ranks), coverage=len(known) / len(values))

    def _read(self, data: TimeTable) -> np.ndarray:
        if self.name in data.categories and (data.categories[self.name].codes >= 0).any():
            raise RoadstateError(
                f"The field {self.name!r} holds text here, and held numbers when the model was fitted. "
                "Correct the column, or leave it out."
            )
        return np.interp(readings(data, self.name), self.knots, self.scores)

    def column(self) -> Column:
        """A field that the data lacks is missing throughout."""
        return Column(name=self.name, read=self._read, flagged=self.coverage < 0.99, common=self.coverage >= COMMON)


@dataclass(frozen=True, kw_only=True)
class Choice:
    """A discrete field, by soft label encoding."""

    name: str
    values: tuple[str, ...]
    shares: tuple[float, ...]

    @classmethod
    def fit(cls, name: str, names: tuple[str, ...], codes: np.ndarray) -> Self | None:
        """From the training rows [N]. None if the field is empty there."""
        shares = np.bincount(codes[codes >= 0], minlength=len(names)) / len(codes)
        seen = sorted(np.flatnonzero(shares), key=lambda code: (-shares[code], names[code]))[:MAX_CATEGORIES]
        values = tuple(names[code] for code in seen)
        return cls(name=name, values=values, shares=tuple(shares[seen].tolist())) if seen else None

    def _read(self, place: int, soft: float, data: TimeTable) -> np.ndarray:
        names, codes = _as_category(data, self.name)
        position = {value: code for code, value in enumerate(self.values)}
        own = np.array([position.get(name, -1) for name in names], np.int8)
        encoded = soft_label_encode(own, len(self.values), soft)[:, place]
        return np.append(encoded, np.float32(np.nan))[codes]

    def columns(self, soft: float) -> list[Column]:
        """A column for each value. An unseen value is none of them."""
        has_gaps = sum(self.shares) < 0.99
        return [
            Column(
                name=f"{self.name} is {value}",
                read=partial(self._read, place, soft),
                blank=soft,
                flagged=place == 0 and has_gaps,
                common=self.shares[place] >= 0.005,
            )
            for place, value in enumerate(self.values)
        ]


@dataclass(frozen=True, kw_only=True)
class FieldGroup:
    """A group of fields, found by name: their order in the data does not matter, nor do new ones."""

    numbers: tuple[Number, ...]
    choices: tuple[Choice, ...]

    @classmethod
    def fit(cls, data: TimeTable, names: Iterable[str], train: np.ndarray) -> Self:
        """Fit on the cells `train`."""
        numbers = []
        choices = []
        for name in sorted(names):
            if name in data.numbers:
                numbers.append(Number.fit(name, data.numbers[name].ravel()[train]))
            elif name in data.categories:
                category = data.categories[name]
                choices.append(Choice.fit(name, category.names, category.codes.ravel()[train]))
        return cls(numbers=tuple(filter(None, numbers)), choices=tuple(filter(None, choices)))

    @property
    def names(self) -> tuple[str, ...]:
        """The fields that are used."""
        return (*(number.name for number in self.numbers), *(choice.name for choice in self.choices))

    def columns(self, soft: float) -> list[Column]:
        """The numbers, then the choices."""
        of_choices = [column for choice in self.choices for column in choice.columns(soft)]
        return [number.column() for number in self.numbers] + of_choices


def state_columns(classes: tuple[str, ...], codes: Callable[[TimeTable], np.ndarray], soft: float) -> list[Column]:
    """The surface state by soft label encoding, with a flag for where it was read."""
    encoded = soft_label_encode(np.arange(len(classes)), len(classes), soft)

    def read(place: int, data: TimeTable) -> np.ndarray:
        return np.append(encoded[:, place], np.float32(np.nan))[codes(data)]

    return [
        Column(name=f"surface is {name}", read=partial(read, place), blank=soft, flagged=place == 0)
        for place, name in enumerate(classes)
    ]


def readings(data: TimeTable, name: str | None) -> np.ndarray:
    """[T, S]: a continuous field, or NaN if the data lacks it."""
    absent = np.broadcast_to(np.float32(np.nan), data.present.shape)
    return absent if name is None else data.numbers.get(name, absent)


def _as_category(data: TimeTable, name: str) -> tuple[tuple[str, ...], np.ndarray]:
    """A discrete field, also from a file in which all its values happen to look like numbers."""
    if name in data.categories:
        return data.categories[name].names, data.categories[name].codes
    values = readings(data, name)
    distinct = np.unique(values[np.isfinite(values)])
    codes = np.where(np.isfinite(values), np.searchsorted(distinct, values), -1)
    return tuple(f"{value:g}" for value in distinct), codes
