"""Next season's trials: plans that follow the settings, until they are written out and come from `designs/`."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.frozen.field_plan import PLAN, RESTORE, read_plan
from breedhouse.formats.frozen.folders import NAME_RULE, is_folder_name
from breedhouse.formats.frozen.integrity import DESIGNS
from breedhouse.identity.lookup import field_spellings
from breedhouse.selection.advancement.options import AdvancementOptions
from breedhouse.trials.design.blocks import DesignError
from breedhouse.trials.design.options import DesignOptions
from breedhouse.trials.design.plan import field_plan, lacking_material
from breedhouse.wording import counted
from breedhouse_assets.decisions.design_entries import RULE_TABLES, design_entries, is_rule
from breedhouse_assets.decisions.frozen import FROZEN_CHECKS, read_frozen
from breedhouse_assets.files.landing import Landed, Reading
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_resources.settings import Settings
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.designs import DESIGN_FILES, FIELD_DESIGNS, FIELD_PLANS, WRITTEN_DESIGNS, WRITTEN_PLANS
from breedhouse_warehouse.tables.identity import CLONE_NAMES, GERMPLASM_RECORDS, PEDIGREE
from breedhouse_warehouse.tables.landing import LANDED_FILES
from breedhouse_warehouse.tables.trials import OBSERVATIONS

POSSIBLE = "designs_are_possible"
WRITTEN = {FIELD_DESIGNS: WRITTEN_DESIGNS, FIELD_PLANS: WRITTEN_PLANS}


@table_asset(DESIGN_FILES, *WRITTEN.values(), reads=[LANDED_FILES], checks=FROZEN_CHECKS)
def read_designs(work: Work) -> Rows:
    """Reads the final plans, so that they outlive new data, new settings and the warehouse, and checks their files."""

    def read(landed: Landed) -> Reading:
        design, plots = read_plan(landed.path)
        if landed.file != f"{DESIGNS}/{design['design']}/{PLAN}":
            raise InputError(
                f"it is the plan of {design['design']}", "Give the folder that name, or move it out of designs/"
            )
        return Reading({WRITTEN_DESIGNS: pd.DataFrame([design]), WRITTEN_PLANS: plots}, len(plots))

    return read_frozen(work, DESIGNS, DESIGN_FILES, list(WRITTEN.values()), read)


def _unused(settings: Settings) -> Collection[Table]:
    """Plans from tables of entries need not wait for any model."""
    sources = {design.entries for design in settings.named(DesignOptions).values()}
    has_rule = any(is_rule(source, settings.named(AdvancementOptions)) for source in sources)
    return () if has_rule else RULE_TABLES


@table_asset(
    *(FIELD_PLANS, FIELD_DESIGNS),
    reads=[LANDED_FILES, *WRITTEN.values(), *RULE_TABLES, GERMPLASM_RECORDS, CLONE_NAMES, PEDIGREE, OBSERVATIONS],
    checks={
        POSSIBLE: "Every design can be laid out, has checks and material, and a final plan still matches its settings."
    },
    unused=_unused,
)
def plan_fields(work: Work) -> Rows:
    """Randomises each design's entries into blocks, rows and columns. A plan that is written out stays as it is."""
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for table, written in WRITTEN.items():
        rows[table].append(work.read(written).drop(columns="file"))
    frozen = dict(work.read(WRITTEN_DESIGNS, "design", "settings").to_numpy())
    folders = work.distinct(LANDED_FILES, "folder", kind="designs")["folder"].dropna()
    taken = {folder.casefold(): folder for folder in (*folders, *frozen)}
    for name, options in sorted(work.named_options(DesignOptions).items()):
        if name in frozen:
            if differences := list(_differences(work, name, json.loads(frozen[name]), options)):
                advice = "The plan is final and stays as it is. For a new plan, give the design another name."
                work.warn(POSSIBLE, subject_of(name), " ".join([*differences, advice]))
            continue
        try:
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
    entries = design_entries(work, options)
    parents = work.read(PEDIGREE, clone=sorted(entries.spellings)).fillna("").to_numpy()
    families = {clone: frozenset(own) for clone, *own in parents}
    plan = field_plan(name, entries.spellings, entries.checks, options, material=entries.material, families=families)
    for doubt in entries.doubts:
        work.warn(POSSIBLE, subject_of(name), doubt)
    spellings = entries.checks | entries.spellings | field_spellings(work.read(CLONE_NAMES), entries.institute)
    plots = plan.plots.assign(accession=plan.plots["clone"].map(spellings))
    design = {
        "kind": options.kind,
        "season": options.season,
        "program": options.program or entries.institute,
        "entries_from": entries.source,
        "material_from": entries.material_source,
        "n_entries": plots["clone"].nunique() - len(entries.checks),
        "n_checks": len(entries.checks),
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


def _claim_name(name: str, taken: dict[str, str]) -> None:
    if not is_folder_name(name):
        raise DesignError(f"The name must be a valid folder name. {NAME_RULE}, such as ayt_2025.")
    if (other := taken.get(name.casefold())) == name:
        raise DesignError(f"designs/{name} exists, and has no {PLAN} that can be read. {RESTORE}.")
    if other:
        raise DesignError(f"It differs only in letter case from the design {other}. Give it another name.")
    taken[name.casefold()] = name


def _differences(work: Work, name: str, then: dict[str, object], options: DesignOptions) -> Iterator[str]:
    """How a final plan differs from what its settings ask for today. After its harvest, entries are not compared."""
    now = options.model_dump(mode="json", exclude_defaults=True)
    if changed := sorted(key for key in then.keys() | now.keys() if (then.get(key) or None) != (now.get(key) or None)):
        yield f"These settings have changed: {', '.join(changed)}."
    plots = work.distinct(WRITTEN_PLANS, "trial", "clone", "is_check", design=name)
    if len(work.distinct(OBSERVATIONS, "trial", trial=sorted(set(plots["trial"])))):
        return
    try:
        entries = design_entries(work, options)
    except DesignError as error:
        yield f"Its entries can no longer be found. {error}"
        return
    wanted = set(entries.spellings) - set(lacking_material(entries.spellings, entries.material, options))
    absent = sorted(wanted - set(entries.checks) - set(plots["clone"]))
    surplus = sorted(set(plots.loc[~plots["is_check"], "clone"]) - wanted - set(entries.checks))
    if absent or surplus:
        yield (
            f"It no longer matches `{options.entries}`. Entries today that the plan lacks: {counted(absent)}. "
            f"Clones of the plan that are not entries today: {counted(surplus)}."
        )
