"""The files, settings and version that results are made from, and how they differ from a release's."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd


def _flat_settings(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested settings as (`section.key`, value), without those that are unset."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _flat_settings(value, f"{prefix}{key}.")
        elif value not in (None, []):
            yield f"{prefix}{key}", ", ".join(map(_shown, value)) if isinstance(value, list) else _shown(value)


def input_table(files: Mapping[str, str | None], settings: Mapping[str, Any], version: str, code: str) -> pd.DataFrame:
    """Everything that results are made from, as rows of kind, name and value."""
    rows = [("file", name, digest or "unreadable") for name, digest in files.items()]
    rows += [("setting", name, value) for name, value in dict(_flat_settings(settings)).items()]
    rows.append(("version", "breedhouse", f"{version} ({code[:8]})"))
    return pd.DataFrame(rows, columns=["kind", "name", "value"])


def changed_inputs(now: pd.DataFrame, then: pd.DataFrame, chosen: Mapping[str, Any]) -> pd.DataFrame:
    """The rows of two `input_table`s that differ. `chosen` has the settings that are not at their default.

    A setting that came with an upgrade and stands at its default is part of that upgrade, and is not listed.
    """
    both = then.rename(columns={"value": "released"}).merge(now.rename(columns={"value": "current"}), how="outer")
    change = np.select([both["released"].isna(), both["current"].isna()], ["added", "removed"], "changed")
    changed = both.assign(change=change)[both["released"] != both["current"]]
    if not (changed["kind"] == "version").any():
        return changed
    is_default = (changed["kind"] == "setting") & ~changed["name"].isin(dict(_flat_settings(chosen)))
    return changed[~(is_default & (changed["change"] == "added"))]


def changed_models(now: pd.DataFrame, then: pd.DataFrame) -> pd.DataFrame:
    """As rows of `changed_inputs`, the traits that take their values from another model. Both are `index_terms`."""
    both = then.rename(columns={"model": "released"}).merge(now.rename(columns={"model": "current"}))
    moved = both[both["released"] != both["current"]]
    names = [f"{row.trait} in {row.index_name} ({row.training})" for row in moved.itertuples()]
    return moved[["released", "current"]].assign(kind="model", name=names, change="changed")


def _shown(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
