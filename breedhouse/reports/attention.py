"""The notes of a refresh, grouped by what they cost the breeder, the costliest first."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

NOTE_COLUMNS = ("level", "step", "check_name", "part", "subject", "message")


@dataclass(frozen=True)
class Concern:
    name: str
    title: str
    cost: str
    page: str | None = None
    """The report's page with the evidence."""
    checks: tuple[str, ...] = ()
    is_urgent: bool = False
    """True if a decision is missing or may be wrong until it is mended."""


FAILURES = Concern(
    "failures",
    "Steps that failed",
    "Every result that needs such a step is missing, or is as it was before the failure.",
    checks=("steps_succeed",),
    is_urgent=True,
)
MISPLACED = Concern(
    "misplaced", "Files in the wrong folder", "They are not read.", "files", ("files_are_in_place",), is_urgent=True
)
DECISIONS = Concern(
    "decisions",
    "Indices, plans or rules that do not work as set",
    "A ranking, a list of crosses, an advancement or a field plan is missing, or is not what the settings ask for.",
    checks=(
        "indices_are_sound",
        "plans_are_possible",
        "rules_are_sound",
        "designs_are_possible",
        "profiles_are_sound",
        "genes_are_called",
    ),
    is_urgent=True,
)
FROZEN = Concern(
    "frozen",
    "Releases or final field plans that are lost or have changed",
    "Their files no longer show what was decided or planted.",
    checks=("frozen_folders_are_intact",),
    is_urgent=True,
)
FILES = Concern(
    "files",
    "Refused files",
    "Their current content is not used in any result.",
    "files",
    ("files_are_readable",),
    is_urgent=True,
)
DNA = Concern(
    "dna",
    "Genotypes that cannot be used",
    "Without plots of genotyped clones, no model can learn what the markers do.",
    "identity",
    ("dna_has_plots",),
    is_urgent=True,
)
VALUES = Concern(
    "values",
    "Values that may be wrong",
    "A wrong unit, a typing error or a setting that has no effect can change the ranks of many clones.",
    checks=(
        *("units_agree", "values_can_be_meant", "values_are_in_range", "formulas_agree", "formulas_have_inputs"),
        *("exclusions_apply", "trait_rules_apply", "trials_have_one_institute", "sources_agree"),
        *("traits_have_one_unit", "copies_agree", "settings_name_columns"),
    ),
    is_urgent=True,
)
TRAITS = Concern(
    "traits",
    "Questions about traits",
    "A trait has no ranks, or its data is split between two names.",
    "traits",
    ("traits_have_directions", "traits_are_distinct"),
)
MOVES = Concern(
    "moves",
    "Large changes since the last release",
    "Decisions that were taken on the release may no longer hold.",
    "since_release",
    ("gebv_agree_with_last_release",),
)
TRIALS = Concern(
    "trials",
    "Bad trials",
    "Their data look wrong, or show no differences between clones.",
    "trials",
    ("trials_are_sound",),
)
NAMES = Concern(
    "names",
    "Doubtful names and pedigrees",
    "A clone's values may use the plots, DNA or parents of another clone, or miss its own.",
    "identity",
    ("germplasm_is_consistent", "samples_are_named", "parents_fit", "namesakes_agree"),
)
LAYOUTS = Concern(
    "layouts",
    "Trials without replicates or shared checks",
    "The comparison of their clones is less reliable.",
    "trials",
    ("trials_are_replicated", "trials_are_connected"),
)
OTHERS = Concern("others", "Other warnings", "Each affects only one analysis.")
SKIPPED = Concern(
    "skipped",
    "Skipped results, and remarks",
    "Results for which there was too little data, and assumptions that were made.",
)
CONCERNS = (
    *(FAILURES, FROZEN, DECISIONS, FILES, MISPLACED, DNA, VALUES),
    *(TRAITS, MOVES, TRIALS, NAMES, LAYOUTS, OTHERS, SKIPPED),
)


class Line(NamedTuple):
    subject: str
    where: str
    """The partitions, such as institutes, that gave this note."""
    message: str
    check: str


class Group(NamedTuple):
    concern: Concern
    lines: list[Line]


def grouped_notes(notes: Iterable[Sequence[str]], first_traits: Sequence[str] = ()) -> list[Group]:
    """From rows of `NOTE_COLUMNS`. A note that several partitions give is one line; those on `first_traits` lead."""
    by_check = {check: concern for concern in CONCERNS for check in concern.checks}
    places: dict[Concern, dict[tuple[str, str, str], list[str]]] = {concern: {} for concern in CONCERNS}
    for level, _, check, part, subject, message in notes:
        concern = by_check.get(check, OTHERS) if level == "warning" else SKIPPED
        places[concern].setdefault((subject, message, check if level == "warning" else ""), []).append(
            " ".join(json.loads(part).values())
        )
    patterns = [re.compile(rf"(?<!\w){re.escape(trait)}(?!\w)") for trait in first_traits]

    def place(line: Line) -> int:
        return next((at for at, pattern in enumerate(patterns) if pattern.search(line.subject)), len(patterns))

    groups = []
    for concern, own in places.items():
        lines = [Line(subject, ", ".join(dict.fromkeys(parts)), *said) for (subject, *said), parts in own.items()]
        if lines:
            groups.append(Group(concern, sorted(lines, key=place)))
    return groups
