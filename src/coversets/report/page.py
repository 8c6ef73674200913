"""The report page. Its content is one JSON document, which the page's script shows as text and never as markup."""

import base64
import hashlib
import json
import re
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from coversets.core.errors import InputError, reading

if TYPE_CHECKING:
    from jinja2 import Template

_CONTENT = re.compile(r'<script id="content" type="application/json">(.*?)</script>', re.DOTALL)
_IMPORT = re.compile(r'^import [^;]* from "\./(.+)";\n', re.MULTILINE)
_NOTEBOOK_ROWS = 60


def _source(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


@cache
def _template(name: str) -> Template:
    from jinja2 import Environment

    environment = Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(_source(name))


@cache
def _script() -> str:
    """The page's modules as one, each after those that it imports, since a page on disk can load no others."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        source = _source(name)
        for imported in _IMPORT.findall(source):
            if imported not in sources:
                add(imported)
        sources[name] = re.sub(r"(?m)^export ", "", _IMPORT.sub("", source))

    add("main.js")
    return "".join(sources.values())


def page_of(content: dict[str, Any] | None) -> str:
    """With no content, the page asks its server."""
    script_hash = base64.b64encode(hashlib.sha256(_script().encode()).digest()).decode()
    return _template("report.html").render(
        content=content, style=_source("report.css"), script=_script(), script_hash=script_hash
    )


def write_page(path: Path, content: dict[str, Any]) -> None:
    path.write_text(page_of(content), encoding="utf-8", errors="replace", newline="\n")


def read_page(path: Path) -> dict[str, Any]:
    with reading(path):
        found = _CONTENT.search(path.read_text(encoding="utf-8", errors="replace"))
    try:
        return json.loads(found[1] if found else "")
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: not a whole report: run `coversets find` again") from error


def notebook_table(caption: str, songs: pl.DataFrame) -> str:
    shown = songs.sort("set", nulls_last=True, maintain_order=True).head(_NOTEBOOK_ROWS)
    shown = shown.select(column for column in shown if column.count()).with_columns(
        pl.selectors.float().cast(pl.Float64).round(3)
    )
    return _template("notebook.html").render(
        caption=caption, columns=shown.columns, rows=shown.rows(), more=len(songs) - len(shown)
    )
