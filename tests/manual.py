"""The code in the manual, for the tests that run it."""

import re
import shlex
import textwrap

from tests.sites import ROOT

DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    """Each fenced block of a language, with the name of its page."""
    return [
        (page.name, textwrap.dedent(block))
        for page in DOCS
        for block in re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", page.read_text(encoding="utf-8"))
    ]


def commands_of(program):
    """The arguments of each line of shell that starts with a program."""
    lines = (shlex.split(line, comments=True) for _, block in blocks("sh") for line in block.splitlines())
    return [words[1:] for words in lines if words[:1] == [program]]


def anchors(page):
    """The names by which links reach a page's headings."""
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
