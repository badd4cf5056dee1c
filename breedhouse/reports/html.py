"""Writes blocks as a page, and pages as one file that needs no network."""

import base64
import hashlib
import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import escape

from breedhouse.reports.glossary import report_terms
from breedhouse.reports.libraries import packed_libraries
from breedhouse.reports.packing import Packer, json_bytes
from breedhouse.reports.page import SECTIONS, Block, all_pages

Pair = tuple[str, str]
PAGE_START = '<script type="application/json" data-blocks="1">'
"""A stored page that starts otherwise is of another version. Count up when the scripts can no longer draw old pages."""
_IMPORT = re.compile(r'^(import (?:.* from )?)"(\.[^"]+)";$', re.MULTILINE)


def page_html(blocks: Sequence[Block]) -> str:
    """The page's blocks and chunks, as elements that hold data. Empty if there are no blocks."""
    if not blocks:
        return ""
    packer = Packer()
    parts = [f"{PAGE_START}{_script_json(packer.plain(blocks))}</script>"]
    parts += [_chunk("part", str(number), content) for number, content in enumerate(packer.numbered)]
    parts += [_chunk("chunk", name, content) for name, content in packer.named.items()]
    return "\n".join(parts)


def whole_report(
    site: str,
    stored: Mapping[str, str],
    *,
    cache_folder: Path,
    traits: Sequence[str] = (),
    units: Sequence[Pair] = (),
    recommended: Sequence[Pair] = (),
    indices: Sequence[str] = (),
    date: str | None = None,
    stale_tables: Sequence[str] = (),
    notice: str | None = None,
    problem: str | None = None,
) -> str:
    """`stored` has each page's HTML by its name. A `problem` tops each page.

    Menus begin with `traits` and `indices`, in their order. `units` and `recommended` have pairs: a trait with its
    unit, and a trait with its recommended training set.
    """
    pages = [page for page in all_pages() if stored.get(page.name, "").startswith(PAGE_START)]
    menu = {section: [page for page in pages if page.section == section] for section in SECTIONS}
    facts: dict[str, Any] = {"name": site, "traits": traits, "titles": {page.name: page.title for page in pages}}
    facts |= {"units": units, "recommended": recommended, "indices": indices, "terms": report_terms()}
    libraries = packed_libraries(cache_folder) if pages else {}
    return (
        templates()
        .get_template("report.html")
        .render(
            site=site,
            facts=_script_json(facts),
            menu=[(section, SECTIONS[section], own) for section, own in menu.items() if own],
            pages=[(page.name, stored[page.name]) for page in pages],
            libraries=[_chunk("library", name, content) for name, content in libraries.items()],
            styles=_styles(),
            modules=_script_json({"imports": _modules()}),
            nonce=_nonce([_script_json(facts), *stored.values(), notice or "", problem or ""]),
            stale_tables=stale_tables,
            date=date,
            notice=notice,
            problem=problem,
        )
    )


def with_notice(report: str, notice: str) -> str:
    """A copy of a whole report, with one more line at the top of every page."""
    return re.sub("<main[^>]*>", lambda main: f'{main[0]}\n<p class="notice">{escape(notice)}</p>', report, count=1)


def as_served(report: bytes, facts: Mapping[str, str]) -> bytes:
    """The report as a server sends it: its scripts find `facts` on the root element, and may call that server."""
    marks = "".join(f' data-{name}="{escape(value)}"' for name, value in facts.items())
    report = report.replace(b"<html", f"<html{marks}".encode(), 1)
    return report.replace(b"default-src 'none';", b"default-src 'none'; connect-src 'self';", 1)


@cache
def templates() -> Environment:
    loader = PackageLoader("breedhouse.reports", "static")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)


def _styles() -> list[str]:
    """The frame's come first, so that the others can override them."""
    folder = Path(__file__).parent / "static"
    paths = sorted(folder.rglob("*.css"), key=lambda path: (path.parent.name != "frame", path.as_posix()))
    return [path.read_text(encoding="utf-8") for path in paths]


@cache
def _modules() -> dict[str, str]:
    """An import map that carries every script. A module without an address is imported by its path in `static/`."""
    folder = Path(__file__).parent / "static"
    modules = {}
    for path in sorted(folder.rglob("*.js")):
        name = path.relative_to(folder).as_posix()
        source = _IMPORT.sub(partial(_import_by_name, name), path.read_text(encoding="utf-8"))
        content = base64.b64encode(f"{source}//# sourceURL={name}\n".encode()).decode()
        modules[name] = f"data:text/javascript;charset=utf-8;base64,{content}"
    return modules


def _import_by_name(importer: str, line: re.Match[str]) -> str:
    return f'{line[1]}"{posixpath.normpath(posixpath.join(posixpath.dirname(importer), line[2]))}";'


def _nonce(texts: Sequence[str]) -> str:
    """Only scripts that carry it may run. It is a digest of all the users' text, so no such text can contain it."""
    digest = hashlib.sha256()
    for text in texts:
        digest.update(text.encode())
    return digest.hexdigest()[:32]


def _script_json(value: Any) -> str:
    """Without `<`, no text can end the element."""
    return json_bytes(value).decode().replace("<", "\\u003c")


def _chunk(kind: str, name: str, content: str) -> str:
    return f'<script type="application/octet-stream" data-{kind}="{escape(name)}">{content}</script>'
