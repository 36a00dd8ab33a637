"""Markdown in which text from the data stays text: it makes no markup, HTML, link or formula."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_ANYWHERE = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_OPENS_A_BLOCK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]+(?: |$)))")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
ABSENT = "–"


class Markdown(str):
    """Text that is markdown already, and is not escaped again."""

    __slots__ = ()


def escape(value: object) -> Markdown:
    """Any value as one line of literal text."""
    if isinstance(value, Markdown):
        return value
    line = _ANYWHERE.sub(r"\\\g<0>", " ".join(str(value).split())).translate(_ENTITIES)
    return Markdown(_OPENS_A_BLOCK.sub(r"\1\\", line))


def bold(value: object) -> Markdown:
    """Literal text in bold."""
    return Markdown(f"**{escape(value)}**")


def cell(value: object) -> Markdown:
    """A value as tables show it: three decimals, thousands apart, and a dash for None or NaN."""
    if value is None or value != value:
        return Markdown(ABSENT)
    if isinstance(value, float):
        return Markdown(f"{value:.3f}")
    return Markdown(f"{value:,}") if isinstance(value, int) else escape(value)


def table(header: Sequence[object], rows: Iterable[Sequence[object]], left: int = 1) -> Markdown:
    """A table whose first `left` columns are set left, and the others right."""
    rule = [Markdown("---" if column < left else "--:") for column in range(len(header))]
    lines = [[escape(name) for name in header], rule, *([cell(value) for value in row] for row in rows)]
    return Markdown("\n".join(f"| {' | '.join(line)} |" for line in lines))


def image(path: str, description: str) -> Markdown:
    """A figure, by a relative path that the caller chose."""
    return Markdown(f"![{escape(description)}]({path})")


def render(package: str, template: str, **values: Any) -> str:
    """Fill a template from a package's `templates` folder. Every value is escaped unless it is `Markdown`."""
    environment = Environment(
        loader=PackageLoader(package), undefined=StrictUndefined, finalize=cell, trim_blocks=True, lstrip_blocks=True
    )
    return re.sub(r"\n{3,}", "\n\n", environment.get_template(template).render(**values)).strip() + "\n"
