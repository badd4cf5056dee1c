"""Checks the releases and the final field plans, and gives up one that is lost."""

from collections.abc import Callable
from pathlib import PurePosixPath

from breedhouse.errors import BreedhouseError
from breedhouse.files import file_sha256
from breedhouse.formats.frozen.integrity import DESIGNS, INDEX_FILES, RELEASES, Checked, check_folders
from breedhouse.wording import first_few
from breedhouse_orchestration.queries import has_table
from breedhouse_resources.engine.session import open_session, site_lock
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import open_published

KNOWN = {RELEASES: "releases", DESIGNS: "written_designs"}
"""The table that has a row for each folder that was ever read."""


class NotLostError(BreedhouseError):
    """The folder to forget is still there, or was never known."""

    is_wrong_use = True


def verify(site: Site) -> list[Checked]:
    """It reads every file anew, and changes nothing."""
    return [
        checked
        for kind in INDEX_FILES
        for checked in check_folders(site.root, kind, known_files(site, kind), file_sha256)
    ]


def forget(site: Site, folder: str, refresh: Callable[[], object], on_wait: Callable[[], None] = lambda: None) -> None:
    """Remove from the warehouse what it has kept of a folder that is gone. No file is deleted."""
    from breedhouse_assets.decisions.designs import read_designs
    from breedhouse_assets.decisions.releases import read_releases

    folder = PurePosixPath(folder.replace("\\", "/")).as_posix()
    with site_lock(site, on_wait):
        known = {str(PurePosixPath(file).parent): file for kind in KNOWN for file in known_files(site, kind)}
        if folder not in known:
            there = first_few(known, 30) or "none"
            raise NotLostError(f"The warehouse knows no release or final plan {folder[:80]!r}. It knows: {there}.")
        if (site.root / folder).exists():
            raise NotLostError(f"{folder} is still there. To discard it, first move it out of the site or remove it.")
        step = read_releases if folder.startswith(RELEASES) else read_designs
        with open_session(site) as session, session.database.transaction():
            for table in step.writes:
                session.database.delete(table, {"file": known[folder]})
            session.ledger.forget(step.name, {}, [table.name for table in step.writes])
        refresh()


def known_files(site: Site, kind: str) -> list[str]:
    """The index file of each folder that the warehouse knows, whether it is still there or not."""
    if not site.warehouse.exists():
        return []
    with open_published(site.warehouse) as warehouse:
        rows = warehouse.query(f"SELECT file FROM {KNOWN[kind]}")[1] if has_table(warehouse, KNOWN[kind]) else []
    return [file for (file,) in rows]
