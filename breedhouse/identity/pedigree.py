"""Checks recorded parents by opposing homozygotes: a parent and its offspring share an allele at every marker."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from breedhouse.genotypes.matrix import Genotypes, hard_calls, identity_by_state, row_blocks
from breedhouse.identity.germplasm import PARENTS
from breedhouse.identity.options import PedigreeOptions

MAX_MARKERS = 10_000
"""Larger panels are thinned evenly."""
MIN_WINDOWS, MAX_WINDOWS = 16, 72
"""The parts of the genome in which opposing homozygotes are counted. Unrelated clones have three or more in each."""
PARENT_LOG_ODDS = -6.0
"""Below this, opposing homozygotes are scattered as wrong calls are."""
MIN_CONFIRMED = 5
"""This many confirmed parents show how often the panel's calls are wrong."""
INBRED = 0.3
"""An inbred clone has less than this share of the expected heterozygotes."""
MAX_OPPOSED = 0.8
"""As a share of Σ2pq. Neither selfing nor missed heterozygotes make a true pair more opposed than this."""
CHANCE_MARGIN = 1.1
"""By chance, missed heterozygotes can give this many times the opposing homozygotes that are expected of them."""
_SCREENED_MARKERS, _SHORTLIST = 2048, 30
COLUMNS = ("clone", "role", "parent", "status", "panel", "n_calls", "opposing", "opposing_unrelated")


@dataclass(frozen=True)
class _Comparison:
    n_calls: int
    opposing: float
    unrelated: float

    @property
    def ratio(self) -> float:
        return self.opposing / self.unrelated if self.unrelated > 0 else float("nan")


