"""The stamp that a refresh leaves, so that "nothing is new" is known without Dagster, DuckDB or pydantic."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field

from breedhouse.files import read_json, write_atomically
from breedhouse_resources.engine.code import code_version
from breedhouse_resources.engine.digests import digest_of
from breedhouse_resources.inventory import scan
from breedhouse_resources.programs import find_program
from breedhouse_resources.site import Site


@dataclass(frozen=True)
class Stamp:
    fingerprint: str = ""
    refused: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    n_warnings: int = 0
    programs: dict[str, str] = field(default_factory=dict)
    """Where each outside program that a step looked for was found."""
    select: list[str] = field(default_factory=list)
    """The tables that the refresh was limited to, if it was."""
    damaged: list[str] = field(default_factory=list)
    """What is wrong with each release or final field plan that is lost or has changed."""

    def covers(self, select: Sequence[str]) -> bool:
        """True if a refresh of these tables, or without any of all, would have nothing to do."""
        return not self.select or (bool(select) and set(select) <= set(self.select))


def settings_digest(site: Site) -> str:
    """Of the file as it is written."""
    if not site.settings_file.is_file():
        return ""
    with site.settings_file.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(files: Iterable[tuple[str, str | None]], settings: str) -> str:
    """A digest of everything that the warehouse is made from."""
    return digest_of([code_version(), settings, sorted(files)])


def site_fingerprint(site: Site) -> str:
    return fingerprint(((row["file"], row["sha256"]) for row in scan(site)), settings_digest(site))


def current_stamp(site: Site, select: Sequence[str] = ()) -> Stamp | None:
    """The last refresh's stamp, if it built these tables, nothing has changed since and its outputs are in place."""
    stored = read_json(site.private / "stamp.json")
    if stored.get("fingerprint") != site_fingerprint(site):
        return None
    stamp = Stamp(**stored)
    same_programs = all(str(find_program(name)) == path for name, path in stamp.programs.items())
    is_published = site.warehouse.exists() and site.report.exists()
    return stamp if stamp.covers(select) and same_programs and is_published else None


def write_stamp(site: Site, stamp: Stamp) -> None:
    write_atomically(site.private / "stamp.json", json.dumps(asdict(stamp)))


def clear_stamp(site: Site) -> None:
    (site.private / "stamp.json").unlink(missing_ok=True)
