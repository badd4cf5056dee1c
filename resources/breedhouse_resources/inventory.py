"""The input files that a site holds now, with their hashes and their kinds."""

import json
import os
import time
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from breedhouse.files import file_sha256, read_json, write_atomically
from breedhouse.wording import JOINT
from breedhouse_resources.engine.digests import digest_of
from breedhouse_resources.site import INPUT_FOLDERS, KINDS, Site

_UNSEEN_STARTS = (".", "~$")
_UNSEEN_ENDS = (".tmp", ".part", ".partial", ".crdownload", ".filepart", "~")
_UNSEEN_NAMES = ("thumbs.db", "desktop.ini", "__macosx")


def _signatures(site: Site) -> dict[str, list[int]]:
    """Each input file's size and times. Hidden files, Office's lock files and unfinished downloads are unseen."""
    found = {}
    for top in INPUT_FOLDERS:
        for path in _walk(site.root / top, ()):
            found[path.relative_to(site.root).as_posix()] = signature(path)
    return dict(sorted(found.items()))


def appearance(site: Site) -> str:
    """Changes whenever a file or the settings are touched. It reads no content."""
    return digest_of([_signatures(site), signature(site.settings_file)])


def current_sha256(site: Site, name: str) -> str | None:
    """The hash of one file as it is now."""
    before, digest = read_json(site.private / "hashes.json").get(name, (None, None))
    return digest if before == signature(site.root / name) else file_sha256(site.root / name)


def known_hashes(site: Site) -> dict[str, str | None]:
    """Each file's hash, or None if it has been touched since it was last hashed. It reads no content."""
    remembered = read_json(site.private / "hashes.json")
    before = {name: remembered.get(name, (None, None)) for name in _signatures(site)}
    return {_printable(name): own[1] if own[0] == signature(site.root / name) else None for name, own in before.items()}


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def bytes_to_hash(site: Site) -> int:
    """How much `scan` would have to read."""
    remembered = read_json(site.private / "hashes.json")
    return sum(now[0] for name, now in _signatures(site).items() if remembered.get(name, [None])[0] != now)


def scan(site: Site) -> list[dict[str, Any]]:
    """The rows of `landed_files`. Only files whose signature changed are hashed again."""
    remembered = read_json(site.private / "hashes.json")
    rows, remember = [], {}
    for name, now in _signatures(site).items():
        before, digest = remembered.get(name, (None, None))
        digest = digest if before == now else file_sha256(site.root / name)
        # A file that has just changed could change again within its timestamp. On Windows only the first time shows it.
        if digest and all(abs(time.time_ns() - changed) > 2e9 for changed in now[1:]):
            remember[name] = [now, digest]
        printable = _printable(name)
        rows.append({"file": printable, "sha256": digest, "bytes": now[0], **classify(printable)})
    if remember != remembered:
        with suppress(OSError):  # Someone who may only read the site can still ask for its status.
            write_atomically(site.private / "hashes.json", json.dumps(remember))
    return rows


def files_of(site: Site, institute: str | None, kind: str) -> dict[str, Path]:
    """An institute's files of one kind, by their paths from the site. It reads no content."""
    known = {name: classify(name) for name in _signatures(site)}
    wanted = {"institute": institute, "kind": kind, "ignored": None}
    return {name: site.root / name for name, about in known.items() if wanted.items() <= about.items()}


def signature(path: Path) -> list[int]:
    """Size, modification time and change time (on Windows, creation time); zeros for a file that has gone."""
    try:
        stat = path.stat()
    except OSError:
        return [0, 0, 0]
    return [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def is_unseen(name: str) -> bool:
    name = name.lower()
    return name.startswith(_UNSEEN_STARTS) or name.endswith(_UNSEEN_ENDS) or name in _UNSEEN_NAMES


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if not folder.is_dir() or folder.resolve() in above:
        return
    for path in folder.iterdir():
        if is_unseen(path.name):
            continue
        if path.is_dir():
            yield from _walk(path, (*above, folder.resolve()))
        elif path.is_file() or not path.exists():
            yield path


def is_document(name: str) -> bool:
    return name.lower().endswith((".md", ".pdf", ".doc", ".docx", ".png", ".jpg", ".jpeg", "/readme.txt"))


def classify(name: str) -> dict[str, str | None]:
    top, *folders, _ = unicodedata.normalize("NFC", name).split("/")  # macOS writes an accent apart from its letter.
    institute = kind = ignored = None
    if top != "landing":
        kind = top
    elif len(folders) < 2 or folders[1].lower() not in KINDS:
        ignored = f"It is not in a folder that breedhouse reads. Move it to landing/<institute>/<{'|'.join(KINDS)}>/."
    elif folders[0].lower() == JOINT:
        ignored = f"`{JOINT}` names the pooled data of all institutes. Give the folder another name."
    else:
        institute, kind, folders = folders[0], folders[1].lower(), folders[2:]
    if kind and is_document(name):
        ignored = "It is a document or a picture, not data."
    return {
        "institute": institute,
        "kind": kind,
        "folder": folders[0] if kind and folders else None,
        "ignored": ignored,
    }
