"""What a renderer makes of the text that we escape."""

import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from roadstate.reporting.markdown import escape, table

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>&|~$#!-+=.:/ \na1", "<b>", "&amp;", "](http://a.b)", "---", "1. ", "__"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip)


def literal(text):
    return html.escape(" ".join(text.split()), quote=False)


@given(TEXTS)
def test_any_text_renders_as_itself(text):
    assert RENDERER.render(escape(text)) == f"<p>{literal(text)}</p>\n"


@given(TEXTS)
def test_any_text_stays_in_its_cell(text):
    rendered = RENDERER.render(table(["a", "b"], [[text, "next"]], left=2))
    assert f"<td>{literal(text)}</td>\n<td>next</td>" in rendered


@pytest.mark.parametrize("text", ["dry_wet", "-0.012 tie", "+0.003 ahead", "0.951 (0.982)"])
def test_ordinary_text_is_left_readable(text):
    assert escape(text) == text
