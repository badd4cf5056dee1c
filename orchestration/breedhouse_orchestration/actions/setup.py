"""The questions that a site's files raise, and the writing of their answers."""

from breedhouse.files import write_atomically
from breedhouse.formats.io.text import decode
from breedhouse.setup.editing import with_edits
from breedhouse.setup.questions import Choice, Question, costliest_first
from breedhouse_resources.settings import load_settings, parse_settings
from breedhouse_resources.site import Site


def questions_of(site: Site) -> list[Question]:
    """The costliest first. It reads the landed files, and needs no refresh. An answer can raise new questions."""
    load_settings(site.settings_file)
    return costliest_first([])


def write_answer(site: Site, choice: Choice) -> None:
    """Raises `SettingsError`, and writes nothing, if the settings would not be valid."""
    path = site.settings_file
    text = with_edits(decode(path.read_bytes()) if path.exists() else "", choice.edits)
    parse_settings(text, path.name)
    write_atomically(path, text)
