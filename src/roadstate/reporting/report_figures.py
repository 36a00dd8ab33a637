"""Figures in the report of `fit`."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from roadstate.artifacts.folder import FIGURES
from roadstate.reporting import figures, markdown
from roadstate.reporting.markdown import Markdown


def drawn_names(names: Sequence[str]) -> list[str]:
    """The names as figures show them: by number where the font lacks a letter, or where a name is too long."""
    letters = get_font(findfont(FontProperties())).get_charmap()
    return [
        name
        if len(name) <= figures.LABEL_LENGTH and all(ord(letter) in letters for letter in name)
        else f"No. {number}"
        for number, name in enumerate(names, start=1)
    ]


def report_figure(folder: Path, name: str, description: str, figure: Figure) -> Markdown:
    """Save a figure beside the report, and return the text that shows it."""
    figures.save(figure, folder / FIGURES / f"{name}.png")
    return markdown.image(f"{FIGURES}/{name}.png", description)
