"""Reads back what is frozen: releases and final field plans. What was read once is kept if its folder is lost."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from breedhouse.formats.frozen.integrity import INDEX_FILES, check_folders
from breedhouse_assets.files.landing import FILE_CHECKS, Ignored, Landed, Reading, read_landed
from breedhouse_assets.framework.define import INTACT
from breedhouse_assets.framework.step import Rows, frames_of
from breedhouse_resources.engine.work import Work
from breedhouse_resources.inventory import current_sha256
from breedhouse_warehouse.declare import Table

FROZEN_CHECKS = FILE_CHECKS | {
    INTACT: "Every folder that was written is still there, and its files match their hashes."
}


def read_frozen(
    work: Work,
    kind: str,
    status: Table,
    tables: Sequence[Table],
    reader: Callable[[Landed], Reading],
    depends_on: Callable[[Landed], Any] = lambda landed: None,
) -> Rows:
    """`reader` is given the index file of each folder."""

    def read(landed: Landed) -> Reading | Ignored:
        is_index = landed.folder and landed.path.name == INDEX_FILES[kind]
        return reader(landed) if is_index else Ignored(f"The folder is read through its {INDEX_FILES[kind]}.")

    def sha256(path: Path) -> str | None:
        return current_sha256(work.site, path.relative_to(work.site.root).as_posix())

    rows = read_landed(work, kind, status, tables, read, depends_on=depends_on, keeps_lost=True)
    known = [
        file
        for accounts in frames_of(rows[status])
        if "rows_read" in accounts
        for file in accounts.loc[accounts["rows_read"].notna(), "file"]
    ]
    for checked in check_folders(work.site.root, kind, known, sha256):
        if checked.faults:
            work.warn(INTACT, checked.folder, checked.message)
    return rows
