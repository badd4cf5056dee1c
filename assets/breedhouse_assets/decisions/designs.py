"""Next season's trials: plans that follow the settings, until they are written out and come from `designs/`."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.frozen.field_plan import OLD_FIELD_BOOK, PLAN, RESTORE, read_plan
from breedhouse.formats.frozen.folders import NAME_RULE, is_folder_name
from breedhouse.identity.lookup import field_spellings, find_clones, spelt_like
from breedhouse.selection.advancement.options import AdvancementOptions
from breedhouse.trials.design.blocks import DesignError
from breedhouse.trials.design.options import DesignOptions
from breedhouse.trials.design.plan import field_plan
from breedhouse.wording import counted, first_few
from breedhouse_assets.files.landing import FILE_CHECKS, Ignored, Landed, Reading, read_landed
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_resources.settings import Settings
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.advancement import ADVANCEMENT
from breedhouse_warehouse.tables.designs import DESIGN_FILES, FIELD_DESIGNS, FIELD_PLANS, WRITTEN_DESIGNS, WRITTEN_PLANS
from breedhouse_warehouse.tables.identity import CLONE_NAMES, GERMPLASM_RECORDS
from breedhouse_warehouse.tables.landing import LANDED_FILES

POSSIBLE = "designs_are_possible"
WRITTEN = {FIELD_DESIGNS: WRITTEN_DESIGNS, FIELD_PLANS: WRITTEN_PLANS}


@dataclass(frozen=True)
class Entries:
    source: str
    institute: str
    spellings: dict[str, str]
    """Each clone, as the source spells it."""


@table_asset(DESIGN_FILES, *WRITTEN.values(), reads=[LANDED_FILES], checks=FILE_CHECKS)
def read_designs(work: Work) -> Rows:
    """Reads the plans that have been written out, so that they outlive new data, new settings and the warehouse."""
    files = set(work.read(LANDED_FILES, "file", kind="designs")["file"])

    def has_plan(landed: Landed) -> bool:
        return f"designs/{landed.folder}/{PLAN}" in files

    def read(landed: Landed) -> Reading | Ignored:
        if landed.path.name in (f"{landed.folder}.csv", OLD_FIELD_BOOK) and not has_plan(landed):
            raise InputError(f"its {PLAN} is missing", RESTORE)
        if landed.file != f"designs/{landed.folder}/{PLAN}":
            return Ignored(f"A design is read through its {PLAN}.")
        design, plots = read_plan(landed.path)
        if design["design"] != landed.folder:
            raise InputError(
                f"it is the plan of {design['design']}", "Give the folder that name, or move it out of designs/"
            )
        return Reading({WRITTEN_DESIGNS: pd.DataFrame([design]), WRITTEN_PLANS: plots}, len(plots))

    return read_landed(work, "designs", DESIGN_FILES, list(WRITTEN.values()), read, depends_on=has_plan)


def _unused(settings: Settings) -> Collection[Table]:
    """Plans from tables of entries need not wait for any model."""
    sources = {design.entries for design in settings.named(DesignOptions).values()}
    has_rule = any(_is_rule(source, settings.named(AdvancementOptions)) for source in sources)
    return () if has_rule else (ADVANCEMENT,)


@table_asset(
    *(FIELD_PLANS, FIELD_DESIGNS),
    reads=[LANDED_FILES, *WRITTEN.values(), ADVANCEMENT, GERMPLASM_RECORDS, CLONE_NAMES],
    checks={POSSIBLE: "Every design can be laid out, knows its checks, and has the settings that it was written with."},
    unused=_unused,
)
def plan_fields(work: Work) -> Rows:
    """Randomises each design's entries into blocks, rows and columns. A plan that is written out stays as it is."""
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for table, written in WRITTEN.items():
        rows[table].append(work.read(written).drop(columns="file"))
    frozen = dict(work.read(WRITTEN_DESIGNS, "design", "settings").to_numpy())
    folders = work.distinct(LANDED_FILES, "folder", kind="designs")["folder"].dropna()
    taken = {folder.casefold(): folder for folder in folders}
    for name, options in sorted(work.named_options(DesignOptions).items()):
        try:
            if name in frozen:
                _require_same_settings(name, json.loads(frozen[name]), options)
                continue
            _claim_name(name, taken)
            for table, frame in _draft(work, name, options).items():
                rows[table].append(frame.assign(design=name))
        except DesignError as error:
            work.warn(POSSIBLE, subject_of(name), str(error))
    return rows


