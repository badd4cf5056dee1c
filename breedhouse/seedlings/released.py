"""A release as a store of fits."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.errors import BreedhouseError, InputError
from breedhouse.formats.frozen.release import MANIFEST, read_manifest, read_table
from breedhouse.genotypes.matrix import MARKER_TYPES, Genotypes
from breedhouse.models.merit.format_1.reference import Reference
from breedhouse.seedlings.results import COLUMNS, PANELS


class ReleaseStore:
    is_validated = True

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.name = f"The release {folder.name}"
        if not (folder / MANIFEST).is_file():
            raise BreedhouseError(f"{folder} is not a release: it has no {MANIFEST}. Name a folder under releases/.")
        with self._reading():
            self._manifest = read_manifest(folder / MANIFEST)
        self.settings = self._manifest.settings
        if "merit_fits.parquet" not in self._manifest.files:
            raise BreedhouseError(
                f"{self.name} was made by a version of breedhouse that did not freeze its fits, so it cannot score "
                "seedlings. Score against today's fits, or make a new release."
            )

    def table(self, name: str) -> pd.DataFrame:
        with self._reading():
            return read_table(self._folder, self._manifest, name).reindex(columns=list(COLUMNS[name]))

    def panel(self, number: int, name: str, reference: Reference) -> Genotypes:
        with self._reading():
            markers = read_table(self._folder, self._manifest, f"{PANELS}_{number}")
        calls = np.frombuffer(b"".join(markers.pop("calls")), np.uint8).reshape(len(markers), len(reference.of_panel))
        return Genotypes(reference.of_panel, markers.astype(MARKER_TYPES), calls, reference.ploidy)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise BreedhouseError(f"{self._folder}: {error}") from error
