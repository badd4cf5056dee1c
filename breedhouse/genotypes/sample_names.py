"""The clone's name within a laboratory's name for its sample, such as `Plate1_A01...NR18S1P0018`."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

CLONE = "{clone}"
MAX_STARS = 8
_SEPARATOR = re.compile(r"([\W_]+)")
_TRIED_SAMPLES = 2000
_MAX_PARTS = 40


@dataclass(frozen=True)
class Proposal:
    pattern: str
    n_fitting: int
    """The samples without plots that have this form."""
    joined: dict[str, str]
    """Of those, each that holds a field name, with that name."""


@lru_cache
def compiled(pattern: str) -> re.Pattern[str]:
    """`{clone}` takes as much of a name as it can, and each `*` as little. All else stands for itself."""
    if CLONE not in pattern or pattern.count("*") > MAX_STARS or re.search(r"\*\*|\*{clone}|{clone}\*", pattern):
        raise ValueError(
            f"write {CLONE} for the clone and up to {MAX_STARS} of * for other text, with the characters that "
            f'separate them, as in "*...{CLONE}" or "{CLONE}:*"'
        )
    first, *others = (".*?".join(map(re.escape, part.split("*"))) for part in pattern.split(CLONE))
    return re.compile(first + "(?P<clone>.+)" + "(?P=clone)".join(others), re.IGNORECASE)


def clone_in(sample: str, patterns: Sequence[str]) -> str | None:
    """By the first pattern that fits."""
    matches = (compiled(pattern).fullmatch(sample) for pattern in patterns)
    return next((found["clone"].strip() for found in matches if found), None) or None


def propose_pattern(unmatched: Sequence[str], matched: Iterable[str], grown: Collection[str]) -> Proposal | None:
    """The pattern that joins most of the `unmatched` samples to `grown` clones, if most of them have its form.

    One that would rename a sample which has its plots already is never proposed.
    """
    by_key = {name.casefold(): name for name in grown}
    tried = unmatched[:: 1 + len(unmatched) // _TRIED_SAMPLES]
    votes = Counter(pattern for sample in tried for pattern in _patterns_of(sample, by_key))
    matched = list(matched)
    proposals = []
    for pattern, _ in votes.most_common(5):
        inner = {sample: name for sample in unmatched if (name := clone_in(sample, [pattern]))}
        joined = {sample: by_key[name.casefold()] for sample, name in inner.items() if name.casefold() in by_key}
        is_usual = 2 * len(inner) > len(unmatched) and len(set(joined.values())) >= min(2, len(unmatched))
        # A pattern that takes the plate for the clone gives many samples one name.
        is_telling = 4 * len(set(inner.values())) > len(inner)
        if is_usual and is_telling and not any(clone_in(sample, [pattern]) for sample in matched):
            proposals.append(Proposal(pattern, len(inner), joined))
    return max(proposals, key=lambda proposal: len(proposal.joined), default=None)


def _patterns_of(sample: str, grown: Mapping[str, str]) -> Iterator[str]:
    """For the longest field name that stands between separators in the sample's name."""
    parts = _SEPARATOR.split(sample)  # Words at even places, separators at odd ones.
    words = range(0, len(parts) if len(parts) < _MAX_PARTS else 0, 2)
    spans = [(a, b) for a in words for b in words if a <= b and "".join(parts[a : b + 1]).casefold() in grown]
    if not spans:
        return
    first, last = max(spans, key=lambda span: len("".join(parts[span[0] : span[1] + 1])))
    before = parts[1:first:2]
    after = parts[last + 1 :: 2]
    start = f"*{before[-1]}" * sum(before[-1] in separator for separator in before) if before else ""
    end = f"{after[0]}*" * sum(after[0] in separator for separator in after) if after else ""
    name = "".join(parts[first : last + 1])
    if after and sample == f"{name}{after[0]}{name}":
        yield f"{CLONE}{after[0]}{CLONE}"
    elif 0 < (start + end).count("*") <= MAX_STARS and "*" not in sample:
        yield start + CLONE + end
