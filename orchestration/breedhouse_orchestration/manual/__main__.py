"""Writes the generated pages into a folder."""

import sys
from pathlib import Path

from breedhouse_orchestration.manual.dictionary import dictionary_page
from breedhouse_orchestration.manual.glossary import glossary_page
from breedhouse_orchestration.manual.settings import settings_page

PAGES = {"settings.md": settings_page, "data-dictionary.md": dictionary_page, "glossary.md": glossary_page}

if __name__ == "__main__":
    for page, write in PAGES.items():
        (Path(sys.argv[1]) / page).write_text(write(), encoding="utf-8")
