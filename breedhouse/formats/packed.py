"""Dataclasses of arrays as the bytes of a NumPy `.npz` archive, without pickles."""

import io
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, TypeVar, get_args, get_type_hints
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

T = TypeVar("T")
OUTLINE = "outline"
"""The archive's JSON: the value, with each array replaced by its name in the archive."""


def packed(value: object) -> bytes:
    """Fields may be arrays, numbers, text, None, and mappings or dataclasses of those. Equal values pack alike."""
    arrays: dict[str, Any] = {}

    def outline(part: Any) -> Any:
        if is_dataclass(part):
            return {field.name: outline(getattr(part, field.name)) for field in fields(part)}
        if isinstance(part, Mapping):
            return {key: outline(inner) for key, inner in part.items()}
        if isinstance(part, np.ndarray):
            arrays[name := str(len(arrays))] = part
            return name
        return part.item() if isinstance(part, np.generic) else part

    arrays[OUTLINE] = np.frombuffer(json.dumps(outline(value)).encode(), np.uint8)
    with ZipFile(stream := io.BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return stream.getvalue()


def unpacked(kind: type[T], content: bytes) -> T:
    """The annotations of `kind` say what is built; the content cannot name a class."""

    def built(hint: Any, outline: Any) -> Any:
        if outline is None:
            return None
        if isinstance(hint, UnionType):
            return built(get_args(hint)[0], outline)
        if hint is np.ndarray:
            return archive[outline]
        if isinstance(hint, type) and is_dataclass(hint):
            return hint(**{name: built(own, outline[name]) for name, own in get_type_hints(hint).items()})
        if isinstance(outline, dict):
            return {key: built(get_args(hint)[1], inner) for key, inner in outline.items()}
        return outline

    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        return built(kind, json.loads(archive[OUTLINE].tobytes()))
