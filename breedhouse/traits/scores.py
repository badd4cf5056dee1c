"""Which end of a score is the better one: from a legend, or from the values of a fault such as a disease."""

import re

import numpy as np
import pandas as pd

from breedhouse.traits.quantities import Direction
from breedhouse.wording import slug

MIN_CORRELATION, MIN_Z = 0.2, 4
"""A score's correlation with yield is evidence if it is this large, and this many standard errors from 0."""
_BAD = re.compile(
    r"\b(?:poor|bad|horrible|worst|severe|susceptible|dead|unacceptable|not (?:resistant|tolerant)|lodged|flat|"
    r"suscetivel|sensible|ruim|pessim[oa]|mal[oa]|mauvaise?|mort[oae]?|muert[oa]|sever[oa])\b"
)
_GOOD = re.compile(
    r"\b(?:excellent|good|best|resistant|tolerant|immune|healthy|clean|erect|upright|resistente|tolerante|excelente|"
    r"sadi[oa]|san[oa]|saine?|bom|boa|buen[oa]|bon|(?:no|sem|sin|sans) (?:\w+ )?"
    r"(?:symptome?s?|sintomas?|damage|disease|infection|lodging))\b"
)
_LEGEND = re.compile(r"([0-9]+) *[=:] *([^0-9]+)")
_AMOUNT = re.compile(
    r"\b(?:sever\w+|inciden\w+|r?audpc|damage|danos?|degats?|symptoms?|lesions?|necrosis|infect\w+|infest\w+|"
    r"susceptib\w+|diseased|rott\w+|podres?|podridas?|lodged|number|no|num|count|numero|nombre)\b"
)


def better_end(first: str, last: str) -> Direction | None:
    """From what the lowest and the highest score stand for."""

    def worth(category: str) -> int:
        words = slug(category).replace("_", " ")
        return -1 if _BAD.search(_GOOD.sub("", words)) or "not " in words else 1 if _GOOD.search(words) else 0

    return None if worth(first) == worth(last) else "higher" if worth(last) > worth(first) else "lower"


def direction_in_legend(header: str) -> Direction | None:
    """Of a header such as `rust (9 = healthy)` or `vigour, 1: poor, 5: good`."""
    scores = sorted((int(score), text) for score, text in _LEGEND.findall(header))
    if len(scores) == 1:
        return better_end(scores[0][1], "") if scores[0][0] <= 1 else better_end("", scores[0][1])
    return better_end(scores[0][1], scores[-1][1]) if scores else None


def names_an_amount(words: str) -> bool:
    """Whether the words say that more is worse, as `rust severity` does and `rust` does not."""
    return bool(_AMOUNT.search(words))


def may_rise_with_health(scale: tuple[float, float] | None, trials: pd.DataFrame) -> bool:
    """Whether the score of a fault may run either way, from its header's scale and its rows of `trial_digests`.

    Scores up to 5 nearly always rise with the fault, and so do counts and percentages. Scores up to 9 or 10 often rise
    with health instead. A clear correlation with yield overrules both. It cannot prove that higher is better, since
    large plants may carry more pests.
    """
    trials = trials.reindex(columns=["n_values", "upper", "with_yield"]).astype(float)
    top = scale[1] if scale else trials["upper"].quantile(0.75)
    compared = trials.dropna(subset="with_yield")
    n = (compared["n_values"] - 1).sum()
    r = (compared["with_yield"] * (compared["n_values"] - 1)).sum() / max(n, 1)
    if top <= 10 and abs(r) >= MIN_CORRELATION and abs(r) * np.sqrt(n) >= MIN_Z:
        return bool(r > 0)
    return bool(5 < top <= 10)
