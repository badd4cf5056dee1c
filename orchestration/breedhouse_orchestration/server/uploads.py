"""Files from the browser. Each waits in `landing/.incoming/`, which no refresh reads, until the user has seen how it
would be read and adds it."""

import csv
import io
import re
import shutil
import time
import unicodedata
import uuid
from collections.abc import AsyncIterable
from pathlib import Path
from typing import Any

import anyio
from pydantic import BaseModel

from breedhouse.errors import BreedhouseError, InputError
from breedhouse.files import file_sha256
from breedhouse_orchestration.actions.check import described
from breedhouse_orchestration.server.history import Change, ConflictError, History
from breedhouse_resources.inventory import classify, is_unseen
from breedhouse_resources.site import KINDS, Site

MAX_BYTES = 1 << 30
TOO_LARGE = (
    "The browser takes files of up to 1 GiB. Compress this one with gzip, or copy it into landing/ on the server."
)
KEPT_SECONDS = 24 * 3600
SHOWN_ROWS = 100
ALIASES = "accepted_aliases.csv"
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]|^ |[. ]$')


class TooLargeError(BreedhouseError):
    """A request is past its limit."""


class Place(BaseModel):
    institute: str = ""
    kind: str | None = None
    """Without one, the content decides."""
    season: str = ""


class Uploads:
    def __init__(self, site: Site, history: History) -> None:
        self._site = site
        self._history = history
        self._folder = site.root / "landing" / ".incoming"
        self._refusals: dict[tuple[str, str], str | None] = {}
        """By upload and place, what the last check said, so that a large file is not read a second time."""

    def institutes(self) -> list[str]:
        landing = self._site.root / "landing"
        return sorted(path.name for path in landing.glob("*") if path.is_dir() and not is_unseen(path.name))

    async def receive(self, name: str, chunks: AsyncIterable[bytes]) -> str:
        """Gives the upload's id. Those that nobody has added within a day are deleted."""
        name = _plain(name, "a file")
        for old in self._folder.glob("*"):
            if time.time() - old.stat().st_mtime > KEPT_SECONDS:
                shutil.rmtree(old, ignore_errors=True)
        (folder := self._folder / uuid.uuid4().hex).mkdir(parents=True)
        try:
            async with await anyio.open_file(folder / name, "xb") as stream:
                async for chunk in chunks:
                    await stream.write(chunk)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return folder.name

    def discard(self, upload: str) -> None:
        shutil.rmtree(self._waiting(upload).parent)

    def preview(self, upload: str, place: Place) -> dict[str, Any]:
        """How the file would be read there, and what it would replace."""
        path = self._waiting(upload)
        if place.kind is None:
            try:
                guessed = described(path, self._site, place.institute or None, None).kind
            except InputError:
                guessed = "trials"  # The usual reason is a sheet whose columns need settings.
            place = place.model_copy(update={"kind": guessed if guessed in KINDS else "trials"})
        file = self._file(place, path.name)
        found: dict[str, Any] = {"kind": place.kind, "file": file, "replaces": file_sha256(self._site.root / file)}
        try:
            reading = described(path, self._site, None, None, landed=file)
        except InputError as error:
            found["refused"] = str(error)
        else:
            table = reading.table.head(SHOWN_ROWS).astype(object)
            rows = table.where(table.notna(), None).to_dict("records")
            found |= {"form": reading.form, "facts": dict(reading.facts), "doubts": list(reading.doubts), "rows": rows}
        self._refusals[upload, file] = found.get("refused")
        return found

    def land(self, upload: str, place: Place, replaces: str | None, *, even_if_refused: bool) -> Change:
        """`replaces` is the hash of the file that the user has agreed to replace."""
        path = self._waiting(upload)
        file = self._file(place, path.name)
        if (upload, file) not in self._refusals:
            self.preview(upload, place)
        if (refusal := self._refusals[upload, file]) and not even_if_refused:
            raise BreedhouseError(f"{file}: {refusal} It was not added.")
        with self._history.lock:
            if file_sha256(self._site.root / file) != replaces:
                raise ConflictError(f"Someone else has added or changed {file}. Nothing was added: check it again.")
            change = self._history.write(file, path, f"{'Replace' if replaces else 'Add'} {file}")
        shutil.rmtree(path.parent, ignore_errors=True)
        return change

    def accept_alias(self, institute: str, alias: str, clone: str) -> Change:
        """Adds a row to the institute's table of accepted aliases."""
        file = self._file(Place(institute=institute, kind="germplasm"), ALIASES)
        if not alias.strip() or not clone.strip() or alias == clone:
            raise BreedhouseError("An alias needs two different names.")
        with self._history.lock:
            path = self._site.root / file
            before = path.read_bytes().rstrip(b"\r\n") if path.exists() else b"alias,clone"
            rows = list(csv.reader(io.StringIO(before.decode("utf-8-sig", "replace"), newline="")))
            if rows[:1] != [["alias", "clone"]]:
                raise BreedhouseError(f"{file} no longer has the header `alias,clone`. Give that file another name.")
            for row in rows[1:]:
                if row[:1] == [alias]:
                    raise ConflictError(f"{alias} has been accepted as a name of {row[-1]} already. See Changes.")
            csv.writer(line := io.StringIO(), lineterminator="\n").writerow([alias, clone])
            content = before + b"\n" + line.getvalue().encode(errors="replace")
            return self._history.write(file, content, f"Accept {alias} as a name of {clone}")

    def _waiting(self, upload: str) -> Path:
        found = list((self._folder / upload).glob("*")) if re.fullmatch("[0-9a-f]{32}", upload) else []
        if len(found) != 1 or found[0].is_symlink():
            raise BreedhouseError("The server no longer has that file. Drop it here again.")
        return found[0]

    def _file(self, place: Place, name: str) -> str:
        """The path from the site. It is always under `landing/`, in a folder that is read."""
        if place.kind not in KINDS:
            raise BreedhouseError(f"Choose the kind of file: {', '.join(KINDS)}.")
        season = [_plain(place.season, "a season")] if place.season else []
        file = "/".join(["landing", _plain(place.institute, "an institute"), str(place.kind), *season, name])
        if ignored := classify(file)["ignored"]:
            raise BreedhouseError(f"{file} would not be read. {ignored}")
        path = self._site.root / file
        if not path.resolve().is_relative_to((self._site.root / "landing").resolve()) or path.is_dir():
            raise BreedhouseError(f"{file} is a folder, or a link out of landing/. Copy the file there on the server.")
        return file


def _plain(name: str, what: str) -> str:
    name = unicodedata.normalize("NFC", name)
    if not name:
        raise BreedhouseError(f"Give the name of {what}.")
    if _NOT_IN_A_NAME.search(name) or is_unseen(name) or not name.isprintable() or len(name.encode()) > 200:
        raise BreedhouseError(
            f'{name[:80]!r} cannot be the name of {what}. Use up to 200 letters, and none of < > : " / \\ | ? *. '
            "Do not begin or end it with a dot, and do not end it like a temporary file, such as .tmp."
        )
    return name