class _Panel:
    """Of diploids."""

    def __init__(self, genotypes: Genotypes) -> None:
        self.genotypes = genotypes.take(
            markers=np.arange(genotypes.n_markers)[:: -(-genotypes.n_markers // MAX_MARKERS)]
        )
        self.calls = np.empty(self.genotypes.calls.shape[::-1], np.int8)
        self.unrelated = np.empty(self.genotypes.n_markers)
        self.is_mapped = self.genotypes.markers["pos"].notna().mean() > 0.9
        for rows in row_blocks(self.genotypes.calls):
            block = hard_calls(self.genotypes.calls[rows])
            self.calls[:, rows] = block.T
            n = (block >= 0).sum(axis=1)
            # The share of all pairs of clones that are opposing homozygotes, nearly all pairs being unrelated.
            self.unrelated[rows] = 2 * (block == 0).sum(axis=1) * (block == 2).sum(axis=1) / np.maximum(n * (n - 1), 1)
        p = np.nan_to_num(self.genotypes.frequencies())
        self._heterozygous = 2 * p * (1 - p)
        screened = self.calls[:, :: -(-self.genotypes.n_markers // _SCREENED_MARKERS)]
        self._first, self._second = np.packbits(screened == 0, axis=1), np.packbits(screened == 2, axis=1)

    def compare(self, one: int, other: int) -> _Comparison:
        both = (self.calls[one] >= 0) & (self.calls[other] >= 0)
        n, opposing = int(both.sum()), (np.abs(self.calls[one] - self.calls[other]) == 2) & both
        return _Comparison(n, opposing.sum() / max(n, 1), self.unrelated[both].sum() / max(n, 1))

    def may_be_selfed(self, child: int, parent: int) -> bool:
        """Whether the parent is inbred, and the child like a line from it: opposed to it in half of the genome."""
        of_child, of_parent, _, opposed, _ = self._over_heterozygosity(child, parent)
        return bool(of_parent < INBRED and of_child < 0.75 and opposed < MAX_OPPOSED)

    def may_be_shallow(self, child: int, parent: int, limit: float) -> bool:
        """Whether heterozygotes that were called as homozygotes can explain the pair's opposing homozygotes.

        Let the clones lack the shares c and d of the expected heterozygotes. If a share u of them is truly in the
        first clone alone, v in the second alone and w in both, then (uc + vd + wcd) / 2 become opposed. Inbreeding
        gives the same deficit, so this never confirms a parent. A quarter of `limit` is allowed for other errors.
        """
        of_child, of_parent, of_both, opposed, unrelated = self._over_heterozygosity(child, parent)
        c, d = max(1 - of_child, 0), max(1 - of_parent, 0)
        u = v = w = 0.5  # As for any parent and offspring, where too few heterozygotes are left to count.
        if min(of_child, of_parent) >= INBRED:
            w = of_both / ((1 - c) * (1 - d))
            u, v = max(of_child, 1) - w, max(of_parent, 1) - w
        explained = CHANCE_MARGIN * (u * c + v * d + w * c * d) / 2 + limit / 4 * unrelated
        return bool(opposed < min(explained, MAX_OPPOSED))

    def _over_heterozygosity(self, child: int, parent: int) -> np.ndarray:
        """As shares of Σ2pq: the heterozygotes of each and of both, their opposing homozygotes, and unrelated ones'."""
        pair = self.calls[[child, parent]]
        both = (pair >= 0).all(axis=0)
        pair = pair[:, both]
        counts = np.sum([*(pair == 1), (pair == 1).all(axis=0), np.abs(pair[0] - pair[1]) == 2], axis=1)
        return np.append(counts, self.unrelated[both].sum()) / self._heterozygous[both].sum()

    def sib_odds(self, one: int, other: int) -> float:
        """The log odds of full sibs against a parent with wrong calls; NaN if the markers cannot tell.

        Sibs share no allele by descent in a quarter of the genome, so their opposing homozygotes lie in long
        stretches. Wrong calls lie everywhere. Counts in windows are negative binomial, as linked markers repeat them.
        """
        both = (self.calls[one] >= 0) & (self.calls[other] >= 0)
        expected = self.unrelated[both]
        n_windows = min(MAX_WINDOWS, int(expected.sum() / 3))
        if not self.is_mapped or n_windows < MIN_WINDOWS:
            return float("nan")
        window = np.minimum(np.cumsum(expected) / expected.sum() * n_windows, n_windows - 1).astype(int)
        counts = np.bincount(window, np.abs(self.calls[one] - self.calls[other])[both] == 2, n_windows)
        unrelated = expected.sum() / n_windows
        errors = counts.mean() * np.linspace(0.02, 0.4, 6)[:, None]
        as_sibs = np.logaddexp(
            np.log(0.7) + _log_chance(counts, errors), np.log(0.3) + _log_chance(counts, 0.8 * unrelated)
        )
        return float(as_sibs.sum(axis=1).max() - _log_chance(counts, counts.mean()).sum())

    def nearest(self, one: int, barred: np.ndarray) -> np.ndarray:
        """The clones with the fewest opposing homozygotes on a subset of the markers."""
        first, second = self._first, self._second
        opposing = np.bitwise_count((first & second[one]) | (second & first[one])).sum(axis=1)
        homozygous = np.bitwise_count((first | second) & (first[one] | second[one])).sum(axis=1)
        order = np.argsort((opposing + 0.5) / (homozygous + 0.5), kind="stable")
        return order[~barred[order]][:_SHORTLIST]

    def are_duplicates(self, one: int, other: int, min_ibs: float) -> bool:
        return identity_by_state(self.genotypes.calls[:, one], self.genotypes.calls[:, other], 2)[0] >= min_ibs


def _log_chance(counts: np.ndarray, mean: np.ndarray | float, shape: float = 2) -> np.ndarray:
    """Negative binomial, without the terms that do not depend on the mean."""
    return xlogy(counts, mean / (mean + shape)) + shape * np.log(shape / (mean + shape))


def _status(panel: _Panel, child: int, parent: int, ratio: float, limit: float) -> str | None:
    """`ratio` is the pair's share of the unrelated rate. None if only the other parents' ratios can tell."""
    if ratio <= limit / 3:
        return "confirmed"
    if panel.may_be_selfed(child, parent):
        return "untested"
    odds = panel.sib_odds(child, parent)
    return "rejected" if odds > 0 else "confirmed" if odds < PARENT_LOG_ODDS and ratio <= limit else None


def _by_others(panel: _Panel, pair: np.ndarray, ratio: float, confirmed: list[float], limit: float) -> str:
    """From how far a pair's ratio lies above the median of the `confirmed` parents' ratios."""
    excess = ratio - _usual(confirmed)
    if excess <= limit / 6 and ratio <= limit:
        return "confirmed"
    is_worse = excess > limit / 3 and (ratio > limit or len(confirmed) >= MIN_CONFIRMED)
    return "rejected" if is_worse and not panel.may_be_shallow(pair[0], pair[1], limit) else "untested"


def _usual(ratios: list[float]) -> float:
    return float(np.median(ratios)) if ratios else 0.0


def check_pedigree(
    pedigree: pd.DataFrame,
    panels: Iterable[tuple[str, Genotypes]],
    *,
    options: PedigreeOptions | None = None,
    duplicate_ibs: float = 0.95,
) -> pd.DataFrame:
    """A row per recorded parent. Each is tested in the first diploid panel with enough calls of it and its child."""
    options = options or PedigreeOptions()
    links = pedigree.melt("clone", list(PARENTS), "role", "parent").dropna()
    results: dict[tuple[str, str], dict[str, Any]] = {
        (clone, role): {"parent": parent, "status": "untested"} for clone, role, parent in links.to_numpy()
    }
    for name, genotypes in panels:
        is_open = [results[key]["status"] == "untested" for key in zip(links["clone"], links["role"], strict=True)]
        here = links[
            links["clone"].isin(genotypes.clones) & links["parent"].isin(genotypes.clones) & np.array(is_open, bool)
        ]
        if here.empty or not genotypes.n_markers or genotypes.ploidy != 2:
            continue
        panel, family = _Panel(genotypes), pedigree.set_index("clone").reindex(genotypes.clones)
        pairs = {(clone, role): genotypes.index.get_indexer([clone, parent]) for clone, role, parent in here.to_numpy()}
        compared = {link: panel.compare(*pair) for link, pair in pairs.items()}
        ratios = {link: c.ratio for link, c in compared.items() if c.n_calls >= options.min_calls and c.unrelated > 0}
        status = {
            link: _status(panel, pairs[link][0], pairs[link][1], ratio, options.max_opposing)
            for link, ratio in ratios.items()
        }
        fitting = [ratios[link] for link in ratios if status[link] == "confirmed"]
        for link, found in compared.items():
            results[link] |= {"panel": name, "n_calls": found.n_calls}
            if link in ratios:
                results[link] |= {
                    "status": status[link]
                    or _by_others(panel, pairs[link], found.ratio, fitting, options.max_opposing),
                    "opposing": found.opposing,
                    "opposing_unrelated": found.unrelated,
                }
        # Full sibs have a quarter of the unrelated rate, so a candidate must do as well as true parents do.
        strict = options.model_copy(
            update={"max_opposing": min(options.max_opposing, _usual(fitting) + options.max_opposing / 3)}
        )
        for clone, role, _ in here.to_numpy():
            if results[clone, role]["status"] == "rejected":
                others = [results.get((clone, other), {}) for other in PARENTS if other != role]
                taken = [r.get("likelier_parent") if r.get("status") == "rejected" else r.get("parent") for r in others]
                results[clone, role] |= _likelier(panel, family, clone, taken[0], strict, duplicate_ibs)
    rows = [{"clone": clone, "role": role, **result} for (clone, role), result in results.items()]
    checks = pd.DataFrame(rows, columns=[*COLUMNS, "likelier_parent", "likelier_opposing"])
    return checks.astype({"n_calls": float}).fillna({"n_calls": 0}).astype({"n_calls": int})


def _likelier(
    panel: _Panel, family: pd.DataFrame, clone: str, other_parent: object, options: PedigreeOptions, min_ibs: float
) -> dict[str, object]:
    """The best candidate that is not the clone, its other parent, a duplicate of either, or its recorded offspring."""
    index = panel.genotypes.index
    one, own = index.get_loc(clone), [at for at in index.get_indexer([clone, other_parent]) if at >= 0]
    barred = (family == clone).any(axis=1).to_numpy(copy=True)
    barred[own] = True
    compared = [(panel.compare(one, candidate), candidate) for candidate in panel.nearest(one, barred)]
    fitting = [(c, at) for c, at in compared if c.n_calls >= options.min_calls and c.ratio <= options.max_opposing]
    for found, candidate in sorted(fitting, key=lambda pair: (pair[0].ratio, _trio_errors(panel, own, pair[1]))):
        is_twin = any(panel.are_duplicates(at, candidate, min_ibs) for at in own)
        if not is_twin and _trio_errors(panel, own, candidate) <= found.unrelated * options.max_opposing * 2:
            return {"likelier_parent": index[candidate], "likelier_opposing": found.opposing}
    return {}


def _trio_errors(panel: _Panel, own: list[int], candidate: int) -> float:
    """The share of markers at which the clone is heterozygous though both parents have the same allele twice."""
    if len(own) < 2:
        return 0.0
    child, parent, other = panel.calls[[*own, candidate]]
    called = (child >= 0) & (parent >= 0) & (other >= 0)
    return float((called & (child == 1) & (parent == other) & (parent != 1)).sum() / max(called.sum(), 1))
