"""The ways in which one trait's plots are split into a part to train on and a part to test."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, Literal

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.identity.duplicates import genotypes_of
from breedhouse.prediction.validation.options import Scheme, ValidationOptions
from breedhouse.prediction.validation.phenotypes import clone_means
from breedhouse.trials.seasons import season_order

REPLAY: Final = "replay"
PER_FOLD = 3
"""A correlation needs three points."""
MAX_REFIT_CLONES, MAX_REFIT_PLOTS = 2500, 100_000
"""Beyond these a fold hardly moves the variances, and estimating them is most of its cost."""
MAX_CLUSTERS_OF_LARGE = 5
"""Of a set beyond those limits, only so many clusters are left out in turn: the largest."""


@dataclass(frozen=True)
class Fold:
    scheme: Scheme | Literal["replay"]
    name: str
    train: np.ndarray
    """A flag per plot."""
    tested: pd.DataFrame
    """Rows of `clone_means`, with `genotype` and `family`."""
    refits_variances: bool = True


class Splitter:
    """Makes the folds of one trait. They depend on which clones were grown where, and never on a value or a model.

    `duplicates` has panel, clone_a and clone_b; `clusters` maps a clone to its cluster. A clone's `family` is its
    cluster, or else its parents in the `pedigree`, which has clone and parent.
    """

    def __init__(
        self,
        plots: pd.DataFrame,
        duplicates: pd.DataFrame,
        clusters: pd.Series,
        environment: Sequence[str],
        options: ValidationOptions,
        pedigree: pd.DataFrame | None = None,
    ) -> None:
        self._families = families_of(clusters, pedigree)
        self._pairs = duplicates if options.keep_duplicates_together else duplicates[:0]
        self._plots = plots
        clone, names = plots["clone"].factorize()
        self._genotypes = genotypes_of(names.to_series(), self._pairs)
        """By clone."""
        numbers, self._genotype_names = self._genotypes.factorize()
        self._genotype = numbers[clone]
        """A number per plot."""
        self._typed = (plots["clone_index"] >= 0).to_numpy()
        self._clusters, self._environment, self._options = clusters, environment, options
        self._means = self._means_of(self._typed)

    def folds(self, scheme: Scheme) -> list[Fold]:
        """Raises `NotEnoughDataError` if there is none, unless the scheme does not apply to a single institute."""
        if scheme == "kfold":
            return list(self._leave_out(scheme, self._deal()))
        if scheme == "leave_institute_out":
            if self._means["institute"].nunique() == 1:
                return []
            folds, unit = list(self._leave_out(scheme, self._means["institute"])), "No institute has"
        elif scheme == "leave_cluster_out":
            folds, unit = list(self._leave_out(scheme, self._tested_clusters())), "No cluster has"
        else:
            folds = list(self._forward(scheme))
            unit = "The latest season does not have" if scheme == "forward" else "The latest season does not add"
        least = self._options.min_test_clones
        if not (folds := [fold for fold in folds if min(self._sizes(fold)) >= least]):
            raise NotEnoughDataError(f"{unit} {least} distinct genotypes to test, with {least} left to train on.")
        return folds

    def _sizes(self, fold: Fold) -> tuple[int, int]:
        return fold.tested["genotype"].nunique(), len(np.unique(self._genotype[fold.train & self._typed]))

    def _means_of(self, chosen: np.ndarray) -> pd.DataFrame:
        means = clone_means(self._plots[chosen], self._environment)
        genotype, family = (labels.reindex(means["clone"]).array for labels in (self._genotypes, self._families))
        return means.assign(genotype=genotype, family=family)

    def _numbers(self, tested: pd.DataFrame) -> np.ndarray:
        return self._genotype_names.get_indexer(tested["genotype"])

    def _leave_out(self, scheme: Scheme, labels: pd.Series) -> Iterator[Fold]:
        refits = scheme == "leave_institute_out" or self._refits_variances()
        for name, tested in self._means.groupby(labels):
            train = ~np.isin(self._genotype, self._numbers(tested))
            yield Fold(scheme, str(name), train, tested, refits)

    def _refits_variances(self) -> bool:
        if self._options.refit_variances is not None:
            return self._options.refit_variances
        return not self._is_large()

    def _is_large(self) -> bool:
        return bool(self._means["clone"].nunique() > MAX_REFIT_CLONES or self._typed.sum() > MAX_REFIT_PLOTS)

    def _tested_clusters(self) -> pd.Series:
        clusters = self._means["clone"].map(self._clusters)
        if self._options.refit_variances or not self._is_large():
            return clusters
        largest = clusters.value_counts().sort_index().nlargest(MAX_CLUSTERS_OF_LARGE).index
        return clusters.where(clusters.isin(largest))

    def _deal(self) -> pd.Series:
        """Each institute deals its own clones, so a clone is in the same fold in `joint` as at home."""
        n_folds, n_distinct = self._options.folds, self._means["genotype"].nunique()
        if n_distinct < PER_FOLD * n_folds:
            raise NotEnoughDataError(
                f"{n_folds} folds need {PER_FOLD * n_folds} distinct genotypes with values, and there are "
                f"{n_distinct}. Lower `folds` under [validation]."
            )
        dealt = []
        for institute, own in self._means.groupby("institute"):
            group, names = genotypes_of(own["clone"], self._pairs[self._pairs["panel"] == institute]).factorize(True)
            order = np.random.default_rng([self._options.seed, *institute.encode()]).permutation(len(names))
            dealt.append(pd.Series(order[group] % n_folds + 1, own.index))
        return pd.concat(dealt).groupby(self._means["genotype"]).transform("first")

    def _forward(self, scheme: Scheme) -> Iterator[Fold]:
        if fold := self._latest_season:
            is_new = ~np.isin(self._numbers(fold.tested), self._genotype[fold.train])
            yield fold if scheme == "forward" else replace(fold, scheme=scheme, tested=fold.tested[is_new])

    @cached_property
    def _latest_season(self) -> Fold | None:
        """Each institute's latest season, from all that came before. An institute with one season is not tested."""
        latest, later = np.zeros((2, len(self._plots)), bool)
        for institute, seasons in self._plots[self._typed].groupby("institute")["season"].unique().items():
            if len(seasons) > 1:
                own, last = (self._plots["institute"] == institute).to_numpy(), max(seasons, key=season_order)
                from_then = [s for s in self._plots["season"][own].unique() if season_order(s) >= season_order(last)]
                latest |= own & (self._plots["season"] == last).to_numpy()
                later |= own & self._plots["season"].isin(from_then).to_numpy()
        tested = latest & self._typed
        return Fold("forward", "latest", ~later, self._means_of(tested)) if tested.any() else None


