"""CSV, TSV and the like, plain or gzipped, read a block at a time so that memory follows the readings."""

import codecs
import csv
import gzip
import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import polars as pl
from charset_normalizer import from_bytes

from roadstate.data import limits
from roadstate.data.readers.context import Context
from roadstate.data.readers.layout import Cells, find_layout
from roadstate.data.readers.table import HEAD_ROWS, Table, laid_out
from roadstate.errors import Question, RoadstateError
from roadstate.progress import progress

ENCODINGS = ("utf_8", "utf_16", "cp1252")
"""What spreadsheets write, by preference: a short UTF-8 text is valid Windows-1252 too."""
BLOCK = 16_000_000
SEPARATORS = ("\t", ";", "|", ",")
_NOT_WESTERN = re.compile(r"[^\x00-\x7f\s–—…•]{4}|[£¼¾¯][a-zà-ÿ]|[a-zA-Z][³¹¿][a-zà-ÿ]{2}")
"""Other alphabets, and Central European letters, as they look when read as Windows-1252."""
SPACES = " "
_STRICT_CELL = r'"(?:[^"]|"")*"|[^"S\n]*'
_LOOSE_CELL = r' *(?:"(?:[^"]|"")*"(?:[^"S\n][^S\n]*)?|[^ "S\n][^S\n]*)?'


