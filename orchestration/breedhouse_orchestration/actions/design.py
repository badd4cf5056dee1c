"""Writes a design's plan out, after which it never changes."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from breedhouse.errors import BreedhouseError, InputError
from breedhouse.files import file_sha256
from breedhouse.formats.frozen.field_plan import (
    FIELD_MAP,
    LABELS,
    PLAN,
    SUMS,
    UPLOAD,
    expected_hashes,
    field_book_files,
    plan_bytes,
    read_plan,
    sums_bytes,
)
from breedhouse.formats.frozen.folders import add_file, names_in, write_whole
from breedhouse.formats.frozen.integrity import DESIGNS, changed_files
from breedhouse.formats.frozen.trial_upload import breedbase_workbook, upload_warnings
from breedhouse.formats.io.uploads import formula_warnings
from breedhouse.reports.field_prints import field_map_html, labels_html
from breedhouse.trials.design.blocks import DesignError
from breedhouse.trials.design.options import DesignOptions
from breedhouse.wording import JOINT, first_few
from breedhouse_assets.decisions.designs import subject_of
from breedhouse_orchestration.actions.frozen import known_files
from breedhouse_resources.engine.session import site_lock
from breedhouse_resources.settings import load_settings
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import Published, open_published

Outputs = dict[str, Callable[[], bytes]]
"""Each file's name, and what makes it."""
REFUSED_INPUTS = f"""
    SELECT message FROM files
    WHERE status = 'refused' AND (
        path IN ($1, $2)
        OR kind IN ('trials', 'germplasm', 'genotypes') AND (
            institute IN (SELECT institute FROM advancement WHERE rule = $1)
            OR '{JOINT}' IN (SELECT training FROM advancement_rules WHERE rule = $1)
        )
    )
    ORDER BY path
"""


@dataclass(frozen=True)
class Written:
    folder: Path
    design: dict[str, Any]
    """Its row of `field_designs`."""
    plots: pd.DataFrame
    is_new: bool
    notes: list[str]


def write_design(
    site: Site, name: str, refresh: Callable[[], object], on_wait: Callable[[], None] = lambda: None
) -> Written:
    """Refresh, write `designs/<name>`, and refresh again. A final plan only gets back lost or changed files."""
    folder = site.root / DESIGNS / name
    with site_lock(site, on_wait):
        _require_known(site, name)
        refresh()
        with open_published(site.warehouse) as warehouse:
            _, found = warehouse.query("SELECT message FROM notes WHERE subject = ? ORDER BY number", subject_of(name))
            notes = [message for (message,) in found]
            final = warehouse.records("SELECT * EXCLUDE (file) FROM written_designs WHERE design = ?", name)
            design = final[0] if final else _draft(warehouse, name, notes)
            rows = "SELECT * EXCLUDE (file) FROM written_plans" if final else "FROM field_plans"
            columns, cells = warehouse.query(f"{rows} WHERE design = ? ORDER BY trial, plot", name)
        plots = pd.DataFrame(cells, columns=columns)
        outputs = _outputs(design, plots, folder)
        if folder.exists() and final:
            notes += _repair(folder, outputs)
        else:
            _write(folder, outputs)
            notes += ["The folder was missing, and is written again with the same plan."] if final else []
        refresh()
    notes += upload_warnings(design, plots) + formula_warnings(
        folder / file for file in outputs if file.endswith(".csv")
    )
    return Written(folder, design, plots, not final, notes)


def _require_known(site: Site, name: str) -> None:
    known = {*load_settings(site.settings_file).named(DesignOptions), *names_in(site.root / DESIGNS).values()}
    known |= {Path(file).parent.name for file in known_files(site, DESIGNS)}
    if name not in known:
        there = f"The site has: {first_few(sorted(known), 30)}." if known else "The site has none yet."
        raise DesignError(
            f"There is no design {name[:80]!r}. Describe it in the settings, under [designs.NAME]. {there}"
        )


def _draft(warehouse: Published, name: str, notes: list[str]) -> dict[str, Any]:
    """The design that the warehouse shows, provided that it rests on the files as they are now."""
    for status in warehouse.records("FROM table_status WHERE table_name = 'field_plans' AND state != 'fresh'"):
        raise BreedhouseError(f"Nothing was written: `field_plans` is not up to date. {status['message']}")
    designs = warehouse.records("FROM field_designs WHERE design = ?", name)
    if not designs:
        raise DesignError(" ".join([f"Nothing was written for {subject_of(name)}.", *notes]))
    [design] = designs
    if refused := warehouse.query(REFUSED_INPUTS, design["entries_from"], design["material_from"] or "")[1]:
        raise BreedhouseError(
            "Nothing was written, because the entries could be different if these files were read. Correct them, or "
            f"move them out of landing/, and try again. {' '.join(message for (message,) in refused)}"
        )
    return design | {"is_written": True}


def _outputs(design: dict[str, Any], plots: pd.DataFrame, folder: Path) -> Outputs:
    makers = {PLAN: plan_bytes, UPLOAD: breedbase_workbook, FIELD_MAP: field_map_html, LABELS: labels_html}
    outputs: Outputs = {name: partial(make, design, plots) for name, make in makers.items()}
    return outputs | {name: partial(bytes, book) for name, book in field_book_files(design, plots, folder).items()}


def _write(folder: Path, outputs: Outputs) -> None:
    contents = {name: make() for name, make in outputs.items()}
    sums = sums_bytes({name: hashlib.sha256(content).hexdigest() for name, content in contents.items()})
    write_whole(folder, (contents | {SUMS: sums}).items())


def _repair(folder: Path, outputs: Outputs) -> list[str]:
    """Write again each file that is lost or has changed. A changed file is kept, since it may hold someone's notes."""
    notes = []

    def put_back(name: str, fault: str) -> None:
        path = folder / name
        notes.append(f"{name} {fault}, so it is written again from the plan.")
        if path.is_file() and path.stat().st_size:
            kept = path.replace(folder / f"changed_{str(file_sha256(path))[:8]}_{name}")
            notes.append(f"The changed file is kept as {kept.name}.")
        add_file(path, outputs[name]())

    try:
        read_plan(folder / PLAN)
    except (InputError, FileNotFoundError):
        put_back(PLAN, "is damaged or missing")
    faults = changed_files(folder, expected_hashes(folder), file_sha256)
    for name, fault in faults.items():
        if name not in (PLAN, SUMS):
            put_back(name, fault)
    if faults or not (folder / SUMS).exists():
        add_file(folder / SUMS, sums_bytes({name: file_sha256(folder / name) for name in outputs}))
    return notes
