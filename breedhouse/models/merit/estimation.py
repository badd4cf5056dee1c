"""One trait's variances, and each trial's loading and interaction, by REML with weak priors.

    log λⱼ = unitⱼ + kind of trial + κ·spreadⱼ + κ′·meanⱼ + aⱼ
    log ψⱼ = 2·(unitⱼ + spreadⱼ) + kind of trial + bⱼ

The variances, the kinds of trial, κ and κ′ take steps of average information (Gilmour et al. 1995, Biometrics 51:1440).
In the same round each trial's a and b take a step of Fisher scoring. Their scores need only x = Py and P's diagonal:

    ∂ℓ/∂log λⱼ = Σ (x·û + P·noise) − (nⱼ − 1)        ∂ℓ/∂log ψⱼ = ½ Σ (x² − P)·ψⱼ/λⱼ²

`a` has a t distribution, so a trial that plainly failed can lose nearly all of its weight.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from breedhouse.mixed.factored.equations import Equations
from breedhouse.mixed.factored.structure import Layout
from breedhouse.models.merit.data import TraitData
from breedhouse.models.merit.parameters import PRIORS, Parameters, TrialSizes
from breedhouse.models.merit.terms import WITHIN_GROUPS

MAX_ROUNDS = 25
TOLERANCE = 0.05
"""A round that promises to raise the log-likelihood by less is the last."""
MAX_STEP = 1.5
LOADING_SD, LOADING_FREEDOM = 0.2, 3
INTERACTION_SD = 0.6
STRATUM_LOADING_SD, STRATUM_INTERACTION_SD = 0.15, 1.0
SPREAD_SLOPE, SPREAD_SLOPE_SD = 0.7, 0.3
"""Of κ: how far a trial that spreads more also has the larger differences between clones. κ′ is expected to be 0."""
NOISE_RATIO_SD = 2.0
"""Of the logarithm of the interaction over the additive variance. It keeps the error above zero."""
OUTLIER = 3.0
"""In SDs of a record's difference from what all the other records predict."""
LEAST_NOISE = 1e-4
LEAST_INBREEDING_EFFECT = 1.3
"""In standard errors. A weaker effect is left out, since by chance alone it would put the most inbred clones first."""


class _Scores(NamedTuple):
    """Of the log-likelihood, at some parameters."""

    shared: np.ndarray
    information: np.ndarray
    of_trials: np.ndarray
    """Trials × (log λ, log ψ)."""
    trial_information: np.ndarray
    outlying: np.ndarray
    evidence: np.ndarray
    """Per term, y′PKPy / tr(PK). For a term with one effect, that is the square of the effect over its error."""


