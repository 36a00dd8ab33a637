"""Great Expectations' Data Docs, made safe to write and to open: they load nothing from other hosts."""

import html
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roadstate.files import atomic_folder, check_replaceable, write_text

FINDINGS_PAGE = "validations/findings.html"
_INERT = str.maketrans({"<": "‹", ">": "›", '"': "”", "'": "’"})
_REMOTE = re.compile(r"<(script|style)\b.*?</\1>|<(link|img)\b[^>]*>", re.DOTALL)
_BY_CHANCE = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{8}T\d{6}\.\d{6}Z|[\d-]{10}T[\d:]{8}Z")
"""Random ids and the time of the run, without which the same data gives the same pages."""
_STYLE = """<style>
body { font: 15px/1.4 system-ui, sans-serif; max-width: 64em; margin: 2em auto; padding: 0 1em }
nav, footer, .modal, .col-lg-2, .collapse, [data-toggle=collapse] { display: none }
table { border-collapse: collapse; width: 100% }
td, th { border-top: 1px solid #ccc; padding: .3em .6em; text-align: left; vertical-align: top }
h4, h5, h6 { font-size: 1.1em; margin: 1.4em 0 .3em } p { margin: 0 }
.fa-check-circle::before { content: "passed"; color: #176b2c } .fa-times::before { content: "failed"; color: #b3261e }
</style></head>"""
_INDEX = """<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><title></title></head>
<body><p><a href="{}">What validation found</a></p><p><a href="{}">The suite</a></p></body></html>
"""


def inert(text: str) -> str:
    """Users' text without markup, since the pages' headings do not escape it."""
    return text.translate(_INERT)


@contextmanager
def docs_folder(docs: Path, data_set: str) -> Iterator[Path]:
    """Yield a folder to build the docs in. It then takes the place of any earlier docs."""
    own = {"index.html", "expectations", "validations"}
    check_replaceable(docs, "Data Docs", lambda path: path.name in own)
    with atomic_folder(docs) as draft:
        yield draft
        shutil.rmtree(draft / "static")
        built = next((draft / "validations").rglob("*.html"))
        findings = built.read_text(encoding="utf-8")
        findings = re.sub(r'href="(\.\./)+', 'href="../', findings)
        findings = findings.replace("Data asset: None", f"Data set: {html.escape(data_set)}")
        shutil.rmtree(draft / "validations")
        suite = next((draft / "expectations").rglob("*.html")).relative_to(draft).as_posix()
        pages = {
            FINDINGS_PAGE: findings,
            suite: (draft / suite).read_text(encoding="utf-8"),
            # The built index lists its pages by a script from another host.
            "index.html": _INDEX.format(FINDINGS_PAGE, suite),
        }
        for name, page in pages.items():
            write_text(draft / name, _finished(page, f"Data Docs of {data_set}"))


def _finished(page: str, title: str) -> str:
    title = html.escape(title)
    page = _BY_CHANCE.sub("", _REMOTE.sub("", page))
    page = re.sub(r"<title>.*?</title>", "", page)
    page = page.replace("</head>", f"<title>{title}</title>{_STYLE}", 1)
    return re.sub(r"<body\b[^>]*>", lambda body: f"{body[0]}<h1>{title}</h1>", page, count=1)
