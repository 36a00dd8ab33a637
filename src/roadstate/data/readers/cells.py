"""From cells to numbers and to coded text, whether a file stored them as text or typed."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

BLANKS = ("", "na", "n/a", "n.a.", "nan", "null", "nat", "<na>", "#n/a", "-", "--", "–", "—", "?", ".")
"""The spellings of a missing value, in lower case."""

_UNIT = r"(?i)\s*(mph|km/?h|kph|m/?s|kn|kt|hpa|deg|[°º]\s?[cf]?|%|mm|cm|m|s)$"
_NUMBER = re.compile(r"[-+−(]?(\d[\d.,'’\s]*|[.,]\d+)([eE][-+]?\d+)?\)?")
_DECIMAL = re.compile(r"[-+−]?(?:\d+|\d{1,3}(?:[.,'\s]\d{3})+(?=[.,]))([.,])\d+")
_GROUPED = {mark: rf"^[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+$" for mark in ".,"}


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number in some locale."""
    return _NUMBER.fullmatch(re.sub(_UNIT, "", cell)) is not None


def is_blank(cell: str) -> bool:
    """Whether a cell is empty, or says that it is."""
    return cell.lower() in BLANKS


def is_grouped(cell: str, mark: str) -> bool:
    """Whether a mark in a number may part its thousands, as in 1,234."""
    return re.match(_GROUPED[mark], cell) is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells prove: 1,5 and 1.234,5 prove the comma, and 1,234 nothing."""
    decimals = filter(None, map(_DECIMAL.fullmatch, cells))
    marks = [found[1] for found in decimals if not is_grouped(found[0], found[1]) and found[0].count(found[1]) == 1]
    return None if not marks else "comma" if marks.count(",") > marks.count(".") else "point"


def _respelled(cells: pl.Series, decimal: str) -> pl.Series:
    """Numbers as people write them: 1 234,5 and 1,234.5 and −3 and (3) and 65 mph."""
    text = (
        pl.first().str.replace(_UNIT, "").str.normalize("NFKC").str.replace_all(r"[\s'’]", "").str.replace("^[−–]", "-")
    )
    frame = cells.to_frame().select(text.str.replace(r"^\((.*)\)$", "-$1").str.replace("^(.*\\d)-$", "-$1"))
    text = pl.first()
    comma_groups = text.str.contains(r",\d{3}\.|,.*,") | (text.str.contains(_GROUPED[","]) & (decimal != "comma"))
    point_groups = text.str.contains(r"\.\d{3},") | (text.str.contains(_GROUPED["."]) & (decimal == "comma"))
    plain = (
        pl.when(comma_groups)
        .then(text.str.replace_all(r",(\d{3})", "$1"))
        .when(point_groups)
        .then(text.str.replace_all(".", "", literal=True).str.replace(",", "."))
        .otherwise(text.str.replace(",", "."))
    )
    return frame.select(plain.cast(pl.Float64, strict=False)).to_series()


def numbers(cells: pl.Series, decimal: str) -> tuple[np.ndarray, pl.Series | None]:
    """[n] float64 with NaN for all that is no finite number, and the cells that hold words, if any do."""
    if not cells.dtype.is_numeric():
        cells = cells.cast(pl.String)
    parsed = cells.cast(pl.Float64, strict=False)
    values, words = parsed.to_numpy(writable=True), None
    if cells.dtype == pl.String and (decimal == "comma" or parsed.null_count() > cells.null_count()):
        odd = parsed.is_null() & cells.is_not_null()
        rows = (odd | cells.str.contains(".", literal=True) if decimal == "comma" else odd).arg_true()
        spelled = Coded.of(cells.gather(rows))
        again = _respelled(spelled.names, decimal)
        values[rows.to_numpy()] = spelled.spread(again.to_numpy(), np.nan)
        is_word = again.is_null() & ~spelled.names.str.to_lowercase().is_in(BLANKS)
        if is_word.any():
            wordy = spelled.spread(is_word.to_numpy(), False)
            words = cells.clear(len(cells)).scatter(rows.filter(wordy), spelled.cells().filter(wordy))
    values[np.isinf(values)] = np.nan
    return values, words


def number_block(frame: pl.DataFrame, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """[rows, columns] float64 for a whole frame at once, and [columns], how many words each holds."""
    kind = pl.Float64 if all(dtype.is_numeric() for dtype in frame.dtypes) else pl.String
    values, words = numbers(pl.concat([column.cast(kind) for column in frame], rechunk=False), decimal)
    shape = (frame.width, frame.height)
    counts = np.zeros(frame.width, int) if words is None else words.is_not_null().to_numpy().reshape(shape).sum(1)
    return values.reshape(shape).T, counts


def text(cells: pl.Series) -> pl.Series:
    """Cells as trimmed text, null where empty. A typed 400001.0 is the id 400001."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    trimmed = pl.first().cast(pl.String).str.strip_chars()
    return cells.to_frame().select(pl.when(trimmed != "").then(trimmed)).to_series()


