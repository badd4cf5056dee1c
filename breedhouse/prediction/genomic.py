"""Predictors that are a mixed model: some records, and genetic terms whose kernels are coded from the markers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed import Fit, Model, Term, reml, solve
from breedhouse.mixed.model import renumbered
from breedhouse.mixed.optimiser import TOLERANCE
from breedhouse.mixed.reml import ROUGH
from breedhouse.mixed.without_levels import WithoutLevels, is_worthwhile
from breedhouse.prediction.protocol import Description, Variances
from breedhouse.prediction.records import Records, adjusted_means
from breedhouse.prediction.reliability import MeanErrors, mean_errors
from breedhouse.prediction.single_trait import SingleTraitPredictor
from breedhouse.prediction.training import Candidates, TrainingSet
from breedhouse.relationships.genomic import Covariates, CrossKinship, Kinship

Coding = Callable[..., Covariates]
"""From a panel, and its LD blocks for a model that uses them."""
MANY_RECORDS = 2000
"""A fold with more has small standard errors, so its variances need only be found within a tenth of them."""


@dataclass(frozen=True)
class GenomicModel(SingleTraitPredictor):
    records: Callable[[TrainingSet, str, np.ndarray | None], Records]
    """From a trait, and the flags of the plots to use."""
    terms: Mapping[str, Coding | None]
    """The first is the breeding value. A term without a coding is an independent effect per clone."""
    uses_ld_blocks: bool = False
    completes_g: bool = False
    """Whether it gets an independent effect per clone where there are more clones than markers.

    G is then singular. Without the term, REML would raise the genetic variance until G's weakest directions explain
    all that the markers miss: on real soybeans, to 16 times the variance of the lines' means.
    """

    def fit_trait(
        self, training: TrainingSet, trait: str, plots: np.ndarray | None = None, variances: Variances | None = None
    ) -> "GenomicFit":
        records = self.records(training, trait, plots)
        model = self._model(training, records)
        if variances is None:
            tolerance = ROUGH if plots is not None and len(records.y) > MANY_RECORDS else TOLERANCE
            fit = reml(model, start=self._start(records, training), tolerance=tolerance)
        else:
            fit = solve(model, variances)
        if self.main_term in fit.left_out:
            raise NotEnoughDataError(
                f"There are no breeding values to estimate. {fit.left_out[self.main_term]} "
                "Check whether the clones with values are all duplicates of each other."
            )
        return GenomicFit(self, training, records, fit)

    def predict_without(self, training: TrainingSet, trait: str, plots: np.ndarray, variances: Variances) -> np.ndarray:
        whole, kept = self.records(training, trait, None), self.records(training, trait, plots)
        # One inverse at a time, since each is as large as G.
        latest: dict[tuple[object, ...], WithoutLevels | None] = training.shared(WithoutLevels, dict)
        if (key := (*self.terms.values(), self.records, trait, *variances.items())) not in latest:
            latest.clear()
            model = self._model(training, whole)
            is_used = is_worthwhile(model) and not (self.uses_trial_means and training.repeats_stage_one(trait))
            latest[key] = WithoutLevels(model, variances) if is_used else None
        if (folds := latest[key]) is None:
            return super().predict_without(training, trait, plots, variances)
        weights = np.zeros(len(training.grown.clones))
        trained = np.searchsorted(training.grown.columns, whole.clones)
        weights[trained] = folds.weights(np.isin(whole.clones, kept.clones))
        return variances[self.main_term] * (self.kinship_of(training, training.grown).matrix @ weights)

    def coverage(self, training: TrainingSet, candidates: Candidates) -> float:
        kinship = self.kinship_of(training, candidates)
        return kinship.n_covariates / kinship.rank

    @property
    def main_term(self) -> str:
        return next(iter(self.terms))

    @property
    def uses_trial_means(self) -> bool:
        return self.records is adjusted_means

    def kinship(self, training: TrainingSet, term: str) -> Kinship | None:
        """A term's kernel among the grown clones. It is coded on the whole panel, so one serves every trait."""
        if (coding := self.terms[term]) is None:
            return None
        sources = (training.panel, training.ld_blocks) if self.uses_ld_blocks else (training.panel,)
        return training.shared(coding, lambda: Kinship(coding(*sources).of_clones(training.grown.columns)))

    def kinship_of(self, training: TrainingSet, candidates: Candidates) -> Kinship:
        """The breeding value's kernel between some candidates and the grown clones."""
        own = self.kinship(training, self.main_term)
        assert own is not None
        if candidates is training.grown:
            return own

        def relate() -> Kinship:
            rows, calls = own.covariates.recode(candidates.markers, candidates.calls)
            return CrossKinship(own.covariates, rows, calls, candidates.columns)

        return training.shared((own, candidates), relate)

    def _model(self, training: TrainingSet, records: Records) -> Model:
        level = np.searchsorted(training.grown.columns, records.clone)
        return records.model([Term(name, level, kernel) for name, kernel in self._clone_terms(training).items()])

    def _clone_terms(self, training: TrainingSet) -> dict[str, Kinship | None]:
        terms = {name: self.kinship(training, name) for name in self.terms}
        g = self.kinship_of(training, training.grown)
        return terms | {"clone": None} if self.completes_g and g.rank < g.n_levels else terms

    def _start(self, records: Records, training: TrainingSet) -> Variances:
        """The variances with unrelated clones, which the genetic terms share.

        Those of means are quickly found. Plots have many environments, and make do with rough ones.
        """
        plain = records.rough_variances() if records.known is None else records.unrelated_fit(ROUGH).variances
        if "genetic" not in plain:
            return {}
        start = {name: max(variance, sum(plain.values()) / 100) for name, variance in plain.items()}
        terms = self._clone_terms(training)
        return start | dict.fromkeys(terms, start["genetic"] / len(terms))


