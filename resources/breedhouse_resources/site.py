"""A site's folders."""

from dataclasses import dataclass
from pathlib import Path

from breedhouse.errors import BreedhouseError

INPUT_FOLDERS = ("landing", "reference", "releases", "designs")
KINDS = ("trials", "genotypes", "spectra", "germplasm", "reads")
TABLE_KINDS = ("trials", "germplasm", "spectra")
"""The files to which the settings for columns apply."""


class NotASiteError(BreedhouseError):
    """The folder is not a site."""

    is_wrong_use = True


@dataclass(frozen=True)
class Site:
    root: Path

    @classmethod
    def at(cls, folder: Path | str) -> "Site":
        site = cls(Path(folder).resolve())
        if not site.settings_file.is_file() and not (site.root / "landing").is_dir():
            raise NotASiteError(
                f"{site.root} is not a site: it has neither breedhouse.toml nor landing/. "
                "Name the site with --site, or make one with `breedhouse init DIR`."
            )
        return site

    @property
    def settings_file(self) -> Path:
        return self.root / "breedhouse.toml"

    @property
    def warehouse(self) -> Path:
        return self.root / "warehouse.duckdb"

    @property
    def report(self) -> Path:
        return self.root / "reports" / "index.html"

    @property
    def private(self) -> Path:
        return self.root / ".breedhouse"

    @property
    def snapshots(self) -> Path:
        return self.private / "snapshots"

    def scratch(self) -> Path:
        """A folder for temporary files, on the site's disk. It is emptied whenever a writer starts."""
        (folder := self.private / "scratch").mkdir(parents=True, exist_ok=True)
        return folder
