"""One institute's files, each read once as a refresh would read it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.germplasm import read_germplasm
from breedhouse.formats.io.sheets import HEADER_WITHIN, Sheet, read_sheets
from breedhouse.formats.preview import Sheets
from breedhouse.formats.trials.scales import is_scale_table
from breedhouse.formats.trials.worksheets import TrialFile
from breedhouse.identity.germplasm import ALIAS, PARENTS
from breedhouse.identity.names import name_key
from breedhouse.setup.editing import Edit
from breedhouse.trials.options import InstituteOptions

T = TypeVar("T")


@dataclass(frozen=True)
class Institute:
    """Files are known by their paths from the site."""

    name: str
    sheets: Sheets
    germplasm: Mapping[str, Path] = field(default_factory=dict)
    spectra: Mapping[str, Path] = field(default_factory=dict)
    genotypes: Mapping[str, Path] = field(default_factory=dict)
    samples: Mapping[str, list[str] | InputError] = field(default_factory=dict)
    """Of each file of `genotypes`, its samples' names or its refusal."""

    @property
    def options(self) -> InstituteOptions:
        return self.sheets.institute

    @property
    def tables(self) -> dict[str, Path]:
        """The files to which `[institutes.<name>.columns]` applies."""
        return {**self.sheets.paths, **self.germplasm, **self.spectra}

    @cached_property
    def trials(self) -> dict[str, TrialFile | InputError]:
        def read(file: str) -> TrialFile | None:
            return None if is_scale_table(self.sheets.paths[file]) else self.sheets.read_landed(file)

        return {file: found for file in self.sheets.paths if (found := outcome_of(read, file))}

    @cached_property
    def records(self) -> dict[str, pd.DataFrame | InputError]:
        def read(path: Path) -> pd.DataFrame:
            return read_germplasm(path, columns=self.options.columns, encoding=self.options.encoding)[0]

        return {file: outcome_of(read, path) for file, path in self.germplasm.items()}

    @cached_property
    def grown(self) -> list[str]:
        """The clones of its trials."""
        return [name for found in readable(self.trials).values() for name in found.rows["name"].dropna().unique()]

    @cached_property
    def sampled(self) -> list[str]:
        return [name for names in readable(self.samples).values() for name in names]

    @cached_property
    def listed(self) -> list[str]:
        """The clones, parents and aliases under `germplasm/`."""
        tables = readable(self.records).values()
        cells = ([*own["name"], *own.loc[own["attribute"].isin([*PARENTS, ALIAS]), "value"]] for own in tables)
        return [name for own in cells for name in own]

    def table(self, file: str) -> Sheet | None:
        """The file's longest sheet, below the first row that is about as full as any. None if it cannot be opened."""
        sheets = outcome_of(lambda path: read_sheets(path, self.options.encoding), self.tables[file])
        if isinstance(sheets, InputError):
            return None
        whole = max(sheets, key=lambda sheet: len(sheet.cells))
        fullest = (whole.cells.head(HEADER_WITHIN) != "").sum(axis=1).max()
        return whole.below_header(lambda row: sum(map(bool, row)) >= 0.8 * fullest)

    def edit(self, *keys: str, value: object) -> Edit:
        return Edit(("institutes", self.name, *keys), value)


def outcome_of(read: Callable[..., T], *arguments: object) -> T | InputError:
    try:
        return read(*arguments)
    except InputError as refusal:
        return refusal
    except OSError as error:
        return InputError(f"it cannot be opened ({error.strerror})", "Check that it exists and may be read")


def readable(outcomes: Mapping[str, T | InputError]) -> dict[str, T]:
    return {file: found for file, found in outcomes.items() if not isinstance(found, InputError)}


def name_keys(names: Iterable[str]) -> set[str]:
    """Without small numbers, which plots, entries and samples share by chance."""
    return {key for key in map(name_key, set(names)) if not (key.isdigit() and len(key) < 5)}