@dataclass(frozen=True)
class GenomicFit:
    """A `TraitFit`."""

    predictor: GenomicModel
    training: TrainingSet
    records: Records
    mixed: Fit

    @property
    def converged(self) -> bool:
        return self.mixed.converged

    @property
    def kinship(self) -> Kinship:
        return self.predictor.kinship_of(self.training, self.training.grown)

    @property
    def trained(self) -> np.ndarray:
        """The clones with records, as positions among the grown ones."""
        return self.mixed.model.terms[0].levels

    def predict(self, candidates: Candidates) -> np.ndarray:
        return self.mixed.blup(self.predictor.main_term, self.predictor.kinship_of(self.training, candidates))

    def score(self, candidates: Candidates) -> pd.DataFrame:
        """reliability = 1 − PEV / (σ²g·Gii). `adjusted_reliability` allows for interactions that the model lacks."""
        kinship = self.predictor.kinship_of(self.training, candidates)
        pev = self.mixed.pev(self.predictor.main_term, kinship)
        genetic = self.mixed.variances[self.predictor.main_term]
        prior = genetic * kinship.diagonal
        adjusted = reliability = 1 - np.divide(pev, prior, out=np.ones(len(pev)), where=prior > 0)
        place = pd.Index(self.training.grown.clones[self.trained]).get_indexer(candidates.clones)
        if self._mean_errors:
            adjusted = self._mean_errors.corrected(reliability, place, genetic * self.kinship.diagonal.mean())
        scores = {
            "gebv": self.predict(candidates),
            "pev": pev,
            "reliability": reliability,
            "adjusted_reliability": adjusted,
            "n_markers": kinship.n_covariates,
            "is_phenotyped": place >= 0,
        }
        return pd.DataFrame(scores)

    @cached_property
    def _mean_errors(self) -> MeanErrors | None:
        fit, records = self.mixed, self.records
        values = records.y - fit.model.fixed_term.spread(fit.fixed_effects)
        values -= sum(fit.fitted(name) for name in records.environments if name in fit.variances)
        errors = fit.model.error_variances(fit.values)
        return mean_errors(pd.DataFrame(records.labels), values, renumbered(records.clone), errors)

    def describe(self) -> Description:
        fit, records = self.mixed, self.records
        variances = records.all_variances(fit.variances)
        errors = [fit.standard_errors[term].item() if term in fit.variances else None for term in variances]
        of_records = fit.model.fixed_term.spread(fit.fixed_effects)
        return Description(
            summary=self._summary(variances),
            intercepts=pd.Series(of_records).groupby(records.institute).mean().rename(str),
            variances=pd.DataFrame({"term": list(variances), "variance": list(variances.values()), "se": errors}),
            tests=self._likelihood_ratio_tests(),
            effects=self._effects(),
            notes=[f"The term `{term}` is left out. {reason}" for term, reason in fit.left_out.items()],
        )

    def _summary(self, variances: Variances) -> dict[str, float | None]:
        fit, records, main_term = self.mixed, self.records, self.predictor.main_term
        if records.known is None:
            n_environments = sum(term.size for term in fit.model.terms if term.name in records.environments)
            of_environments = {"var_environment": variances.get("environment")}
        else:
            n_environments = fit.model.fixed_term.size
            of_environments = {"var_interaction": variances.get("interaction")}
        mean = float(records.y.mean())
        return {
            "n_clones": len(self.trained),
            "n_observations": len(records.y),
            "n_markers": self.kinship.n_covariates,
            "n_environments": n_environments,
            "mean": mean,
            "var_genetic": variances[main_term],
            **of_environments,
            "var_residual": variances["residual"],
            "h2": records.heritability(fit.variances, main_term),
            "h2_phenotypic": records.heritability(records.unrelated_variances),
            "cv_residual": 100 * np.sqrt(variances["residual"]) / mean if mean > 0 else None,
            "log_likelihood": -fit.deviance / 2,
            "converged": fit.converged,
        }

    def _likelihood_ratio_tests(self) -> pd.DataFrame:
        """Each term against the model without it. The null is on a boundary, so p is halved (Self and Liang 1987)."""
        fit, rows = self.mixed, []
        for term, variance in fit.variances.items():
            if term != "residual":
                start = {name: other + variance / len(fit.variances) for name, other in fit.variances.items()}
                loss = (
                    reml(fit.model.without(term), start=start, against=fit.deviance).deviance - fit.deviance
                    if variance
                    else 0.0
                )
                rows.append({"term": term, "lrt": max(loss, 0.0)})
        tests = pd.DataFrame(rows)
        p = chdtrc(1, tests["lrt"].to_numpy())
        return tests.assign(p_value=p / 2, p_value_published=p)

    def _effects(self) -> pd.DataFrame:
        """m = σ²g·M′Z′Py / Σ2pq, so that M·m is the GEBV."""
        term, covariates = self.predictor.main_term, self.kinship.covariates
        effects = self.kinship.covariate_effects(self.trained, self.mixed.variances[term] * self.mixed.weights(term))
        return pd.DataFrame({"marker": covariates.names, "effect": effects, "mean_dosage": covariates.centre})
