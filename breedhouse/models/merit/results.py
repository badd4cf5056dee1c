"""From one trait's solution to the rows of its tables, and to what is stored for seedlings."""

from functools import cached_property

import numpy as np
import pandas as pd

from breedhouse.models.merit.groups import GROUP_TERMS
from breedhouse.models.merit.lists import ASSUMED, NO_VARIANCE, UNINFORMED
from breedhouse.models.merit.solution import Solution
from breedhouse.models.merit.stored import KINDS, Fit
from breedhouse.models.merit.terms import LOCUS_TERMS, NON_ADDITIVE_KERNELS, WITHIN_GROUPS
from breedhouse.trials.analysis.stage_one import TRIAL

OUTLYING = 1.0
"""A record counts as outlying where its further variance is this many times its usual one."""
BEYOND_DOUBT = 2.5
"""In standard errors."""


class Results:
    def __init__(self, solution: Solution) -> None:
        self._solution = solution
        self._model = solution.model
        self._parameters = solution.model.parameters
        self._structure = solution.equations.structure
        self._population = solution.terms.population
        self._names = {"breeding": solution.passed_on, "clone": solution.names}
        breeding, level = solution.values(solution.passed_on)
        beyond, more = solution.values([name for name in solution.names if name not in solution.passed_on])
        excess = self._population.inbreeding - self._population.inbreeding.clip(*self._inbreeding_limits)
        excess[solution.equations.layout.recorded] = 0
        self._values = {"breeding": breeding, "clone": breeding + beyond - self.inbreeding_effect * excess}
        self._levels = {"breeding": level, "clone": level + more}
        self._errors = {kind: solution.errors(names) for kind, names in self._names.items()}

    @cached_property
    def is_informed(self) -> np.ndarray:
        """Per clone, whether any record says something of it."""
        population, has_records = self._population, self._solution.has_records
        return has_records | (population.is_related & (has_records & population.is_related).any())

    def values(self) -> pd.DataFrame:
        """A row per clone. One of which no record says anything has a reliability of 0."""
        population, records, parameters = self._population, self._model.data.records, self._parameters
        columns = {"clone": population.clones}
        is_unknown = self._model.is_assumed & self.is_informed
        for kind, names in self._names.items():
            within = parameters.of({*names} & {*WITHIN_GROUPS})
            prior = self._solution.terms.prior_variances(self._structure, within)
            pev = self._errors[kind].variances(np.arange(population.size))
            pev = self._solution.with_secondary_records(pev, prior)
            prior += self._group_errors + (kind == "clone") * self._of_inbreeding
            reliability = (
                np.maximum(prior - pev, 0) / np.maximum(prior, 1e-12) * self.is_informed * parameters.has_variance
            )
            columns[f"{kind}_value"] = self._values[kind] * self.is_informed
            columns[f"{kind}_pev"] = np.where(is_unknown, np.nan, pev * self._square)
            columns[f"{kind}_reliability"] = np.where(is_unknown, np.nan, reliability)
        return pd.DataFrame(columns).assign(
            n_trials=np.bincount(records.clone, minlength=population.size),
            n_plots=np.bincount(records.clone, records.plot_counts, population.size).astype(int),
            predicted=self.mean + columns["clone_value"],
            has_dna=population.has_dna,
        )

    @cached_property
    def mean(self) -> float:
        """What the average clone with records gives in the trials that are in the usual unit."""
        data = self._model.data
        records, is_usual = data.records, (data.spreads.unit == 1)[data.trial]
        expected = self._parameters.loading[records.level] * self._values["clone"][records.clone]
        return float(np.mean((data.spreads.centre[data.trial] - expected)[is_usual]))

    def variances(self) -> pd.DataFrame:
        """The interaction and the residual are means over the records, on the scale of the usual trial."""
        data, parameters = self._model.data, self._parameters
        rows = [
            (term, size * self._square, parameters.standard_errors[term] * self._square or np.nan)
            for term, size in parameters.variances.items()
        ]
        is_usual, level = (data.spreads.unit == 1)[data.trial], data.records.level
        if parameters.has_interaction:
            name = "interaction" if data.known.any() else "residual"
            rows.append((name, parameters.unit**2 * parameters.interaction[level][is_usual].mean(), np.nan))
        if data.known.any():
            rows.append(("residual", np.mean((data.known * data.records.plot_counts)[is_usual]), np.nan))
        return pd.DataFrame(rows, columns=["term", "variance", "se"])

    def trial_weights(self) -> pd.DataFrame:
        data, parameters = self._model.data, self._parameters
        scale, interaction = parameters.loading[data.levels], parameters.interaction[data.levels]
        genetic = parameters.genetic_variance * parameters.has_variance
        in_trial = parameters.genetic_variance + sum(parameters.of(data.INTERACTIONS).values())
        usual = parameters.noise(data) - parameters.outlying
        return data.trials.loc[data.levels, TRIAL].assign(
            scale=scale,
            genetic_correlation=np.sqrt(genetic / (in_trial + interaction / scale**2)),
            var_interaction=interaction * parameters.unit**2,
            weight=np.bincount(data.trial, genetic / (in_trial + usual)) / data.counts,
            n_outlying=np.bincount(data.trial, parameters.outlying > OUTLYING * (usual + in_trial)).astype(int),
        )

    def marker_effects(self) -> pd.DataFrame:
        """The columns of `merit_effects`. Inbreeding depression is an equal effect of every heterozygous marker."""
        markers, core, loci = self._population.markers, self._population.core, self._model.loci
        if markers is None or core is None or not self.is_informed[self._population.typed].any():
            return pd.DataFrame()
        additive = self._additive_effects.copy()
        deviations = np.zeros(len(additive))
        if "dominance" in self._feature_effects:
            deviations = core.dominance_effects(self._feature_effects["dominance"])
        if loci:
            for term, sds in loci.sds.items():
                (additive if term == "large_loci" else deviations)[loci.markers] += sds * self._effects(term)
        heterosis = -self.inbreeding_effect / markers.expected_heterozygosity.sum() * ("dominance" in core.scales)
        effects = {
            "marker": markers.names,
            "additive": additive,
            "clone_additive": additive - deviations * markers.heterozygosity_slope,
            "dominance": deviations + heterosis,
            "mean_dosage": markers.centre,
            "mean_heterozygosity": markers.expected_heterozygosity,
        }
        return pd.DataFrame(effects)

    @property
    def inbreeding_effect(self) -> float:
        return float(self._effects("inbreeding").sum())

    def stored(self) -> Fit:
        population, model, parameters, structure = self._population, self._model, self._parameters, self._structure
        loci, typed = model.loci, population.typed[0]
        doubts = {UNINFORMED: not self.is_informed[typed], NO_VARIANCE: not parameters.has_variance}
        doubts[ASSUMED] = model.is_assumed
        ranks = {name: term.features.shape[1] for name, term in structure.terms.items() if term.features is not None}
        return Fit(
            marker_effects=self._additive_effects.astype(np.float32),
            loci=loci.markers if loci else np.empty(0, int),
            locus_sds=loci.sds if loci else {},
            locus_effects={term: self._effects(term) for term in LOCUS_TERMS if term in structure.terms},
            feature_effects=self._feature_effects,
            inbreeding_effect=self.inbreeding_effect,
            inbreeding_limits=self._inbreeding_limits,
            levels={kind: level * self.is_informed[typed] for kind, level in self._levels.items()},
            mean=self.mean,
            unit=float(np.sqrt(self._square)),
            variances=parameters.of(WITHIN_GROUPS),
            ranks=ranks,
            errors=self._errors_of_seedlings(),
            other_errors={kind: self._errors[kind].of_own_mean for kind in KINDS},
            other_variances={
                kind: self._group_errors[typed] + (kind == "clone") * self._of_inbreeding for kind in KINDS
            },
            has_reliabilities=not (model.is_assumed and self.is_informed[typed]),
            doubt=next((doubt for doubt, holds in doubts.items() if holds), None),
            institutes=np.unique(model.data.trials.loc[model.data.levels, "institute"].to_numpy(str)),
        )

    @property
    def _square(self) -> float:
        """From the model's variances to the trait's."""
        return self._parameters.unit**2 * self._parameters.has_variance

    def _errors_of_seedlings(self) -> np.ndarray:
        equations, term_of = self._solution.equations, self._structure.term_of_effect
        n_trials, covariance = equations.layout.n_trials, equations.covariance
        is_feature = np.arange(len(term_of)) >= self._structure.columns.shape[1]
        own = n_trials + np.append(np.flatnonzero(np.isin(term_of, LOCUS_TERMS)), np.flatnonzero(is_feature))
        first = np.column_stack([-self._errors[kind].mean_row for kind in KINDS] + [np.zeros(len(covariance))])
        first[n_trials + np.flatnonzero(term_of == "inbreeding"), 2] = 1
        solved = covariance @ first
        blocks = [[first.T @ solved, solved[own].T], [solved[own], covariance[np.ix_(own, own)]]]
        return np.block(blocks).astype(np.float32)

    def _effects(self, term: str) -> np.ndarray:
        """Of the columns of a term; none if the model lacks it."""
        own = self._structure.terms.get(term)
        return np.empty(0) if own is None or own.columns is None else own.columns.T @ self._solution.weights(term)

    @cached_property
    def _additive_effects(self) -> np.ndarray:
        return self._population.additive_effects(self._solution.weights("additive"))

    @cached_property
    def _feature_effects(self) -> dict[str, np.ndarray]:
        solution = self._solution
        kernels = [term for term in NON_ADDITIVE_KERNELS if term in solution.names]
        return {term: solution.terms.feature_effects(term, solution.weights(term)) for term in kernels}

    @cached_property
    def _group_errors(self) -> np.ndarray:
        """Per clone, the PEV of its group's mean. It joins the variance that a reliability is a share of."""
        equations, structure = self._solution.equations, self._structure
        at = np.flatnonzero(np.isin(structure.term_of_effect, [*GROUP_TERMS, "dna_gap"]))
        columns, cells = structure.columns[:, at], equations.layout.n_trials + at
        mean = columns[equations.layout.recorded].mean(axis=0)
        covariance = equations.covariance[np.ix_(cells, cells)]
        own = columns.multiply(columns @ covariance).sum(axis=1)
        return np.maximum(own - 2 * columns @ (covariance @ mean) + mean @ covariance @ mean, 0)

    @cached_property
    def _inbreeding_limits(self) -> np.ndarray:
        """The range of F within which its effect counts for a clone without records.

        A straight line through a narrow range would put the most unusual samples first. So it is the range of most
        clones with records, and it is open upwards only where inbreeding depression is beyond doubt.
        """
        equations = self._solution.equations
        limits = np.quantile(self._population.inbreeding[equations.layout.recorded], [0.01, 0.95])
        at = equations.layout.n_trials + np.flatnonzero(self._structure.term_of_effect == "inbreeding")
        if self.inbreeding_effect**2 > BEYOND_DOUBT**2 * self._square * equations.covariance[at, at].sum():
            limits[1] = np.inf
        return limits

    @cached_property
    def _of_inbreeding(self) -> float:
        """The variance that it explains."""
        spread = self._population.inbreeding[self._solution.equations.layout.recorded].var()
        return float((self.inbreeding_effect / self._parameters.unit) ** 2 * spread)
