"""The questions that a site's files raise, and the writing of their answers."""

import unicodedata
from functools import lru_cache
from pathlib import Path

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.files import write_atomically
from breedhouse.formats.io.text import decode
from breedhouse.formats.preview import Sheets
from breedhouse.formats.trials.dictionary import read_dictionary
from breedhouse.setup.editing import with_edits
from breedhouse.setup.genotypes import read_samples
from breedhouse.setup.landed import Institute, outcome_of
from breedhouse.setup.questions import Choice, Question
from breedhouse.setup.survey import survey
from breedhouse.spectra.options import NirsOptions
from breedhouse.trials.cleaning.exclusions import of_institute
from breedhouse.trials.options import ExclusionOptions, InstituteOptions, TraitOptions
from breedhouse_resources.inventory import files_of, signature
from breedhouse_resources.settings import Settings, load_settings, parse_settings
from breedhouse_resources.site import Site


def questions_of(site: Site) -> list[Question]:
    """The costliest first. It reads the landed files, and needs no refresh. An answer can raise new questions."""
    from breedhouse_assets.checked_data.traits import trait_settings  # Late: `check` need not import Dagster.

    settings = load_settings(site.settings_file)
    names = sorted(unicodedata.normalize("NFC", folder.name) for folder in site.root.glob("landing/*"))
    found = (outcome_of(read_dictionary, path) for path in files_of(site, None, "reference").values())
    dictionaries = [own[0] for own in found if isinstance(own, tuple)]
    return survey(
        [_institute(site, name, settings) for name in names],
        trait_settings(lambda kind, *_: settings.options(kind), lambda kind, *_: settings.named(kind)),
        pd.concat(dictionaries) if dictionaries else None,
    )


def write_answer(site: Site, choice: Choice) -> None:
    """Raises `SettingsError`, and writes nothing, if the settings would not be valid."""
    path = site.settings_file
    text = with_edits(decode(path.read_bytes()) if path.exists() else "", choice.edits)
    parse_settings(text, path.name)
    write_atomically(path.resolve(), text)


def sheets_of(site: Site, institute: str, settings: Settings) -> Sheets:
    return Sheets(
        files_of(site, institute, "trials") if institute else {},
        settings.named(InstituteOptions).get(institute) or InstituteOptions(),
        settings.named(TraitOptions),
        of_institute(settings.named(ExclusionOptions), institute),
        settings.options(NirsOptions),
    )


def _institute(site: Site, name: str, settings: Settings) -> Institute:
    sheets = sheets_of(site, name, settings)
    germplasm, spectra, genotypes = (files_of(site, name, kind) for kind in ("germplasm", "spectra", "genotypes"))
    own = sheets.institute
    samples = {file: _samples(path, own.encoding, own.ploidy, *signature(path)) for file, path in genotypes.items()}
    return Institute(name, sheets, germplasm, spectra, genotypes, samples)


@lru_cache(256)
def _samples(path: Path, encoding: str, ploidy: int | None, *signature: int) -> list[str] | InputError:
    """Genotypes are slow to read, and most answers do not change how they are read."""
    return read_samples(path, encoding, ploidy)
