"""The files in the site, and the one way in which any of them is read into tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from breedhouse.errors import InputError
from breedhouse_assets.framework.define import READABLE, table_asset
from breedhouse_assets.framework.step import Frames, Partial, Rows, frames_of
from breedhouse_resources.engine.digests import digest_of
from breedhouse_resources.engine.work import Work
from breedhouse_resources.inventory import current_sha256, is_document, signature
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.landing import LANDED_FILES

IN_PLACE = "files_are_in_place"
FILE_CHECKS = {READABLE: "Every file can be read. A refused file keeps the rows of its last good version."}


@table_asset(LANDED_FILES, checks={IN_PLACE: "Every data file under landing/ is in a folder that is read."})
def list_files(work: Work) -> Rows:
    """Lists the site's files by content hash. Everything else follows from this list and the settings."""
    files = work.scan()
    for file in files:
        if file["kind"] is None and not is_document(file["file"]):
            work.warn(IN_PLACE, file["file"], file["ignored"])
    return {LANDED_FILES: pd.DataFrame(files)}


@dataclass(frozen=True)
class Landed:
    path: Path
    file: str
    """The path from the site."""
    folder: str | None
    """The folder that it lies in, below its kind's."""


@dataclass(frozen=True)
class Reading:
    """What one file holds. The `file` column is filled in later."""

    rows: Mapping[Table, Frames]
    rows_read: int
    doubts: Sequence[str] = ()


@dataclass(frozen=True)
class Ignored:
    """A file that is not this reader's to read."""

    reason: str


def read_landed(
    work: Work,
    kind: str,
    status: Table,
    tables: Sequence[Table],
    reader: Callable[[Landed], Reading | Ignored],
    *,
    depends_on: Callable[[Landed], Any] = lambda landed: None,
    keeps_lost: bool = False,
) -> Rows:
    """Read the new and changed files of one kind. A file that is refused keeps the rows it had.

    `depends_on` gives all else that decides how a file is read, such as settings; its `repr` is compared. With
    `keeps_lost`, a file that has gone keeps its rows too.
    """
    listed = work.read(LANDED_FILES, "file", "folder", "sha256", kind=kind, ignored=None, **work.part)
    stored = work.stored(status)
    before = {row["file"]: row for row in stored.to_dict("records")}
    rows: dict[Table, dict[str, Frames]] = {table: {} for table in tables}
    kept, accounts = [], []
    for file, folder, sha256 in listed.astype(object).where(listed.notna(), None).itertuples(index=False):
        landed = Landed(work.site.root / file, file, folder)
        account = {"file": file, "read_digest": digest_of([sha256, work.code_version, depends_on(landed)])}
        old = before.get(file, {})
        # A refused file is tried again, as the cause may have lain outside it.
        if old.get("read_digest") == account["read_digest"] and old["status"] != "refused" and not work.rereads_files:
            kept.append(file)
            accounts.append(old)
            continue
        outcome, is_as_listed = _read_whole(work, landed, sha256, reader)
        if not is_as_listed:
            work.run_again()
            account["read_digest"] = ""
        if isinstance(outcome, Reading):
            for table, frames in outcome.rows.items():
                rows[table][file] = frames
            account |= {"status": "loaded", "rows_read": outcome.rows_read, "message": " ".join(outcome.doubts) or None}
        elif isinstance(outcome, Ignored):
            account |= {"status": "ignored", "message": outcome.reason}
        else:
            kept.append(file)
            stays = " Its last good version is still used." if pd.notna(old.get("rows_read")) else ""
            account |= {"status": "refused", "rows_read": old.get("rows_read"), "message": f"{file}: {outcome}{stays}"}
        accounts.append(account)
    for account in accounts:
        if account["status"] == "refused":
            work.warn(READABLE, account["file"], account["message"])
    if keeps_lost:
        lost = stored[stored["rows_read"].notna() & ~stored["file"].isin(listed["file"])]
        kept += lost["file"].tolist()
        accounts += lost.to_dict("records")
    return {status: pd.DataFrame(accounts), **{table: Partial(_filed(new), kept) for table, new in rows.items()}}


def _filed(by_file: Mapping[str, Frames]) -> Iterator[pd.DataFrame]:
    return (frame.assign(file=file) for file, frames in by_file.items() for frame in frames_of(frames))


def _read_whole(
    work: Work, landed: Landed, sha256: str | None, reader: Callable[[Landed], Reading | Ignored]
) -> tuple[Reading | Ignored | InputError, bool]:
    """The outcome, and whether it is that of the content which `landed_files` lists."""
    before = signature(landed.path)
    is_as_listed = current_sha256(work.site, landed.file) == sha256
    outcome: Reading | Ignored | InputError
    try:
        outcome = reader(landed)
    except InputError as error:
        outcome = error
    except OSError as error:
        outcome = InputError(f"it cannot be opened ({error.strerror})", "Check that it exists and may be read")
    except MemoryError:
        raise  # No fault of the file: the step fails, and the next refresh tries again.
    except Exception as error:  # One odd file must not keep the others from loading.
        cause = f"breedhouse had an unexpected error ({type(error).__name__}: {error})"
        outcome = InputError(cause, "Export the file again; if the file is correct, report this as a bug")
    if signature(landed.path) != before:
        return InputError("it changed while it was being read", "Let the copy finish, then refresh again"), False
    return outcome, is_as_listed