def families_of(clusters: pd.Series, pedigree: pd.DataFrame | None = None) -> pd.Series:
    """By clone, the group of relatives that counts as one unit in an interval."""
    families = "cluster " + clusters.astype("str")
    if pedigree is None:
        return families
    parents = pedigree.sort_values("parent").groupby("clone")["parent"]
    return families.combine_first(parents.first() + " × " + parents.last())


def season_numbers(seasons: pd.Series) -> np.ndarray:
    """Each season's place in time, from 0."""
    codes, names = seasons.factorize()
    return pd.Index(sorted(names, key=season_order)).get_indexer(names)[codes]


def tested_plots(
    plots: pd.DataFrame, groups: Sequence[Collection[str]], least: int, schemes: Sequence[Scheme]
) -> tuple[pd.DataFrame, Sequence[Scheme]]:
    """The plots, with a `clone_index` of −1 for the clones that are not tested; and the schemes that suit.

    The first of the `groups` with `least` clones that have plots is tested. If there is none, the clones have neither
    DNA nor relatives, and only the latest season can be predicted.
    """
    for clones in groups:
        is_tested = pd.Index(clones).get_indexer(plots["clone"]) >= 0
        if is_tested.any() and plots["clone"][is_tested].nunique() >= least:
            return plots.assign(clone_index=is_tested.astype(int) - 1), schemes
    return plots.assign(clone_index=0), [scheme for scheme in schemes if scheme == "forward"]
