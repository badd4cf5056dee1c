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


def changed_inputs(now: pd.DataFrame, then: pd.DataFrame) -> pd.DataFrame:
    """The rows of two `input_table`s that differ."""
    both = then.rename(columns={"value": "released"}).merge(now.rename(columns={"value": "current"}), how="outer")
    change = np.select([both["released"].isna(), both["current"].isna()], ["added", "removed"], "changed")
    return both.assign(change=change)[both["released"] != both["current"]]


def _shown(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
