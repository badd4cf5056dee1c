"""The genetic terms of merit, and their covariances between the clones of a population."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from breedhouse.mixed.factored.structure import FactoredTerm, Structure
from breedhouse.mixed.linalg import product
from breedhouse.models.merit.groups import GROUP_TERMS, group_columns
from breedhouse.prediction.training import TrainingSet
from breedhouse.relationships.markers import pool_markers
from breedhouse.relationships.population import Population

ADDITIVE_TERMS = ("additive", "large_loci")
NON_ADDITIVE_KERNELS = ("dominance", "epistasis")
LOCUS_TERMS = ("large_loci", "locus_dominance")
WITHIN_GROUPS = (*ADDITIVE_TERMS, *NON_ADDITIVE_KERNELS, "locus_dominance", "segregation", "rest")
"""Their sum is the genetic variance among the clones of one cohort."""
PASSED_ON = (*ADDITIVE_TERMS, "segregation", *GROUP_TERMS, "dna_gap")
"""Their sum is the breeding value."""
MAX_LIGHT_BYTES = 200_000_000
RANKS = {"additive": 600, "dominance": 150, "epistasis": 250}
"""The features of each kernel while variances are estimated. What they leave of a clone is then its own."""
ROUGH_RANKS = {"additive": 150, "dominance": 30, "epistasis": 50}


class Terms:
    """`entries` is as `group_columns` takes it."""

    def __init__(self, population: Population, entries: pd.DataFrame) -> None:
        self.population = population
        self._features = {}
        self._diagonals = {"additive": (~population.is_related).astype(float)}
        """Without the part that the pedigree gives a clone without DNA."""
        for term, (matrix, diagonal) in population.features.items():
            self._features[term] = population.imputed(matrix) if term == "additive" else matrix
            self._diagonals[term] = self._diagonals.get(term, np.ones(population.size))
            self._diagonals[term][population.typed] = diagonal
        self._has_inbreds = bool(len(population.untyped) and population.markers and "dominance" not in self._features)
        """An offspring of inbred lines may be their hybrid, which is exactly their mean, or a line that differs widely
        from it. So what the pedigree leaves open has a variance of its own, `segregation`."""
        covariates = {"inbreeding": population.inbreeding}
        if population.markers:
            covariates["dna_gap"] = population.on_everyone(population.imputed(np.ones(len(population.typed)))) - 1
        self.columns = group_columns(population, entries)
        self.columns |= {name: sparse.csr_array(own[:, None]) for name, own in covariates.items() if np.ptp(own) > 1e-3}

    @property
    def is_light(self) -> bool:
        """True if it is small enough to be worked on once per core."""
        markers = self.population.markers
        return (
            sum(own.nbytes for own in self._features.values()) + (markers.calls.size if markers else 0)
            <= MAX_LIGHT_BYTES
        )

    @cached_property
    def quick(self) -> Structure:
        """For estimating variances."""
        return self._structure(RANKS)

    @cached_property
    def rough(self) -> Structure:
        """For folds, which need no PEVs."""
        return self._structure(ROUGH_RANKS)

    @cached_property
    def full(self) -> Structure:
        """For the PEVs."""
        width = self._features["additive"].shape[1] if self._features else 0
        return self.quick if width <= RANKS["additive"] else self._structure(RANKS | {"additive": width})

    def with_loci(self, structure: Structure, codes: Mapping[str, np.ndarray]) -> Structure:
        """`codes` has clones × large loci for some of the `LOCUS_TERMS`."""
        terms, population = dict(structure.terms), self.population
        for term, own in codes.items():
            is_additive = term in ADDITIVE_TERMS
            is_known = population.is_related if is_additive else population.has_dna
            has_pedigree = is_additive and not self._has_inbreds
            terms[term] = FactoredTerm(sparse.csr_array(own), has_pedigree=has_pedigree, remainder=1.0 - is_known)
        return replace(structure, terms=terms)

    def times(self, structure: Structure, term: str, weights: np.ndarray, *, of_everyone: bool) -> np.ndarray:
        """A term's whole covariance times some clones' weights: from all markers, and not from the leading features."""
        population, own = self.population, structure.terms[term]
        if own.features is None:
            values = np.zeros(len(weights)) if own.remainder is None else own.remainder * weights
            if own.columns is not None:
                values += own.columns @ (own.columns.T @ weights)
        elif term == "additive":
            values = population.additive_values(population.additive_effects(weights), of_everyone=of_everyone)
            values += self._own_variances[term] * weights
        else:
            values = self._own_variances[term] * weights
            values[population.typed] += product(self._features[term], self.feature_effects(term, weights))
        if own.has_pedigree:
            values[population.untyped] += population.single_step.residual_times(weights[population.untyped])
        return values

    def feature_effects(self, term: str, weights: np.ndarray) -> np.ndarray:
        """F′·weights, for dominance or epistasis."""
        return product(self._features[term].T, weights[self.population.typed].astype(np.float32))

    def prior_variances(self, structure: Structure, variances: Mapping[str, float]) -> np.ndarray:
        """Per clone, the variance of these terms before any data."""
        population, prior = self.population, structure.remainder(variances)
        for name in variances.keys() & structure.terms.keys():
            term = structure.terms[name]
            if term.columns is not None:
                prior += variances[name] * term.columns.power(2).sum(axis=1)
            if term.features is not None:
                prior[structure.related] += variances[name] * _squares(term.features)
        if structure.pedigree:
            prior[population.untyped] += structure.pedigree_variance(variances) * structure.pedigree.diagonal
        return prior

    def additive_among(self, clones: np.ndarray) -> np.ndarray:
        """H between a few related clones, from the leading features."""
        structure, population = self.full, self.population
        features = structure.only(["additive"]).features(clones)
        units = np.equal.outer(population.untyped, clones).astype(float)
        among = features @ features.T + units.T @ population.single_step.residual_times(units)
        return among + np.diag(structure.remainder({"additive": 1})[clones])

    @cached_property
    def _own_variances(self) -> dict[str, np.ndarray]:
        """Per clone, what all markers or all features leave of each kernel."""
        population = self.population
        own = {term: self._left(term, matrix[: len(population.typed)]) for term, matrix in self._features.items()}
        own["additive"][population.typed] = population.lost_by_filling
        return own

    def _left(self, term: str, of_typed: np.ndarray) -> np.ndarray:
        left = self._diagonals[term].copy()
        left[self.population.typed] -= _squares(of_typed)
        return np.maximum(left, 0)

    def _structure(self, ranks: Mapping[str, int]) -> Structure:
        population = self.population
        n_related, n_typed = len(population.related), len(population.typed)
        terms = {"additive": FactoredTerm(has_pedigree=True, remainder=self._diagonals["additive"])}
        for term, matrix in self._features.items():
            features = matrix[:, : ranks[term]]
            if len(features) < n_related:
                features = np.pad(features, ((0, n_related - n_typed), (0, 0)))
            remainder = self._left(term, features[:n_typed])
            if term == "additive" and n_related > n_typed:
                # The pedigree passes on what the features leave, too. Here that counts as each clone's own.
                remainder[population.untyped] = population.single_step.imputed(remainder[population.typed]).clip(0) / 2
            terms[term] = FactoredTerm(None, features, term == "additive" and not self._has_inbreds, remainder)
        if self._has_inbreds:
            terms["segregation"] = FactoredTerm(has_pedigree=True)
        terms["rest"] = FactoredTerm(remainder=np.ones(population.size))
        terms |= {name: FactoredTerm(columns) for name, columns in self.columns.items()}
        pedigree = population.single_step.residual if len(population.untyped) else None
        return Structure(population.size, population.related, terms, pedigree)


def terms_of(training: TrainingSet, means: pd.DataFrame) -> Terms:
    """`means` are the `numbered_means` of all traits."""
    markers = pool_markers(training.panel, training.external[0]) if training.panel.n_markers else None
    population = Population(
        means["clone"].unique(),
        markers,
        training.pedigree,
        least_coverage=training.options.refit_below,
        min_maf=training.min_maf,
        ploidy=training.panel.ploidy,
    )
    is_replicated = means.groupby("number")["n_plots"].transform("mean") > 1.5
    return Terms(population, means[["clone", "institute", "season"]].assign(is_replicated=is_replicated))


def _squares(features: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", features, features).astype(float)
