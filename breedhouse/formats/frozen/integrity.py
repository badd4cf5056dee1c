"""Whether the releases and the final field plans still are what was written."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from breedhouse.errors import InputError
from breedhouse.formats.frozen.field_plan import PLAN, expected_hashes
from breedhouse.formats.frozen.release import MANIFEST, read_manifest

RELEASES = "releases"
DESIGNS = "designs"
INDEX_FILES = {RELEASES: MANIFEST, DESIGNS: PLAN}
"""The file through which each kind of folder is read."""
Hasher = Callable[[Path], str | None]
"""A file's SHA-256, or None if it cannot be read."""


@dataclass(frozen=True)
class Checked:
    folder: str
    """Its path from the site, such as `releases/2024`."""
    faults: list[str]
    is_known: bool
    """True if the warehouse holds what it had."""

    @property
    def message(self) -> str:
        kind, name = self.folder.split("/", 1)
        if not self.is_known:
            remedy = f"Restore it from a backup, or move it out of {kind}/."
        elif kind == DESIGNS:
            remedy = f"The warehouse still has the plan, and `breedhouse design {name}` writes its files again."
        else:
            remedy = "The warehouse still has its history. Restore the folder from a backup."
        give_up = f" To discard it instead, remove the folder and run `breedhouse forget {self.folder}`."
        return f"{' '.join(self.faults)} {remedy}{give_up if self.is_known else ''}"


def check_folders(site: Path, kind: str, known: Collection[str], sha256: Hasher) -> list[Checked]:
    """Every folder of one kind that is there, or whose index file is among the `known` paths from the site."""
    top = site / kind
    remembered = {(site / file).parent for file in known}
    folders = remembered | {path.parent for path in top.glob(f"*/**/{INDEX_FILES[kind]}")}
    folders |= {
        path
        for path in top.glob("*/")
        if any(path.glob("[!.]*")) and not any(folder.is_relative_to(path) for folder in folders)
    }
    paths = {folder.relative_to(site).as_posix(): folder for folder in folders}
    return [
        Checked(path, list(_faults(folder, kind, sha256)), folder in remembered)
        for path, folder in sorted(paths.items())
        if "/." not in path
    ]


def changed_files(folder: Path, hashes: Mapping[str, str | None], sha256: Hasher) -> dict[str, str]:
    """What is wrong with each file that is not as it was written. A file without a hash must only have content."""
    faults = {}
    for name, expected in hashes.items():
        path = folder / name
        if path.parent != folder or not path.is_file():
            faults[name] = "is missing"
        elif path.stat().st_size == 0:
            faults[name] = "is empty"
        elif (found := sha256(path)) is None:
            faults[name] = "cannot be read"
        elif expected not in (None, found):
            faults[name] = "has changed"
    return faults


def _faults(folder: Path, kind: str, sha256: Hasher) -> Iterator[str]:
    index = folder / INDEX_FILES[kind]
    if not index.is_file():
        yield f"{index.name} is missing." if folder.is_dir() else "The folder is missing."
        return
    try:
        hashes = read_manifest(index).files if kind == RELEASES else expected_hashes(folder)
    except InputError as error:
        yield f"{index.name}: {error.cause}."
    except OSError as error:
        yield f"{index.name} cannot be read ({error.strerror})."
    else:
        yield from (f"{name} {fault}." for name, fault in changed_files(folder, hashes, sha256).items())