class Estimator:
    """The shared parameters are the log variances, then the effects on log ψ, then those on log λ."""

    def __init__(self, data: TraitData, layout: Layout, *, has_interaction: bool) -> None:
        self._data = data
        self._sizes = sizes = TrialSizes.of(data)
        self._has_interaction = has_interaction
        n_trials = len(data.counts)
        strata = np.eye(data.stratum.max() + 1)[data.stratum]
        self._on_interaction = strata if has_interaction else np.empty((n_trials, 0))
        self._on_loading = (
            np.column_stack([strata, sizes.own, sizes.level]) if n_trials > 1 else np.empty((n_trials, 0))
        )
        self._effects = np.zeros(self._on_interaction.shape[1] + self._on_loading.shape[1])
        self._departures = np.zeros((n_trials, 2))
        self._logs: dict[str, float] = {}
        self._standard_errors: dict[str, float] = {}
        self._has_variance = True
        self._evidence: dict[str, float] = {}
        self._outlying = np.zeros(len(data.trial))
        self._start(layout)

    def run(self, layout: Layout, tolerance: float = TOLERANCE, **start: float) -> Parameters:
        """It goes on from where it last ended. `start` has the variances of terms that are new or have changed."""
        self._logs |= {term: float(np.log(size)) for term, size in start.items()}
        self.approach(layout, tolerance)
        if self._evidence.get("inbreeding", np.inf) < LEAST_INBREEDING_EFFECT**2:
            del self._logs["inbreeding"], self._evidence["inbreeding"]
        return self.parameters()

    def approach(self, layout: Layout, tolerance: float) -> None:
        """Steps towards the estimates. A layout with fewer features gets near them at a fraction of the cost."""
        for number in range(MAX_ROUNDS):
            if self._step(self._scores(layout), damping=1 if number < 8 else 0.6) < tolerance:
                break

    def parameters(self) -> Parameters:
        data, sizes = self._data, self._sizes
        of_interaction, of_loading = np.split(self._effects, [self._on_interaction.shape[1]])
        loading, interaction = np.ones((2, len(data.trials)))
        logs = sizes.of_stratum / 2 + SPREAD_SLOPE * sizes.own + self._on_loading @ of_loading
        loading[data.levels] = np.exp(sizes.of_unit + logs + self._departures[:, 0])
        size = np.exp(2 * (sizes.of_unit + sizes.of_stratum + sizes.own))
        share = self._has_interaction * np.exp(self._on_interaction @ of_interaction + self._departures[:, 1])
        interaction[data.levels] = size * (share + LEAST_NOISE)
        variances = {term: float(np.exp(log)) for term, log in self._logs.items()}
        errors = {term: variances[term] * error for term, error in self._standard_errors.items() if term in variances}
        flags = self._has_interaction, self._has_variance
        return Parameters(sizes.unit, variances, loading, interaction, self._outlying, errors, *flags)

    def _start(self, layout: Layout) -> None:
        """Half of what stage one's errors leave is taken to be genetic."""
        data, sizes = self._data, self._sizes
        left = 1 - np.bincount(data.trial, data.known) / data.counts / data.spreads.sd**2
        left = np.clip(np.bincount(data.stratum, left * data.counts) / np.bincount(data.stratum, data.counts), 0.2, 1)
        self._effects[: self._on_interaction.shape[1]] = np.log(left / 2)[: self._on_interaction.shape[1]]
        ratios = {term: PRIORS.get(term, (1,))[0] for term in (*layout.structure.terms, *layout.interactions)}
        additive = np.mean(left) / 2 / sum(ratio for term, ratio in ratios.items() if term in WITHIN_GROUPS)
        self._logs = {term: float(np.log(additive * ratio)) for term, ratio in ratios.items()}
        loading = self.parameters().loading[data.records.level]
        spread = (data.spreads.sd / sizes.unit)[data.trial] / loading
        self._outlying = self._further_variance(self.parameters().scaled_records(data), (1.3 * spread) ** 2)

    def _further_variance(self, residuals: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Beyond `OUTLIER`, a record counts the less the further out it lies, as under a t distribution.

        Where far values are true, all count in full: the few diseased clones may be all of the genetic variance.
        """
        if self._data.has_true_extremes:
            return np.zeros(len(residuals))
        excess = np.maximum(np.abs(residuals) / np.sqrt(np.maximum(variances, LEAST_NOISE)) / OUTLIER, 1)
        return variances * (excess**2 - 1)

    def _scores(self, layout: Layout) -> _Scores:
        data, parameters = self._data, self.parameters()
        trial, variances = data.trial, parameters.variances
        y, noise = parameters.scaled_records(data), parameters.noise(data)
        equations = Equations(layout, variances, noise)
        x = equations.projected(y[:, None])[:, 0]
        traces, diagonal = equations.traces()
        on_loading = self._on_loading[trial]
        of_terms = layout.times_each(variances, x)
        genetic = of_terms.sum(axis=1)
        interaction = (parameters.interaction / parameters.loading**2)[data.records.level]
        variates = np.column_stack(
            [
                of_terms,
                self._on_interaction[trial] * (interaction * x)[:, None],
                on_loading * genetic[:, None] + layout.times(variances, on_loading * x[:, None]),
            ]
        )
        of_loading = np.bincount(trial, x * genetic + diagonal * noise) - (data.counts - 1)
        of_interaction = np.bincount(trial, (x**2 - diagonal) * interaction) / 2
        squares = np.einsum("i,ij", x, of_terms)
        expected = np.array([size * traces[term] for term, size in variances.items()])
        of_variances = (squares - expected) / 2
        shared = np.concatenate([of_variances, of_interaction @ self._on_interaction, of_loading @ self._on_loading])
        information = equations.information(variates) / 2

        diagonal = np.maximum(diagonal, 1e-12)
        left_out = x / diagonal
        predicted = genetic + noise * x - left_out
        predicted -= (np.bincount(trial, diagonal * predicted) / np.bincount(trial, diagonal))[trial]
        unknown = np.maximum(1 - 1 / data.counts[trial] - diagonal * noise, 0)
        cells = (
            diagonal * predicted**2 + 2 * unknown**2,
            *[unknown * diagonal * interaction] * 2,
            (diagonal * interaction) ** 2 / 2,
        )
        of_trials = np.column_stack([np.bincount(trial, cell) for cell in cells]).reshape(-1, 2, 2)
        usual = np.maximum(1 / diagonal - parameters.outlying, noise - parameters.outlying)
        return _Scores(
            shared,
            (information + information.T) / 2,
            np.column_stack([of_loading, of_interaction]),
            of_trials,
            self._further_variance(left_out, usual),
            squares / np.maximum(expected, 1e-12),
        )

    def _step(self, scores: _Scores, damping: float) -> float:
        """Moves all parameters, and returns the gain in log-likelihood that this promises."""
        terms = list(self._logs)
        values = np.concatenate([list(self._logs.values()), self._effects])
        rows, means = self._prior(terms)
        slope = scores.shared + rows.T @ (means - rows @ values)
        # In the logarithm of a variance, the likelihood also curves by minus its score. Without that part, a variance
        # that the records put at 0 would swing about its prior's answer for ever.
        is_variance = np.arange(len(values)) < len(terms) + self._on_interaction.shape[1]
        curvature = scores.information + rows.T @ rows + np.diag(np.maximum(-scores.shared * is_variance, 1e-6))
        step = np.linalg.solve(curvature, slope)
        gain = step @ slope / 2
        values += damping * step / max(1, np.abs(step).max() / MAX_STEP)
        values[: len(terms)] = values[: len(terms)].clip(-14, 8)
        self._logs, self._effects = dict(zip(terms, values.tolist(), strict=False)), values[len(terms) :]
        self._standard_errors = dict(zip(terms, np.sqrt(np.linalg.inv(curvature).diagonal()), strict=False))
        self._has_variance = _has_variance(terms, scores, self._on_interaction.shape[1])
        self._evidence = dict(zip(terms, scores.evidence, strict=True))
        moved = np.abs(np.log1p(scores.outlying) - np.log1p(self._outlying)).max()
        self._outlying = scores.outlying
        return gain + self._step_trials(scores, damping) / np.sqrt(len(self._departures)) + moved**2

    def _step_trials(self, scores: _Scores, damping: float) -> float:
        """What a kind of trial has in common is taken out of the scores, since the shared step has moved that."""
        stratum, information = self._data.stratum, scores.trial_information
        totals, common = np.zeros((stratum.max() + 1, 2, 2)), np.zeros((stratum.max() + 1, 2))
        np.add.at(totals, stratum, information)
        np.add.at(common, stratum, scores.of_trials)
        shift = np.linalg.solve(totals + 1e-6 * np.eye(2), common[:, :, None])
        precisions = np.full(self._departures.shape, 1 / INTERACTION_SD**2)
        precisions[:, 0] = (LOADING_FREEDOM + 1) / (LOADING_FREEDOM * LOADING_SD**2 + self._departures[:, 0] ** 2)
        slope = scores.of_trials - (information @ shift[stratum])[:, :, 0] - precisions * self._departures
        step = np.linalg.solve(information + precisions[:, :, None] * np.eye(2), slope[:, :, None])[:, :, 0]
        self._departures += damping * step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True))
        return float(np.sum(step * slope) / 2)

    def _prior(self, terms: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Contrasts of the shared parameters and their expected values, each divided by its SD."""
        n_strata = self._on_interaction.shape[1]
        unit = np.eye(len(terms) + len(self._effects))
        additive, interactions = unit[terms.index("additive")], unit[len(terms) : len(terms) + n_strata]
        priors = [
            (unit[at] - additive, np.log(PRIORS[term][0]), PRIORS[term][1])
            for at, term in enumerate(terms)
            if term in PRIORS
        ]
        priors += [(own - interactions.mean(axis=0), 0, STRATUM_INTERACTION_SD) for own in interactions]
        priors += [(interactions.mean(axis=0) - additive, 0, NOISE_RATIO_SD)] if n_strata else []
        loadings = unit[len(terms) + n_strata :]
        priors += [(own, 0, STRATUM_LOADING_SD) for own in loadings[:-2]]
        priors += [(own, 0, SPREAD_SLOPE_SD) for own in loadings[-2:]]
        rows = np.array([contrast / sd for contrast, _, sd in priors]).reshape(-1, len(unit))
        return rows, np.array([mean / sd for _, mean, sd in priors])


def _has_variance(terms: Sequence[str], scores: _Scores, n_strata: int) -> bool:
    """False if a step of plain REML, in the genetic variance and the interaction, would take the first to 0."""
    directions = np.zeros((2, len(scores.shared)))
    directions[0, : len(terms)] = np.isin(terms, WITHIN_GROUPS)
    directions[1, len(terms) : len(terms) + n_strata] = 1
    information = directions @ scores.information @ directions.T
    size = np.sqrt(information.diagonal()) + 1e-12
    step = np.linalg.solve(information / np.outer(size, size) + 1e-4 * np.eye(2), directions @ scores.shared / size)
    return bool(step[0] / size[0] > -1)


def on_usual_scale(parameters: Parameters, data: TraitData) -> Parameters:
    """The same model, with a mean loading of 1 among the trials in the usual unit."""
    is_usual = data.spreads.unit == 1
    mean = np.average(parameters.loading[data.levels][is_usual], weights=np.sqrt(data.counts[is_usual]))
    return replace(
        parameters,
        unit=parameters.unit * mean,
        loading=parameters.loading / mean,
        interaction=parameters.interaction / mean**2,
    )
