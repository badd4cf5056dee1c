"""How any fit is stored: a NumPy `.npz` archive without pickles, with a version.

The member `outline` is JSON. In it an array stands as the name of its own member. A `Layout` lists the keys, so the
format stays the same when Python's classes and fields change.
"""

import io
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np

from breedhouse.errors import BreedhouseError

OUTLINE = "outline"
VERSION = "format"
"""The key of the version. An archive without it has version 1."""
ARRAY = "array"
PLAIN = "plain"
"""A number, text or None, or a mapping of those."""


@dataclass(frozen=True)
class Each:
    """A mapping whose values all have one kind."""

    kind: "Kind"


@dataclass(frozen=True)
class Layout:
    """An object. `keys` gives for each stored key the attribute and argument that it stands for, and its kind."""

    build: Callable[..., Any]
    keys: Mapping[str, tuple[str, "Kind"]]


Kind = str | Each | Layout


def packed(value: object, layout: Layout, version: int) -> bytes:
    """Equal values pack alike."""
    arrays: dict[str, np.ndarray] = {}

    def outline(part: Any, kind: Kind) -> Any:
        if part is None or kind == PLAIN:
            return part
        if isinstance(kind, Layout):
            return {key: outline(getattr(part, name), own) for key, (name, own) in kind.keys.items()}
        if isinstance(kind, Each):
            return {key: outline(inner, kind.kind) for key, inner in part.items()}
        arrays[name := str(len(arrays))] = part.astype(str) if part.dtype == object else part
        return name

    text = json.dumps({VERSION: version, **outline(value, layout)}, default=lambda number: number.item())
    arrays[OUTLINE] = np.frombuffer(text.encode(), np.uint8)
    with ZipFile(stream := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            archive.compression = ZIP_STORED if array.dtype.kind == "f" else ZIP_DEFLATED  # Estimates hardly shrink.
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return stream.getvalue()


def unpacked(content: bytes, layouts: Mapping[int, Layout]) -> Any:
    """By the layout of its version. The content cannot name a class."""

    def built(outline: Any, kind: Kind) -> Any:
        if outline is None or kind == PLAIN:
            return outline
        if isinstance(kind, Layout):
            return kind.build(**{name: built(outline[key], own) for key, (name, own) in kind.keys.items()})
        if isinstance(kind, Each):
            return {key: built(inner, kind.kind) for key, inner in outline.items()}
        return archive[outline]

    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        whole = json.loads(archive[OUTLINE].tobytes())
        if (version := whole.get(VERSION, 1)) not in layouts:
            raise BreedhouseError(
                f"These fits have format {version}, written by a newer breedhouse; this one reads up to format "
                f"{max(layouts)}. Upgrade breedhouse."
            )
        return built(whole, layouts[version])


def keys(kind: Kind, *names: str) -> dict[str, tuple[str, Kind]]:
    """Keys of one kind, each named as its attribute is today. Where that is renamed, list the two names in full."""
    return {name: (name, kind) for name in names}
