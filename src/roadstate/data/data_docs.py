"""Great Expectations' Data Docs, made safe to write and to open: they load nothing from other hosts."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roadstate.files import atomic_folder, check_replaceable

_INERT = str.maketrans({"<": "‹", ">": "›", '"': "”", "'": "’"})
_REMOTE = re.compile(r"<(script|style)\b.*?</\1>|<(link|img)\b[^>]*>", re.DOTALL)
_STYLE = """<style>
body { font: 15px/1.4 system-ui, sans-serif; max-width: 64em; margin: 2em auto; padding: 0 1em }
nav, footer, .modal, .col-lg-2, .collapse, [data-toggle=collapse] { display: none }
table { border-collapse: collapse; width: 100% }
td, th { border-top: 1px solid #ccc; padding: .3em .6em; text-align: left; vertical-align: top }
h4, h5, h6 { font-size: 1.1em; margin: 1.4em 0 .3em } p { margin: 0 }
.fa-check-circle::before { content: "passed"; color: #176b2c } .fa-times::before { content: "failed"; color: #b3261e }
</style></head>"""
_INDEX = """<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><title>Data Docs</title></head>
<body><h1>Data Docs</h1><p><a href="{}">What validation found</a></p><p><a href="{}">The suite</a></p></body></html>
"""


def inert(text: str) -> str:
    """Users' text without markup, since the pages' headings do not escape it."""
    return text.translate(_INERT)


@contextmanager
def docs_folder(docs: Path) -> Iterator[Path]:
    """Yield a folder to build the docs in. It then takes the place of any earlier docs."""
    own = {"index.html", "expectations", "validations"}
    check_replaceable(docs, "Data Docs", lambda path: path.name in own)
    with atomic_folder(docs) as draft:
        yield draft
        shutil.rmtree(draft / "static")
        pages = [next((draft / kind).rglob("*.html")) for kind in ("validations", "expectations")]
        # The built index lists its pages by a script from another host.
        index = _INDEX.format(*(page.relative_to(draft).as_posix() for page in pages))
        (draft / "index.html").write_text(index, encoding="utf-8")
        for page in [*pages, draft / "index.html"]:
            text = _REMOTE.sub("", page.read_text(encoding="utf-8"))
            page.write_text(text.replace("</head>", _STYLE, 1), encoding="utf-8")
