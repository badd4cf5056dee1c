"""Changes `breedhouse.toml` for several people at once.

Each page holds a version: the digest of the settings as its user knows them. An edit is refused if a setting that it
writes is no longer what that version says. Edits of different settings never get in each other's way.
"""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from breedhouse.errors import BreedhouseError
from breedhouse.files import file_sha256
from breedhouse.formats.io.text import decode
from breedhouse.setup.editing import Edit, with_edits
from breedhouse_orchestration.server.history import Change, ConflictError, History
from breedhouse_resources.engine.digests import digest_of
from breedhouse_resources.settings import MAX_BYTES, parse_settings
from breedhouse_resources.site import Site

KEPT_VERSIONS = 500
RELOAD = "Nothing was saved. Reload the page to see the present settings."


class SettingsEditor:
    def __init__(self, site: Site, history: History) -> None:
        self._path = site.settings_file
        self._history = history
        self._versions: dict[str, str] = {}

    def text(self) -> str:
        return _text_of(self._path)

    def version(self, text: str) -> str:
        """Remembers a text that a page is about to rest on."""
        version = digest_of(text)
        with self._history.lock:
            self._versions.pop(version, None)
            self._versions[version] = text
            if len(self._versions) > KEPT_VERSIONS:
                del self._versions[next(iter(self._versions))]
        return version

    def edit(self, edits: Sequence[Edit], version: str, title: str, *, is_new: bool = False) -> tuple[Change, str]:
        """Also gives the page's next version. With `is_new`, the table that the edits are in must not exist yet."""
        with self._history.lock:
            text = self.text()
            seen = text if version == digest_of(text) else self._versions.get(version)
            if seen is None:
                raise ConflictError(f"The settings have changed since this page was loaded. {RELOAD}")
            then, now = _values(seen), _values(text)
            for keys, _ in edits:
                if _at(then, keys) != _at(now, keys):
                    raise ConflictError(f"Someone else has changed `{'.'.join(keys)}`. {RELOAD}")
            if is_new and _at(now, table := edits[0].keys[:2]) is not None:
                raise ConflictError(f"The settings have [{'.'.join(table)}] already. Choose another name.")
            change = self._write(with_edits(text, edits), title, edits)
            return change, self.version(with_edits(seen, edits))

    def rewrite(self, text: str, version: str) -> tuple[Change, str]:
        with self._history.lock:
            if version != digest_of(self.text()):
                raise ConflictError("Someone else has changed the settings. Copy your lines, then reload the page.")
            return self._write(text, "Edit the settings as text", []), self.version(text)

    def undo(self, change: Change, version: str) -> tuple[Change, str]:
        """Later changes of other settings stay."""
        with self._history.lock:
            kept, title = self._history.kept(change), f"Undo: {change.title}"
            if file_sha256(kept) != change.before:
                raise BreedhouseError("The earlier version of the settings is no longer kept, so nothing was undone.")
            text, before = self.text(), _text_of(kept)
            then, now = _values(before), _values(text)
            back = [Edit(keys, _at(then, keys)) for keys, _ in change.edits]
            if file_sha256(self._path) != change.after:
                changed = [".".join(keys) for keys, value in change.edits if _at(now, keys) != value]
                for name in changed if change.edits else [change.file]:
                    raise ConflictError(f"`{name}` has changed again since then. Undo the later change first.")
                before = _without_new_tables(text, back, then)
            undone, seen = self._write(before, title, back, change.id), self._versions.get(version, text)
            return undone, self.version(before if seen == text else seen)

    def _write(self, text: str, title: str, edits: Sequence[Edit], undoes: str | None = None) -> Change:
        if len(content := text.encode(errors="replace")) > MAX_BYTES:
            raise BreedhouseError("The settings would be larger than 1 MiB. Nothing was saved.")
        parse_settings(text, self._path.name)
        values = _values(text)
        if _addresses(values) != _addresses(_values(self.text())):
            raise BreedhouseError(
                "[compute] and the `brapi` settings say where data and passwords are sent, so the browser cannot "
                "change them. Edit breedhouse.toml on the server. Nothing was saved."
            )
        written = [Edit(keys, _at(values, keys)) for keys, _ in edits]
        return self._history.write(self._path.name, content, title, written, undoes)


def _text_of(path: Path) -> str:
    return decode(path.read_bytes()) if path.exists() else ""


def _values(text: str) -> dict[str, Any]:
    """A text that is not TOML has none."""
    try:
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except tomllib.TOMLDecodeError:
        return {}


def _at(values: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def _without_new_tables(text: str, back: Sequence[Edit], then: dict[str, Any]) -> str:
    """A table that an edit made goes again when the edit is undone, unless it has been given other settings."""
    text = with_edits(text, back)
    now = _values(text)
    empty = {keys[:2] for keys, _ in back if _at(now, keys[:2]) == {} and _at(then, keys[:2]) is None}
    return with_edits(text, [Edit(table, None) for table in empty])


def _addresses(values: dict[str, Any]) -> Any:
    institutes = values.get("institutes")
    servers = {name: _at(own, ["brapi"]) for name, own in institutes.items()} if isinstance(institutes, dict) else {}
    return values.get("compute") or None, {name: server for name, server in servers.items() if server}
