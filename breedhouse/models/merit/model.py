"""Merit's model of one trait. For clone i in trial j:

    adjusted mean = trialⱼ + λⱼ·(group + a + d + b·F + r + clone × location + clone × season)ᵢ + δᵢⱼ + eᵢⱼ

`a` is additive, from markers and pedigree together, with a term of its own for large loci. `d` is dominance and
epistasis, `b·F` is inbreeding depression, and `r` is the rest of a clone. The breeding value is group + a, and the
clone value adds d + b·F + r. Each trial has a loading λ and an interaction variance Var δ = ψ: a factor-analytic model
of order one (Smith et al. 2001, Biometrics 57:1138). The variance of e is known from the trial's own analysis.
"""

from dataclasses import dataclass, replace

import numpy as np

from breedhouse.mixed.factored.equations import Equations
from breedhouse.mixed.factored.structure import Layout, Structure
from breedhouse.models.merit.data import TraitData
from breedhouse.models.merit.estimation import TOLERANCE, Estimator, on_usual_scale
from breedhouse.models.merit.loci import LargeLoci, find_loci
from breedhouse.models.merit.parameters import Parameters
from breedhouse.models.merit.terms import NON_ADDITIVE_KERNELS, Terms

MIN_RELATED = 20
"""With fewer related clones that have records, nothing tells what is passed on from the rest."""
LEAST_POLYGENIC = 0.3
"""Where large loci take their variance from a polygenic term, they leave it this share."""
ROUGH_TOLERANCE = 1.0
"""Enough where only predictions are wanted."""
USUAL_RECORDS = 5000
"""With more, a given error in the variances costs more likelihood in proportion, so the rough tolerance grows too."""


@dataclass(frozen=True, eq=False)
class TraitModel:
    """Everything that is estimated of one trait before any clone is scored. It is small."""

    data: TraitData
    parameters: Parameters
    polygenic: Parameters
    """Before large loci were looked for. Folds start from these, and look for the loci again."""
    is_split: bool
    """False if nothing tells the additive variance from the other genetic ones."""
    loci: LargeLoci | None = None
    is_rough: bool = False
    """True in a fold, whose equations have fewer features."""

    @property
    def is_assumed(self) -> bool:
        """True if nothing tells the genetic variance from the error."""
        return not (self.is_split or self.data.records.is_replicated)

    def structure(self, terms: Terms, *, is_full: bool = False) -> Structure:
        chosen = terms.rough if self.is_rough else terms.full if is_full else terms.quick
        whole = terms.with_loci(chosen, self.loci.codes if self.loci else {})
        return whole.only(self.parameters.variances)

    def equations(self, terms: Terms, *, is_full: bool = False) -> Equations:
        data, variances = self.data, self.parameters.variances
        levels = {name: data.levels_of(name) for name in data.INTERACTIONS if name in variances}
        layout = Layout(self.structure(terms, is_full=is_full), data.records.clone, data.trial, levels)
        return Equations(layout, variances, self.parameters.noise(data))

    def on_some_records(self, is_kept: np.ndarray) -> "TraitModel":
        """With the same parameters, for a fold or as a secondary trait."""
        data = self.data.where(is_kept)
        is_kept = is_kept & np.isin(self.data.records.level, data.levels)
        parameters, polygenic = (own.for_records(is_kept) for own in (self.parameters, self.polygenic))
        return replace(self, data=data, parameters=parameters, polygenic=polygenic, is_rough=True)


def fit_trait(terms: Terms, data: TraitData, *, is_rough: bool = False) -> TraitModel:
    rough = ROUGH_TOLERANCE * max(1, len(data.trial) / USUAL_RECORDS)
    tolerance, structure = (rough, terms.rough) if is_rough else (TOLERANCE, terms.quick)
    records, population = data.records, terms.population
    is_split = population.is_related[records.clones].sum() >= MIN_RELATED
    names = {name for name in structure.terms if _tells_clones_apart(structure, name, records.clones)}
    if not is_split:
        names -= {*NON_ADDITIVE_KERNELS, "rest", "inbreeding"}
    if not records.is_replicated:
        names -= {"rest"}
    layout = Layout(structure.only(names), records.clone, data.trial, data.interactions)
    # Where no clone is in two trials, but the errors are known, the interaction is a part of the clone's own term.
    estimator = Estimator(data, layout, has_interaction=records.has_repeated_clones or not data.known.all())
    if len(structure.term_of_effect) > 2 * len(terms.rough.term_of_effect):
        estimator.approach(replace(layout, structure=terms.rough.only(names)), rough / 5)
    polygenic = estimator.run(layout, tolerance)
    model, _ = with_large_loci(terms, TraitModel(data, polygenic, polygenic, is_split, is_rough=is_rough))
    if model.loci:
        layout = replace(layout, structure=model.structure(terms))
        model = replace(model, parameters=estimator.run(layout, tolerance, **model.parameters.variances))
    return replace(model, parameters=on_usual_scale(model.parameters, data), polygenic=on_usual_scale(polygenic, data))


def with_large_loci(terms: Terms, model: TraitModel) -> tuple[TraitModel, Equations | None]:
    """From its polygenic parameters. Also its equations, if they were needed and still hold."""
    parameters = model.polygenic
    model = replace(model, parameters=parameters, loci=None)
    if not (terms.population.markers and model.is_split and parameters.has_variance):
        return model, None
    equations = model.equations(terms)
    y = parameters.scaled_records(model.data)
    if not (loci := find_loci(terms.population, equations, y)):
        return model, equations
    # A large locus makes the polygenic variance seem larger than it is, and that hides the next one.
    again = replace(model, parameters=_less_loci(parameters, loci))
    loci = find_loci(terms.population, again.equations(terms), y) or loci
    less = _less_loci(parameters, loci)
    return replace(model, parameters=replace(less, variances={**less.variances, **loci.variances}), loci=loci), None


def _less_loci(polygenic: Parameters, loci: LargeLoci) -> Parameters:
    variances = dict(polygenic.variances)
    for term, of_loci in (("additive", "large_loci"), ("dominance", "locus_dominance")):
        if term in variances:
            variances[term] = max(variances[term] - loci.variances.get(of_loci, 0), LEAST_POLYGENIC * variances[term])
    return replace(polygenic, variances=variances)


def _tells_clones_apart(structure: Structure, name: str, clones: np.ndarray) -> bool:
    columns = structure.terms[name].columns
    return columns is None or bool((columns[clones].max(axis=0) - columns[clones].min(axis=0)).max() > 1e-3)
