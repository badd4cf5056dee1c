"""The breeder's own decisions, which replace the proposed ones."""

from collections.abc import Mapping

import pandas as pd

from breedhouse.selection.advancement.options import OverrideOptions
from breedhouse.wording import first_few


def overridden(
    proposals: pd.DataFrame, overrides: Mapping[str, OverrideOptions], clones: Mapping[tuple[str, str], str | None]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The rows of `advancement` with `proposed` and `override`; and by name, why an override could not be obeyed.

    `clones` gives the clone of each override, by its rule and the name that it uses.
    """
    rows = proposals.assign(proposed=proposals["decision"], override=None).set_index(["rule", "clone"])
    rules = list(dict.fromkeys(proposals["rule"]))
    faults: dict[str, str] = {}
    by_candidate: dict[tuple[str, str], list[str]] = {}
    for name, override in sorted(overrides.items()):
        clone = clones[override.rule, override.clone]
        if override.rule not in rules:
            faults[name] = f"No rule `{override.rule}` has candidates. These have: {first_few(rules, 30) or 'none'}."
        elif clone is None:
            faults[name] = f"No file knows the clone {override.clone}. Correct the spelling, or add an alias."
        elif (override.rule, clone) not in rows.index:
            cause = f"{override.clone} is not a candidate of `{override.rule}`: it is a check, or not in its trials."
            faults[name] = f"{cause} Name the rule that has it; or remove the override, if it is of an earlier season."
        else:
            by_candidate.setdefault((override.rule, clone), []).append(name)
    for candidate, names in by_candidate.items():
        if len({overrides[name].decision for name in names}) > 1:
            conflict = f"The overrides {', '.join(names)} give {candidate[1]} different decisions. Keep only one."
            faults |= dict.fromkeys(names, conflict)
            continue
        reasons = dict.fromkeys(overrides[name].reason for name in names)
        rows.loc[candidate, ["decision", "override"]] = [overrides[names[0]].decision, "; ".join(reasons)]
    changed = rows[rows["override"].notna()]
    rows.loc[changed.index, "reason"] = [
        f"The breeder decided: {row.override.rstrip('.')}. The proposal was `{row.proposed}`. {row.reason}"
        for row in changed.itertuples()
    ]
    return rows.reset_index(), {name: f"It is not applied. {fault}" for name, fault in faults.items()}
