"""A release on disk: a folder of Parquet tables, and a `release.json` that holds their hashes. It is written once."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pydantic import AwareDatetime, BaseModel, ValidationError

from breedhouse.errors import BreedhouseError, InputError
from breedhouse.formats.frozen.folders import NAME_RULE, is_folder_name, json_digest, names_in, write_whole

FORMAT = 1
MANIFEST = "release.json"
MAX_MANIFEST_BYTES = 64 << 20
RESTORE = "Restore the release's folder from a backup. `breedhouse verify` lists all that has changed"


class ReleaseNameError(BreedhouseError):
    """The name cannot be a release's, or is one already."""

    is_wrong_use = True


class Manifest(BaseModel):
    format: int = FORMAT
    name: str
    created_at: AwareDatetime
    version: str
    code: str
    """A digest of breedhouse's source."""
    inputs: dict[str, str | None]
    """The SHA-256 of each landed and reference file."""
    refused: list[str] = []
    """Inputs that could not be read, so that the results lack them or rest on an earlier version."""
    settings: dict[str, Any]
    """Every setting, defaults included."""
    files: dict[str, str] = {}
    """The SHA-256 of each other file of the release."""


def check_name(releases: Path, name: str, known: Collection[str] = ()) -> None:
    """Names must be folders on any system, so they are plain, and letter case does not tell them apart.

    `known` are the releases in the warehouse, whose folders may be lost.
    """
    if not is_folder_name(name):
        raise ReleaseNameError(
            f"{name[:80]!r} cannot name a release. {NAME_RULE}, "
            "such as 2024A or 2024-2025, and not the name of a device or a temporary file."
        )
    if taken := names_in(releases).get(name.casefold()):
        raise ReleaseNameError(f"The release {taken} exists already, and a release never changes. Choose another name.")
    for lost in (other for other in known if other.casefold() == name.casefold()):
        raise ReleaseNameError(
            f"The release {lost} was made before, and its folder is missing. Choose another name, or discard that "
            f"release with `breedhouse forget releases/{lost}`."
        )


def free_name(releases: Path, stem: str, known: Collection[str] = ()) -> str:
    taken = {*names_in(releases), *known}
    return next(name for i in range(len(taken) + 1) if (name := f"{stem}-{i + 1}" if i else stem) not in taken)


def write_release(releases: Path, manifest: Manifest, contents: Iterable[tuple[str, bytes]]) -> Path:
    """The release appears whole or not at all. The caller keeps other writers out."""
    check_name(releases, manifest.name)

    def with_manifest() -> Iterator[tuple[str, bytes]]:
        files = {}
        for name, content in contents:
            files[name] = hashlib.sha256(content).hexdigest()
            yield name, content
        whole = json.loads(manifest.model_copy(update={"files": files}).model_dump_json())
        yield MANIFEST, json.dumps(whole | {"sha256": json_digest(whole)}, indent=1, ensure_ascii=False).encode()

    return write_whole(releases / manifest.name, with_manifest())


def parquet_bytes(table: pa.Table) -> bytes:
    from pyarrow import parquet

    parquet.write_table(table, sink := pa.BufferOutputStream(), compression="zstd")
    return sink.getvalue().to_pybytes()


def read_manifest(path: Path) -> Manifest:
    try:
        content = json.loads(path.read_bytes()) if path.stat().st_size <= MAX_MANIFEST_BYTES else None
        if isinstance(content, Mapping) and isinstance(found := content.get("format"), int) and found > FORMAT:
            raise InputError(f"it has format {found}, and this breedhouse reads up to {FORMAT}", "Upgrade breedhouse")
        if isinstance(content, dict) and content.pop("sha256", None) not in (None, json_digest(content)):
            raise InputError("it has changed since the release was made", RESTORE)
        return Manifest.model_validate(content)
    except (ValueError, ValidationError, RecursionError) as error:
        raise InputError("it is damaged, or is not a release's manifest", RESTORE) from error


def read_table(folder: Path, manifest: Manifest, table: str) -> pd.DataFrame:
    """One table, once its hash shows it unchanged. Empty if the release was made without it."""
    from pyarrow import parquet

    name = f"{table}.parquet"
    if name not in manifest.files:
        return pd.DataFrame()
    if not (folder / name).is_file():
        raise InputError(f"{name} is missing", RESTORE)
    content = (folder / name).read_bytes()
    if hashlib.sha256(content).hexdigest() != manifest.files[name]:
        raise InputError(f"{name} has changed since the release was made", RESTORE)
    return parquet.ParquetFile(pa.BufferReader(content)).read().to_pandas()
