"""The warnings of a refresh as one line for each cause, with one remedy."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from breedhouse.reports.attention import OTHERS, SKIPPED, Group, Line
from breedhouse.reports.page import address

MOST_CAUSES = 12
LONGEST = 1000


class Cause(NamedTuple):
    title: str
    remedy: str


_AS_SAID = "Correct the setting as the message says."
_CELLS = "Correct the cells. `set_aside` lists the values that were left out."
CAUSES = {
    "steps_succeed": Cause("A step failed, so results are missing or old", "Follow its message, and refresh."),
    "files_are_in_place": Cause("Files are in the wrong folder", "Move each file as its message says."),
    "indices_are_sound": Cause("An index does not work as set", _AS_SAID),
    "plans_are_possible": Cause("A plan of crosses is missing or was changed", _AS_SAID),
    "rules_are_sound": Cause("An advancement rule does not work as set", _AS_SAID),
    "designs_are_possible": Cause("A field plan cannot be made", _AS_SAID),
    "files_are_readable": Cause("Files were refused", "Correct each file as its message says, and refresh."),
    "dna_has_plots": Cause(
        "Genotypes and plots are of different clones",
        "If the names differ, run `breedhouse setup` or add aliases. If not, add the genotypes of the tested clones.",
    ),
    "units_agree": Cause("Trials seem to use another unit", "Check the unit, and correct the sheet if it is wrong."),
    "traits_have_one_unit": Cause("One trait has headers in different units", _AS_SAID),
    "values_can_be_meant": Cause("Some values look like mistakes or codes", _CELLS),
    "values_are_in_range": Cause("Values are outside their trait's range", f"{_CELLS} Or set the trait's `range`."),
    "formulas_agree": Cause("Values differ from their formula", "Check the trials in `formula_disagreements`."),
    "formulas_have_inputs": Cause("A formula names an unknown trait", _AS_SAID),
    "exclusions_apply": Cause("An exclusion leaves nothing out", _AS_SAID),
    "settings_name_columns": Cause("A setting names a column that no file has", _AS_SAID),
    "trait_rules_apply": Cause("A setting of the trial analysis has no effect", _AS_SAID),
    "trials_have_one_institute": Cause("Two institutes have the same trial", "Leave one out under `[exclusions]`."),
    "copies_agree": Cause(
        "Copies of a trial name different clones", "To use the other copy, name the one in use under `[exclusions]`."
    ),
    "sources_agree": Cause("Genotype files disagree", "Check the sample names, and remove the file that is wrong."),
    "traits_have_directions": Cause(
        "Traits need a direction to be ranked",
        'Set `direction` under `[traits.NAME]`. For a trait that you do not select on, set `role = "descriptor"`.',
    ),
    "traits_are_distinct": Cause(
        "Two traits may be the same", "If they are, add the setting that the Traits page gives."
    ),
    "gebv_agree_with_last_release": Cause("Values moved since the last release", "See which inputs have changed."),
    "trials_are_sound": Cause(
        "Trials are suspect or show no differences",
        "The page Trials says what to check. Leave out a bad trial under `[exclusions]`.",
    ),
    "germplasm_is_consistent": Cause(
        "Names or pedigrees are in doubt",
        "Look at the page Names and pedigrees. Correct the tables under `germplasm/`.",
    ),
    "samples_are_named": Cause(
        "Sample names contain more than the clone's name", "Set `sample_pattern` as the message says."
    ),
    "parents_fit": Cause("Genotypes reject recorded parents", "Check those clones on the page Names and pedigrees."),
    "namesakes_agree": Cause("One name has different genotypes", "Rename one clone, or set `local_names`."),
    "trials_are_replicated": Cause("Trials have no replicates", "Repeat some check clones in every block."),
    "trials_are_connected": Cause("Trials share no clones with the others", "Grow the same checks in every trial."),
}
"""By check. A check without an entry goes under its concern's title, and its messages give the remedy."""


def by_cause(groups: Sequence[Group]) -> pd.DataFrame:
    """At most `MOST_CAUSES` rows, the costliest first, with `_link` and `_tone` as a card takes them."""
    found: list[tuple[Cause, Group]] = []
    for concern, lines in (group for group in groups if group.concern is not SKIPPED):
        own: dict[Cause, list[Line]] = {CAUSES[check]: [] for check in concern.checks if check in CAUSES}
        for line in lines:
            own.setdefault(CAUSES.get(line.check, Cause(concern.title, "See each message.")), []).append(line)
        found += [(cause, Group(concern, lines)) for cause, lines in own.items() if lines]
    if len(found) > MOST_CAUSES:
        rest = [line for _, group in found[MOST_CAUSES - 1 :] for line in group.lines]
        found[MOST_CAUSES - 1 :] = [
            (Cause(OTHERS.title, "See each message."), Group(found[MOST_CAUSES - 1][1].concern, rest))
        ]
    rows = [
        {
            "cause": cause.title,
            "warnings": len(lines),
            "example": f"{lines[0].subject}: {lines[0].message.removeprefix(f'{lines[0].subject}: ')}"[:LONGEST],
            "remedy": cause.remedy,
            "_link": address("notes", at=f"notes_{concern.name}"),
            "_tone": "bad" if concern.is_urgent else "doubtful",
        }
        for cause, (concern, lines) in found
    ]
    return pd.DataFrame(rows)
