"""Folders that are written once, whole or not at all: releases and field plans."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from breedhouse.files import atomic_path, remove_unfinished, write_atomically

NAME_RULE = "Use up to 60 letters and digits, with `-`, `_` or `.` between them"
_NAME = re.compile(r"[^\W_]([\w.-]{0,58}[^\W_])?")
_RESERVED = re.compile(
    r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|.*\.(tmp|part|partial|crdownload|filepart)|thumbs\.db|desktop\.ini"
)


def is_folder_name(name: str) -> bool:
    """True if the name can be a folder on any system, and is not one that a refresh overlooks."""
    return bool(_NAME.fullmatch(name)) and len(name.encode()) <= 200 and not _RESERVED.fullmatch(name.casefold())


def names_in(parent: Path) -> dict[str, str]:
    """What a folder holds, by the name in lower case: some systems do not tell letter cases apart."""
    return {path.name.casefold(): path.name for path in parent.iterdir()} if parent.is_dir() else {}


def json_digest(content: Mapping[str, Any]) -> str:
    """An index file holds this digest of the rest of itself, so that an edit is noticed."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def write_whole(folder: Path, contents: Iterable[tuple[str, bytes]]) -> Path:
    """Make a folder of read-only files. The caller keeps other writers out."""
    remove_unfinished(folder.parent)
    with atomic_path(folder) as staged:
        staged.mkdir()
        for name, content in contents:
            with (staged / name).open("xb") as stream:
                stream.write(content)
    for path in folder.iterdir():
        _protect(path)
    return folder


def add_file(path: Path, content: bytes) -> None:
    """Put back a file that such a folder has lost, or replace one."""
    with suppress(OSError):  # Windows does not replace a read-only file.
        path.chmod(0o644)
    write_atomically(path, content)
    _protect(path)


def _protect(path: Path) -> None:
    with suppress(OSError):  # Some network shares have no permissions.
        path.chmod(path.stat().st_mode & 0o444)
