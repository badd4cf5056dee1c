"""Field names without DNA, DNA without plots, and which of them may be one clone. Nothing here merges anything."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher

import pandas as pd

from breedhouse.wording import slug

_LABORATORY = re.compile(r"^.*\.\.\.(?=.)|:.*$|\.[0-9]{6,}$|_[A-H][0-9]{2,6}$|^X(?=[0-9])|^0_")
"""A plate and well in front, a library's number behind, R's X before a digit, or PLINK's family 0."""
_DOUBLED = re.compile(r"^(.+)_\1$")
"""PLINK writes family_name, and the family is often the name again."""
MAX_RIVALS = 50
"""A number that more names share says nothing about them."""


def _letters_and_numbers(name: str) -> str:
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", slug(name).replace("_", ""))


def _without_laboratory(name: str) -> str:
    return _letters_and_numbers(_LABORATORY.sub("", _DOUBLED.sub(r"\1", name)))


def _ending(name: str) -> str:
    """The letters after the last digit. They tell selections of one seedling or family apart."""
    found = re.search(r"[0-9]([^0-9]*)$", _without_laboratory(name))
    return found[1] if found else ""


def _numbers(name: str) -> str:
    return " ".join(re.findall(r"[0-9]+", _without_laboratory(name)))


def _is_abbreviation(first: str, second: str) -> bool:
    """`I30572` for `IITA-TMS-IBA30572`: a long number, and the one's letters in order within the other's."""
    short, long = sorted((re.sub(r"[0-9]", "", _without_laboratory(name)) for name in (first, second)), key=len)
    letters = iter(long)
    if _ending(first) != _ending(second):
        return False
    return len(_numbers(first).replace(" ", "")) >= 5 and all(letter in letters for letter in short)


def _is_typo(first: str, second: str) -> bool:
    a, b = _without_laboratory(first), _without_laboratory(second)
    letters = [re.sub(r"[0-9]", "", name) for name in (a, b)]
    if _ending(first) != _ending(second) and min(len(_ending(first)), len(_ending(second))) < 3:
        return False
    return min(map(len, letters)) >= 5 and SequenceMatcher(a=letters[0], b=letters[1]).ratio() >= 0.87


def _numbers_or_start(name: str) -> str:
    return _numbers(name) or _without_laboratory(name)[:2]


RULES: Sequence[tuple[str, Callable[[str], str], Callable[[str, str], bool] | None]] = (
    ("only punctuation, accents or leading zeros differ", _letters_and_numbers, None),
    ("the same without the laboratory's additions", _without_laboratory, None),
    ("the same number, with a shorter prefix", _numbers, _is_abbreviation),
    ("the letters differ slightly", _numbers_or_start, _is_typo),
)
"""The reason, the key that two names must share, and a further test. Surest first. Digits never differ: `BGM-0023`
and `BGM-0024` are neighbours in a list, not a slip."""


def suggest(names: Iterable[str], candidates: Sequence[str]) -> dict[str, tuple[str, str]]:
    """For each name, the one other candidate that the surest rule finds, and that rule's reason."""
    found, open_names = {}, list(names)
    for reason, key, test in RULES:
        by_key, left = defaultdict(list), []
        for candidate in candidates if open_names else ():
            by_key[key(candidate)].append(candidate)
        for name in open_names:
            rivals = by_key.get(key(name), []) if key(name) else []
            fitting = [
                c
                for c in rivals[: MAX_RIVALS * 20]
                if c != name and (test is None or (len(rivals) <= MAX_RIVALS and test(name, c)))
            ]
            if fitting and (len(fitting) == 1 or test is None):
                found[name] = fitting[0], reason
            else:
                left.append(name)
        open_names = left
    return found


def _keeping_entries_apart(
    found: Mapping[str, tuple[str, str]], trials: Mapping[str, Collection[Hashable]]
) -> dict[str, tuple[str, str]]:
    """Without the suggestions that would, alone or with earlier ones, make one clone of two entries of a trial."""
    kept = {}
    group_of: dict[str, frozenset[str]] = {}
    for name, (other, reason) in found.items():
        groups = [group_of.get(clone, frozenset([clone])) for clone in (name, other)]
        first, second = ({trial for clone in group for trial in trials.get(clone, ())} for group in groups)
        if first.isdisjoint(second):
            kept[name] = other, reason
            joined = groups[0] | groups[1]
            group_of |= dict.fromkeys(joined, joined)
    return kept


def unmatched_names(
    clones: pd.DataFrame,
    sampled: Iterable[str],
    synonyms: Mapping[str, str],
    *,
    by_pattern: Mapping[str, str] | None = None,
    trials: Mapping[str, Collection[Hashable]] | None = None,
) -> pd.DataFrame:
    """`clones` has clone, institute and n_plots; `sampled` are the clones with DNA, whatever its quality.

    A suggestion is always a field name, so that the rows can serve as a table of aliases as they are.
    `synonyms` maps DNA to the field name that Breedbase gives for it, and `by_pattern` to the one that a proposed
    pattern finds in it. `trials` has the trials in which each clone is an entry.
    """
    clones = clones.sort_values(["n_plots", "clone"], ascending=[False, True])
    has_dna, has_plots = clones["clone"].isin(list(sampled)), clones["n_plots"] > 0
    grown, place = clones["clone"][has_plots].tolist(), {name: i for i, name in enumerate(clones["clone"])}
    without_plots = clones["clone"][has_dna & ~has_plots].tolist()
    found = suggest(without_plots, grown)
    found |= {name: (other, "it is part of the sample's name") for name, other in (by_pattern or {}).items()}
    found |= {name: (synonyms[name], "a synonym in Breedbase") for name in without_plots if name in synonyms}
    typed = set(clones["clone"][has_dna])
    for name, (other, reason) in suggest(clones["clone"][has_plots & ~has_dna], grown).items():
        if other in typed or place[other] < place[name]:  # Of two spellings, the one with DNA or more plots stays.
            found[name] = other, reason
    found = _keeping_entries_apart(found, trials or {})
    rows = clones.assign(lacks=has_dna.map({True: "plots", False: "dna"}))[has_dna != has_plots]
    samples = {other: name for name, (other, _) in reversed(found.items()) if name in typed}
    return rows[["clone", "institute", "lacks", "n_plots"]].assign(
        suggestion=rows["clone"].map({name: other for name, (other, _) in found.items()}),
        reason=rows["clone"].map({name: reason for name, (_, reason) in found.items()}),
        likely_sample=rows["clone"].map(samples),
    )