def names(cells: pl.Series) -> pl.Series:
    """As `text`, with one spelling for what looks the same: composed accents, and plain spaces."""
    return text(text(cells).str.normalize("NFC").str.replace_all("[\u00a0\u202f]", " "))


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().removesuffix(".")


def natural_order(name: str) -> str:
    """A key by which 9 sorts before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


@dataclass(frozen=True)
class Coded:
    """A column of few distinct texts, so that each is parsed once. `codes` is [n] int32, -1 where empty."""

    names: pl.Series
    codes: np.ndarray

    @classmethod
    def of(cls, cells: pl.Series) -> "Coded":
        """Code a column, in order of first appearance."""
        cells = text(cells)
        names = cells.unique(maintain_order=True).drop_nulls()
        return cls(names, cells.cast(pl.Enum(names)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy())

    @classmethod
    def repeat(cls, name: str | None, count: int) -> "Coded":
        """A column of one name, or of empty cells."""
        names = [] if name is None else [name]
        return cls(pl.Series(names, dtype=pl.String), np.broadcast_to(np.int32(len(names) - 1), count))

    @classmethod
    def join(cls, parts: list["Coded"]) -> "Coded":
        """One column from its pieces."""
        merged = cls.of(pl.concat([part.names for part in parts]))
        if not len(merged.names):
            return cls.repeat(None, sum(len(part.codes) for part in parts))
        ends = np.cumsum([len(part.names) for part in parts])
        renumbered = np.split(merged.codes, ends[:-1])
        return cls(merged.names, np.concatenate([p.spread(new, -1) for p, new in zip(parts, renumbered, strict=True)]))

    def respelled(self, spellings: pl.Series) -> "Coded":
        """The column with each name replaced. Names that become equal merge."""
        merged = Coded.of(spellings)
        return Coded(merged.names, self.spread(merged.codes, -1))

    def unified(self) -> "Coded":
        """The column with the commonest spelling for names that differ only in case or a last stop."""
        by_count = sorted(zip(self.counts(), self.names, strict=True))
        commonest = {_plain(name): name for _, name in by_count}
        return self.respelled(pl.Series([commonest[_plain(name)] for name in self.names], dtype=pl.String))

    def _picked(self, kept: np.ndarray) -> "Coded":
        """The column with the names at the positions `kept`, in that order. Cells of other names become empty."""
        numbers = np.full(len(self.names), -1, np.int32)
        numbers[kept] = np.arange(len(kept))
        return Coded(self.names.gather(kept), self.spread(numbers, -1))

    def sorted(self, natural: bool = True) -> "Coded":
        """The column with its names in order. In the natural one, 9 comes before 10."""
        keys = [(natural_order(name) if natural else "", name) for name in self.names]
        return self._picked(np.array(sorted(range(len(keys)), key=keys.__getitem__), int))

    def among(self, rows: np.ndarray) -> "Coded":
        """The column with only the names that some of `rows` have."""
        return self._picked(np.flatnonzero(Coded(self.names, self.codes[rows]).counts()))

    def beside(self, other: "Coded") -> "Coded":
        """Each cell followed by that of another column, where that has one."""
        return Coded.of(self.cells() + (" " + other.cells()).fill_null(""))

    def cells(self) -> pl.Series:
        """The column as text."""
        return pl.concat([self.names.clear(1), self.names]).gather(self.codes + 1)

    def name_at(self, row: int) -> str:
        return self.names[int(self.codes[row])] if self.codes[row] >= 0 else ""

    def spread(self, per_name: np.ndarray, empty: object) -> np.ndarray:
        """[n] from a value for each name, with `empty` for the empty cells."""
        if not len(per_name):
            return np.full(len(self.codes), empty, per_name.dtype)
        return np.append(per_name, np.array([empty], per_name.dtype))[self.codes]

    def counts(self) -> np.ndarray:
        """How many cells hold each name."""
        return np.bincount(self.codes + 1 if len(self.names) else [0], minlength=len(self.names) + 1)[1:]
