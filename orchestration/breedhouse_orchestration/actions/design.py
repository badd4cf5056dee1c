"""Writes a design's plan out, after which it never changes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from breedhouse.errors import BreedhouseError, InputError
from breedhouse.formats.frozen.field_plan import (
    OLD_FIELD_BOOK,
    PLAN,
    UPLOAD,
    breedbase_workbook,
    field_book_csv,
    plan_bytes,
    read_plan,
    upload_warnings,
)
from breedhouse.formats.frozen.folders import add_file, names_in, write_whole
from breedhouse.formats.io.uploads import formula_warnings
from breedhouse.reports.field_prints import field_map_html, labels_html
from breedhouse.trials.design.blocks import DesignError
from breedhouse.trials.design.options import DesignOptions
from breedhouse.wording import first_few
from breedhouse_assets.decisions.designs import subject_of
from breedhouse_resources.engine.session import site_lock
from breedhouse_resources.settings import load_settings
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import Published, open_published


@dataclass(frozen=True)
class Written:
    folder: Path
    design: dict[str, Any]
    """Its row of `field_designs`."""
    is_new: bool
    notes: list[str]


def write_design(
    site: Site, name: str, refresh: Callable[[], object], on_wait: Callable[[], None] = lambda: None
) -> Written:
    """Refresh, write `designs/<name>`, and refresh again. A plan that is there already only gets lost files back."""
    folder = site.root / "designs" / name
    with site_lock(site, on_wait):
        _require_known(site, name)
        refresh()
        with open_published(site.warehouse) as warehouse:
            _, found = warehouse.query("SELECT message FROM notes WHERE subject = ? ORDER BY number", subject_of(name))
            notes = [message for (message,) in found]
            is_new = not (folder / PLAN).exists()
            design, plots = _draft(warehouse, name, notes) if is_new else _stored(folder)
        outputs = _outputs(design, plots, folder)
        if is_new:
            write_whole(folder, ((file, make()) for file, make in outputs.items()))
        for file, make in outputs.items():
            if not (folder / file).exists():
                add_file(folder / file, make())
        refresh()
    notes += upload_warnings(design, plots) + formula_warnings(folder.glob("*.csv"))
    return Written(folder, design, is_new, notes)


def _require_known(site: Site, name: str) -> None:
    known = {*load_settings(site.settings_file).named(DesignOptions), *names_in(site.root / "designs").values()}
    if name not in known:
        there = f"The site has: {first_few(sorted(known), 30)}." if known else "The site has none yet."
        raise DesignError(
            f"There is no design {name[:80]!r}. Describe it in the settings, under [designs.NAME]. {there}"
        )


def _draft(warehouse: Published, name: str, notes: list[str]) -> tuple[dict[str, Any], pd.DataFrame]:
    """The plan that the warehouse shows, provided that it rests on the files as they are now."""
    for status in warehouse.records("FROM table_status WHERE table_name = 'field_plans' AND state != 'fresh'"):
        raise BreedhouseError(f"Nothing was written: `field_plans` is not up to date. {status['message']}")
    designs = warehouse.records("FROM field_designs WHERE design = ?", name)
    if not designs:
        raise DesignError(" ".join([f"Nothing was written for {subject_of(name)}.", *notes]))
    [design] = designs
    for file in warehouse.records("FROM files WHERE path = ? AND status = 'refused'", design["entries_from"]):
        raise BreedhouseError(f"Nothing was written: the table of entries is refused. {file['message']}")
    columns, rows = warehouse.query("FROM field_plans WHERE design = ? ORDER BY trial, plot", name)
    return design | {"is_written": True}, pd.DataFrame(rows, columns=columns)


def _stored(folder: Path) -> tuple[dict[str, Any], pd.DataFrame]:
    try:
        return read_plan(folder / PLAN)
    except InputError as error:
        raise BreedhouseError(f"{folder / PLAN}: {error}") from error


def _outputs(design: dict[str, Any], plots: pd.DataFrame, folder: Path) -> dict[str, Callable[[], bytes]]:
    """Each file's name, and what makes it. Field Book names a field after its file, and refuses a name in use."""
    field_book = OLD_FIELD_BOOK if (folder / OLD_FIELD_BOOK).exists() else f"{design['design']}.csv"
    outputs: dict[str, Callable[[], bytes]] = {
        PLAN: partial(plan_bytes, design, plots),
        field_book: partial(field_book_csv, plots, design["season"]),
        UPLOAD: partial(breedbase_workbook, design, plots),
        "field_map.html": partial(field_map_html, design, plots),
        "labels.html": partial(labels_html, design, plots),
    }
    if design["n_trials"] > 1:
        for trial, own in plots.groupby("trial"):
            outputs[f"{trial}.csv"] = partial(field_book_csv, own, design["season"])
    return outputs