def _unpacked(raw: IO[bytes], path: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw


def encoding_of(path: Path, context: Context) -> str:
    """The name of the codec for a text file."""
    name = context.given("encoding")
    try:
        "".encode(name or "utf_8")
    except LookupError:
        raise RoadstateError(f"Unknown encoding {name!r}. Give --encoding a name such as cp1251.") from None
    if not context.options.encoding:
        with path.open("rb") as raw:
            top = _unpacked(raw, path).read(1_000_000)
        # Whole lines only, so that no character is cut in two.
        top = top[: top.rfind(b"\n") + 1] if len(top) == 1_000_000 and b"\0" not in top else top
        matches = from_bytes(top, cp_isolation=list(ENCODINGS), threshold=math.inf, preemptive_behaviour=False)
        possible = (codec for match in matches for codec in match.could_be_from_charset)
        found = min(possible, key=ENCODINGS.index, default="utf_8")
        name = name if name and found == "cp1252" else found
        if name == "cp1252" and b"\0" not in top and (word := _NOT_WESTERN.search(top.decode(name))):
            doubt = f"{path.name} is not Unicode, and as Western text it has {word[0]!r}. Name its encoding."
            raise Question(doubt, "--encoding cp1251", "--encoding cp1250", "--encoding NAME")
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[tuple[IO[str], IO[bytes]]]:
    """A file as text with every kind of line end read as a newline, and as the bytes on disk."""
    with path.open("rb") as raw, io.TextIOWrapper(_unpacked(raw, path), encoding=encoding) as stream:
        yield stream, raw


def lines(stream: IO[str], name: str) -> Iterator[str]:
    """A stream's lines, none longer than the limit."""
    while line := stream.readline(limits.LINE_LENGTH.most + 1):
        limits.LINE_LENGTH.check(len(line), name)
        yield line


def _split(top: list[str], separator: str) -> tuple[Cells, list[int]]:
    """Trimmed rows, and the number of lines before each and after the last."""
    reader = csv.reader(
        map(str.lstrip, top) if separator == SPACES else top, delimiter=separator, skipinitialspace=True
    )
    rows, starts = [], [0]
    for row in reader:
        rows.append(list(map(str.strip, row)))
        starts.append(reader.line_num)
    return rows, starts


def _separator(top: list[str], bare: list[str]) -> str:
    """The one mark that many lines have outside quotes, or CleverCSV's choice where there are several."""
    marks = [mark for mark in SEPARATORS if 4 * sum(mark in line for line in bare) > len(bare)]
    if len(marks) < 2:
        return marks[0] if marks else SPACES
    from clevercsv import Detector

    dialect = Detector().detect("".join(top[: 3 + 20_000 // max(map(len, top))])[:200_000], delimiters=marks)
    return dialect.delimiter if dialect and dialect.delimiter else marks[0]


def first_rows(path: Path, encoding: str) -> tuple[Cells, list[int], str]:
    """The first rows, the line at which each begins, and the separator that splits most of them."""
    top: list[str] = []
    size = 0
    with open_text(path, encoding) as (stream, _):
        for line in islice(lines(stream, path.name), HEAD_ROWS):
            top.append(line)
            if (size := size + len(line)) > 500_000 and len(top) > 5:
                break
    if len(re.findall("[\0-\x08]", "".join(top))) > size / 100:
        raise RoadstateError(f"{path.name} is not a text table. Save it as CSV, Parquet or xlsx.")
    bare = [re.sub('"[^"]*"', "", line) if '"' in line else line for line in top if line.strip()]
    separator = _separator(top, bare)
    limits.COLUMNS.check(max((len(line.split(separator.strip(" ") or None)) for line in bare), default=0), path.name)
    return *_split([line.replace("\0", "") for line in top], separator), separator


def _quoted(block: str, cell: str, separator: str) -> bool:
    """Whether a block is made of whole cells of a pattern, in which `S` stands for the separator."""
    pattern = rf"\A(?:(?:{cell})(?:[S\n]|\z))*\z".replace("S", separator)
    return '"' not in block or pl.Series([block]).str.contains(pattern).item()


def _blocks(path: Path, encoding: str, separator: str, skip: int) -> Iterator[str]:
    """Runs of whole rows. A block goes on while a quoted cell is open."""
    size, rows, on_disk = 0, 0, path.stat().st_size
    with (
        open_text(path, encoding) as (stream, raw),
        progress(None, "reading", total=on_disk, unit="B", unit_scale=True) as bar,
    ):
        rest = lines(stream, path.name)
        for _ in islice(rest, skip):
            pass
        while block := stream.read(BLOCK):
            block += next(rest, "")
            for _ in range(100):
                if _quoted(block, _LOOSE_CELL, separator):
                    break
                block += next(rest, "")
            size, rows = size + len(block), rows + block.count("\n")
            # What the whole holds, at the rate so far and with a margin: a refusal need not wait for the end.
            whole = max(0.8 * on_disk / raw.tell(), 1)
            limits.FILE_BYTES.check(int(size * whole), path.name)
            limits.ROWS.check(int(rows * whole), path.name)
            yield block.replace("\0", "")
            bar.update(raw.tell() - bar.n)


def _parse(block: str, separator: str, width: int, name: str) -> pl.DataFrame:
    names = [str(column) for column in range(width)]
    limits.PADDING.check(block.count("\n") * width - len(block), name)
    if separator == SPACES:
        block = re.sub(r"(?m)^ +| +$| +(?= )", "", block)
    if not _quoted(block, _STRICT_CELL, separator):
        # Polars takes no quote inside a bare cell, and no space around a quoted one. The csv module does.
        tidy = io.StringIO()
        rows = csv.reader(io.StringIO(block), delimiter=separator, skipinitialspace=True)
        csv.writer(tidy, delimiter=separator, lineterminator="\n").writerows(rows)
        block = tidy.getvalue()
    content = f"{separator.join(names)}\n{block}".encode()
    return pl.read_csv(content, separator=separator, infer_schema=False, truncate_ragged_lines=True)


def _batches(
    path: Path, encoding: str, separator: str, skip: int, width: int | None, whole: bool
) -> Iterator[pl.DataFrame]:
    """The rows after `skip` lines, as text. With no header to give a `width`, a batch is as wide as it needs.

    If `whole`, a line with no separator is no row.
    """
    for block in _blocks(path, encoding, separator, skip):
        if whole:
            block = "".join(line for line in block.splitlines(keepends=True) if separator in line.strip(" \n"))
        if width is None:
            needed = 1 + max(line.count(separator) for line in block.split("\n"))
            limits.COLUMNS.check(needed if separator != SPACES else needed // 4, path.name)
            yield _parse(block, separator, needed, path.name)
            continue
        frame = _parse(block, separator, width + 1, path.name)
        spilled = frame.filter(pl.last().str.strip_chars() != "")
        if spilled.height:
            row = separator.join(cell or "" for cell in spilled.row(0))
            raise RoadstateError(
                f"{path.name} has a row with more cells than its header: {row[:60]!r}. "
                "Name every column, and quote cells that hold the separator."
            )
        yield frame.drop(str(width))


def text_tables(path: Path, context: Context) -> list[Table]:
    """The file's one table, or none if it is empty."""
    encoding = encoding_of(path, context)
    rows, starts, separator = first_rows(path, encoding)
    if (layout := find_layout(rows)) is None:
        return []
    width = len(layout.header) if layout.header else None
    whole = bool(context.options.start) and len(rows[layout.start - bool(width)]) > 1
    batches = partial(_batches, path, encoding, separator, starts[layout.start], width, whole)
    return [laid_out(path, rows, layout, batches, separator, context)]
