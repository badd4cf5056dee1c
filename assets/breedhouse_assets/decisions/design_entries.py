"""What a design is to plant today: its entries, its checks and their planting material."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

import pandas as pd

from breedhouse.identity.lookup import find_clones, spelt_like
from breedhouse.selection.advancement.options import AdvancementOptions
from breedhouse.trials.design.blocks import DesignError, plots_per_entry
from breedhouse.trials.design.material import plots_at_hand
from breedhouse.trials.design.options import DesignOptions
from breedhouse.trials.design.plan import lacking_material
from breedhouse.wording import counted, first_few
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.advancement import ADVANCEMENT, ADVANCEMENT_RULES
from breedhouse_warehouse.tables.identity import CLONE_NAMES, GERMPLASM_RECORDS

RULE_TABLES = (ADVANCEMENT, ADVANCEMENT_RULES)


@dataclass(frozen=True)
class Entries:
    source: str
    """The rule, or the path of the table."""
    institute: str
    spellings: dict[str, str]
    """Each entry, as the source spells it."""
    checks: dict[str, str] = field(default_factory=dict)
    """Likewise."""
    material: dict[str, int] = field(default_factory=dict)
    material_source: str | None = None
    doubts: tuple[str, ...] = ()


def is_rule(entries: str, rules: Collection[str]) -> bool:
    return entries in rules or " latest: " in entries


def design_entries(work: Work, options: DesignOptions) -> Entries:
    names = work.read(CLONE_NAMES)
    rules = work.named_options(AdvancementOptions, "n")
    if is_rule(options.entries, rules):
        entries = _advancing(work, options, names)
    else:
        file, listed = _table(work, "entries", options.entries, names, rules)
        entries = Entries(file, listed["institute"].iloc[0], dict(zip(listed["clone"], listed["name"], strict=True)))
    doubts = []
    if options.checks is not None:
        found = find_clones(options.checks, names, [entries.institute])
        checks = {clone or check.strip(): spelt_like(check, clone) for check, clone in found.items()}
        entries = replace(entries, checks=checks)
        if unknown := [check for check, clone in found.items() if clone is None]:
            advice = "They are planted as spelt. If they are not new to the site, correct the spelling."
            doubts.append(f"No file knows these checks: {counted(unknown)}. {advice}")
    elif not entries.checks:
        doubts.append(
            "It has no checks, so its entries cannot be compared with known varieties. "
            "Name some under `checks`, or write `checks = []` if you want none."
        )
    if options.material:
        file, listed = _table(work, "material", options.material, names)
        entries = replace(entries, material=plots_at_hand(listed, file), material_source=file)
        doubts += _doubts_about_material(entries, options)
    return replace(entries, doubts=tuple(doubts))


def _advancing(work: Work, options: DesignOptions, names: pd.DataFrame) -> Entries:
    rule = options.entries
    chosen = work.read(ADVANCEMENT, "clone", "institute", rule=rule, decision=list(options.decisions))
    if chosen.empty:
        cause = f"The rule `{rule}` has no clone to {' or '.join(options.decisions)}"
        rules = first_few(work.distinct(ADVANCEMENT, "rule")["rule"], 30) or "none"
        raise DesignError(f"{cause}. `breedhouse status --all` says why. The rules with candidates are: {rules}.")
    joined = work.read(ADVANCEMENT_RULES, "checks", rule=rule)["checks"].fillna("").item()
    checks = {clone: clone for clone in names["clone"].unique() if f", {clone}, " in f", {joined}, "}
    return Entries(rule, chosen["institute"].mode()[0], {clone: clone for clone in chosen["clone"]}, checks)


def _table(
    work: Work, setting: str, table: str, names: pd.DataFrame, rules: Collection[str] = ()
) -> tuple[str, pd.DataFrame]:
    """Its path, and its cells with their clones. It may be named by any end of its path, with or without extension."""
    files = work.distinct(GERMPLASM_RECORDS, "file")["file"].tolist()
    matches = [
        file for file in files if any(f"/{path}".endswith(f"/{table}") for path in (file, file.rsplit(".", 1)[0]))
    ]
    if len(matches) > 1:
        raise DesignError(f"`{table}` may be any of {first_few(matches)}. Give `{setting}` more of the path.")
    if not matches:
        known = dict.fromkeys([*rules, *(PurePosixPath(file).name for file in files)])
        what = "an advancement rule or a table" if setting == "entries" else "a table"
        cause = f"`{setting}` names `{table}`, which is not {what} that was read from germplasm/"
        raise DesignError(f"{cause}. The site has: {first_few(known, 30) or 'none'}.")
    cells = work.read(GERMPLASM_RECORDS, "institute", "line", "name", "attribute", "value", file=matches[0])
    spellings = names.loc[names["source"] == "germplasm", ["institute", "name", "clone"]].drop_duplicates()
    return matches[0], cells.merge(spellings).sort_values("name", kind="stable")


def _doubts_about_material(entries: Entries, options: DesignOptions) -> Iterator[str]:
    clones = sorted(set(entries.spellings) - set(entries.checks))
    if lacking := lacking_material(clones, entries.material, options):
        yield (
            f"An entry needs material for {plots_per_entry(options)} plots at one location. "
            f"These have less, and are left out: {counted(lacking, 30)}."
        )
    if unlisted := [clone for clone in clones if clone not in entries.material]:
        yield (
            f"{entries.material_source} gives no `plots` for these entries, so they are planned as if they had enough "
            f"material: {counted(unlisted, 30)}. Write 0 for a clone that has none."
        )
