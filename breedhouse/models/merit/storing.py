"""From a trait's solved equations to what is kept of them."""

from dataclasses import replace

import numpy as np

from breedhouse.models.merit.combination import Combination
from breedhouse.models.merit.equations import Equations
from breedhouse.models.merit.lists import ASSUMED, NO_VARIANCE, UNINFORMED
from breedhouse.models.merit.loci import LargeLoci
from breedhouse.models.merit.new_clone import NewClone
from breedhouse.models.merit.scores import Scores
from breedhouse.models.merit.sketch import Sketch, sketch
from breedhouse.models.merit.stored import OtherPredictors, Rows, StoredFit
from breedhouse.models.merit.targets import Target

MAX_RANK = 256
"""Of the sketch, which takes two bytes a row for each."""
MAX_PROBES = 1024
"""The tested clones whose links, of each kind of value, give the sketch its basis."""


def stored_fit(scores: Scores, loci: LargeLoci | None, mean: float, institutes: np.ndarray) -> StoredFit:
    equations = scores.equations
    targets = {kind: Target(equations, is_breeding=kind == "breeding").of_new_clone() for kind in ("breeding", "clone")}
    is_informed = len(equations.related) > 0
    doubts = {
        UNINFORMED: not is_informed,
        NO_VARIANCE: not equations.variances.total,
        ASSUMED: equations.variances.is_assumed,
    }
    return StoredFit(
        rows=_rows(equations, loci),
        targets=targets,
        sketch=_sketch(equations, targets) if is_informed else None,
        others=_others(scores.single, scores.combination, loci) if scores.combination else None,
        mean=mean,
        has_reliabilities=not (equations.variances.is_assumed and is_informed),
        doubt=next((doubt for doubt, holds in doubts.items() if holds), None),
        institutes=institutes,
    )


def _rows(equations: Equations, loci: LargeLoci | None) -> Rows:
    places = np.searchsorted(equations.population.reference_clones, equations.related)
    if loci is None:
        return Rows(places, np.empty(0, int), np.empty(0), np.empty((len(places), 0)))
    return Rows(places, loci.markers, loci.sds, loci.codes[equations.related])


def _sketch(equations: Equations, targets: dict[str, NewClone]) -> Sketch:
    tested = np.random.default_rng(0).permutation(np.unique(equations.related))
    links = {}
    for number, (kind, target) in enumerate(targets.items()):
        probes = np.roll(tested, number * MAX_PROBES)[:MAX_PROBES]
        links[kind] = np.tile(-target.mean_links, (len(probes), 1))
        for term, sigmas in target.sigmas.items():
            equations.kernels[term].add_to(links[kind], probes, equations.related, sigmas)
    return sketch(equations.projected, equations.noise, links, MAX_RANK)


def _others(single: Equations, combination: Combination, loci: LargeLoci | None) -> OtherPredictors:
    target = Target(single, is_breeding=False)
    gaussian, forest = combination.gaussian, combination.forest
    return OtherPredictors(
        rows=_rows(single, loci),
        mixed=target.of_new_clone(),
        level=target.level,
        weights=combination.weights,
        constant=combination.constant,
        gaussian=replace(gaussian, clones=np.searchsorted(single.population.reference_clones, gaussian.clones)),
        forest=replace(forest, value=np.where(forest.marker < 0, forest.value, 0).astype(np.float32)),
    )
