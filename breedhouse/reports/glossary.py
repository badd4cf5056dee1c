"""The explanations of terms, for the report and for the manual."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_BETWEEN_NAMES = " | "


def report_terms() -> list[tuple[str, str]]:
    """Each name of a word or a column that the report explains, with its explanation."""
    tables = [*(subject["both"] for subject in _glossary()["subjects"].values()), _glossary()["report_only"]]
    return [(name, text) for table in tables for names, text in table.items() for name in names.split(_BETWEEN_NAMES)]


def manual_terms() -> dict[str, dict[str, str]]:
    """By subject: each word, with its explanation."""
    return {
        title: {names.split(_BETWEEN_NAMES)[0]: text for table in subject.values() for names, text in table.items()}
        for title, subject in _glossary()["subjects"].items()
    }


@cache
def _glossary() -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "static" / "glossary.toml").read_text(encoding="utf-8"))
