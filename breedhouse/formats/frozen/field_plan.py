"""A field plan on disk: `plan.json`, which a refresh reads back, the files for Field Book, and their hashes."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.frozen.folders import json_digest

FORMAT = 1
PLAN = "plan.json"
UPLOAD = "breedbase_upload.xlsx"
FIELD_MAP = "field_map.html"
LABELS = "labels.html"
SUMS = "SHA256SUMS"
"""The hashes of the other files, as `sha256sum` writes them."""
OLD_FIELD_BOOK = "field_book.csv"
"""The name of the Field Book file in designs that earlier versions wrote."""
MAX_BYTES = 256 << 20
RESTORE = "Restore the design's folder. `breedhouse verify` says how"
PLACES = {
    "rep": "rep_number",
    "block": "block_number",
    "plot": "plot_number",
    "row": "row_number",
    "col": "col_number",
    "accession": "accession_name",
    "is_check": "is_a_control",
}
"""Breedbase's headers. Field Book passes them through, and the trial reader knows them."""


def plan_bytes(design: dict[str, Any], plots: pd.DataFrame) -> bytes:
    """`design` is the row of `field_designs`. The file holds a digest of the rest, so that an edit is noticed."""
    plan = {"design": design, "plots": json.loads(plots.to_json(orient="split", index=False))}
    return json.dumps({"format": FORMAT, "sha256": json_digest(plan), **plan}, ensure_ascii=False).encode()


def read_plan(path: Path) -> tuple[dict[str, Any], pd.DataFrame]:
    """What `plan_bytes` was given."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is larger than {MAX_BYTES >> 20} MiB, so it is not a field plan", RESTORE)
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            cause = f"it has format {content['format']}, and this breedhouse reads up to {FORMAT}"
            raise InputError(cause, "Upgrade breedhouse")
        if content["sha256"] != json_digest({"design": content["design"], "plots": content["plots"]}):
            raise InputError("it has changed since it was written out", RESTORE)
        return content["design"], pd.DataFrame(content["plots"]["data"], columns=content["plots"]["columns"])
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError("it is damaged, or is not a field plan", RESTORE) from error


def field_book_files(design: dict[str, Any], plots: pd.DataFrame, folder: Path) -> dict[str, bytes]:
    """For the whole design, and for each of several trials. Field Book names a field after its file."""
    is_old = (folder / OLD_FIELD_BOOK).exists() or OLD_FIELD_BOOK in _stored_hashes(folder)
    parts = {OLD_FIELD_BOOK if is_old else f"{design['design']}.csv": plots}
    if design["n_trials"] > 1:
        parts |= {f"{trial}.csv": own for trial, own in plots.groupby("trial")}
    return {name: field_book_csv(own, design["season"]) for name, own in parts.items()}


def sums_bytes(hashes: Mapping[str, str | None]) -> bytes:
    return "".join(f"{digest}  {name}\n" for name, digest in sorted(hashes.items())).encode()


def expected_hashes(folder: Path) -> dict[str, str | None]:
    """Of a design's files. Earlier versions stored none: their CSV files are then compared with the plan itself."""
    books = field_book_files(*read_plan(folder / PLAN), folder)
    from_plan = {name: hashlib.sha256(content).hexdigest() for name, content in books.items()}
    stored = _stored_hashes(folder)
    hashes = {name: stored.get(name, from_plan.get(name)) for name in (PLAN, *books, UPLOAD, FIELD_MAP, LABELS)}
    if (folder / SUMS).exists():
        hashes[SUMS] = hashlib.sha256(sums_bytes(hashes)).hexdigest()
    return hashes


def _stored_hashes(folder: Path) -> dict[str, str]:
    path = folder / SUMS
    text = path.read_text("utf-8", "replace") if path.is_file() and path.stat().st_size <= MAX_BYTES else ""
    return {name: digest for digest, name in re.findall(r"^([0-9a-f]{64})  (.+)\n", text, re.MULTILINE)}


def field_book_csv(plots: pd.DataFrame, season: str | None) -> bytes:
    """`plot_name` is the unique id. An export of this file says all that a refresh needs to know of a plot.

    Field Book's own export has a `location`, which is GPS, so the site is `location_name`.
    """
    headers = {
        "plot_name": "plot_name",
        "trial": "trial_name",
        "location": "location_name",
        "season": "season",
    } | PLACES
    rows = plots.assign(season=season).astype({"is_check": int})[list(headers)].rename(columns=headers)
    return rows.dropna(axis=1, how="all").to_csv(index=False, lineterminator="\n").encode()