def subject_of(design: str) -> str:
    """Under which `notes` speaks of a design."""
    return f"[designs.{design}]"


def _draft(work: Work, name: str, options: DesignOptions) -> dict[Table, pd.DataFrame]:
    names = work.read(CLONE_NAMES)
    is_rule = _is_rule(options.entries, work.named_options(AdvancementOptions, "n"))
    entries = _advancing(work, options) if is_rule else _listed(work, options.entries, names)
    found = find_clones(options.checks, names, [entries.institute])
    checks = {clone or check.strip(): spelt_like(check, clone) for check, clone in found.items()}
    plan = field_plan(name, entries.spellings, checks, options)
    if unknown := [check for check, clone in found.items() if clone is None]:
        advice = "They are planted as spelt. If they are not new to the site, mend the spelling."
        work.warn(POSSIBLE, subject_of(name), f"No file knows these checks: {counted(unknown)}. {advice}")
    spellings = checks | entries.spellings | field_spellings(names, entries.institute)
    plots = plan.plots.assign(accession=plan.plots["clone"].map(spellings))
    design = {
        "kind": options.kind,
        "season": options.season,
        "program": options.program or entries.institute,
        "entries_from": entries.source,
        "n_entries": plots["clone"].nunique() - len(checks),
        "n_checks": len(checks),
        "n_trials": plots["trial"].nunique(),
        "n_plots": plots["plot"].max(),
        "n_blocks": plots["block"].max(),
        "n_rows": plots["row"].max(),
        "n_cols": plots["col"].max(),
        "efficiency": round(plan.efficiency, 9),
        "efficiency_bound": round(plan.efficiency_bound, 9),
        "settings": options.model_dump_json(exclude_defaults=True),
        "is_written": False,
    }
    return {FIELD_PLANS: plots, FIELD_DESIGNS: pd.DataFrame([design])}


def _is_rule(entries: str, rules: Collection[str]) -> bool:
    return entries in rules or " latest: " in entries


def _advancing(work: Work, options: DesignOptions) -> Entries:
    chosen = work.read(ADVANCEMENT, "clone", "institute", rule=options.entries, decision=list(options.decisions))
    if chosen.empty:
        cause = f"The rule `{options.entries}` has no clone to {' or '.join(options.decisions)}"
        raise DesignError(f"{cause}. The table `advancement` or `breedhouse status --all` says why.")
    return Entries(options.entries, chosen["institute"].mode()[0], {clone: clone for clone in chosen["clone"]})


def _listed(work: Work, table: str, names: pd.DataFrame) -> Entries:
    """A table may be named by any end of its path, with or without its extension."""
    files = work.distinct(GERMPLASM_RECORDS, "file")["file"].tolist()
    matches = [
        file for file in files if any(f"/{path}".endswith(f"/{table}") for path in (file, file.rsplit(".", 1)[0]))
    ]
    if len(matches) > 1:
        raise DesignError(f"`{table}` may be any of {first_few(matches)}. Give `entries` more of the path.")
    if not matches:
        known = [*work.named_options(AdvancementOptions, "n"), *(PurePosixPath(file).name for file in files)]
        cause = f"`entries` names `{table}`, which is neither an advancement rule nor a table read from germplasm/"
        raise DesignError(f"{cause}. The site has: {first_few(dict.fromkeys(known), 30) or 'none of either'}.")
    listed = work.distinct(GERMPLASM_RECORDS, "institute", "name", file=matches[0])
    listed = listed.merge(names[names["source"] == "germplasm"])
    return Entries(matches[0], listed["institute"].iloc[0], dict(zip(listed["clone"], listed["name"], strict=True)))


def _claim_name(name: str, taken: dict[str, str]) -> None:
    if not is_folder_name(name):
        raise DesignError(f"The name must serve for a folder. {NAME_RULE}, such as ayt_2025.")
    if (other := taken.get(name.casefold())) == name:
        raise DesignError(f"designs/{name} exists, and has no {PLAN} that can be read. {RESTORE}.")
    if other:
        raise DesignError(f"Only letter case tells it from the design {other}. Give it another name.")
    taken[name.casefold()] = name


def _require_same_settings(name: str, then: dict[str, object], options: DesignOptions) -> None:
    now = options.model_dump(mode="json", exclude_defaults=True)
    if changed := sorted(key for key in then.keys() | now.keys() if then.get(key) != now.get(key)):
        raise DesignError(
            f"Its plan is written out and stays as it is, though these settings have changed: {', '.join(changed)}. "
            f"For another plan, give the design another name; or, if this one was never used, remove designs/{name}."
        )
