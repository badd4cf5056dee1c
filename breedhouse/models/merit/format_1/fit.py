"""One trait's solved model: the mixed model in the space of its clones, a Gaussian kernel and a random forest."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import FULL, hard_calls
from breedhouse.genotypes.ploidy import unit_of
from breedhouse.models.merit.format_1.reference import Kinship
from breedhouse.models.merit.lists import FEW_MARKERS, LACKS_LOCUS, UNINFORMED
from breedhouse.relationships.low_density import locus_codes
from breedhouse.relationships.markers import Markers

Kernels = dict[str, tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class NewClone:
    """One kind of value. With K a term's kernel between the clone and the clones of Vm's rows, and F its inbreeding,

        k = Σ_terms `sigmas` ⊙ K        v = Σ_terms `variances` × K(clone, clone)        u = (1, F)

        value = k′`weights` + u′`effects`
        prior = v − 2·k′`reference` + `mean_variance`
        PEV = prior − x′Px − 2·x′`mixed`·u + u′`fixed`·u,    x = k − `mean_links`

    Vm is the covariance of the tested clones' means, and P its inverse without the fixed effects.
    """

    sigmas: Mapping[str, np.ndarray]
    variances: Mapping[str, float]
    weights: np.ndarray
    effects: np.ndarray
    reference: np.ndarray
    mean_links: np.ndarray
    mean_variance: float
    mixed: np.ndarray
    fixed: np.ndarray
    of_covariates: float
    """The variance that the covariates explain. It joins the prior in a reliability."""


@dataclass(frozen=True, eq=False)
class Rounded:
    """A matrix as a byte per cell, and a step per column."""

    cells: np.ndarray
    steps: np.ndarray


@dataclass(frozen=True, eq=False)
class Sketch:
    """With Q the `basis`, μ the `sizes`, c = Q′x and e = x − Qc: x′Px = c′μc + 2·c′`leak`′x + `tails`·e′e."""

    units: np.ndarray
    """The SD of each row's noise."""
    basis: Rounded
    sizes: np.ndarray
    leak: Rounded
    tails: Mapping[str, float]

    def quadratic(self, kind: str, links: np.ndarray) -> np.ndarray:
        """x′Px for each row x / `units`."""
        basis, leak = (matrix.cells * matrix.steps for matrix in (self.basis, self.leak))
        c = links @ basis
        left = links - c @ basis.T
        leading = np.einsum("ij,ij->i", c, c * self.sizes + 2 * (links @ leak))
        return leading.astype(float) + self.tails[kind] * np.einsum("ij,ij->i", left, left)


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A new clone gets `constant` + exp(−its squared distances to the `clones` / `unit`)·`weights`."""

    clones: np.ndarray
    weights: np.ndarray
    unit: float
    constant: float


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees. A clone whose dosage at `marker` is above `limit` goes on to `first_child` + 1."""

    marker: np.ndarray
    """−1 at a leaf."""
    limit: np.ndarray
    first_child: np.ndarray
    value: np.ndarray
    roots: np.ndarray

    def predict(self, markers: Markers) -> np.ndarray:
        nodes = np.tile(self.roots.astype(int), (len(markers.clones), 1))
        means = np.rint(unit_of(markers.ploidy) * markers.centre).astype(np.uint8)
        while len((inner := np.nonzero(self.marker[nodes] >= 0))[0]):
            at = nodes[inner]
            calls = markers.calls[self.marker[at], inner[0]]
            dosages = hard_calls(np.where(calls > FULL, means[self.marker[at]], calls), markers.ploidy)
            nodes[inner] = self.first_child[at] + (dosages > self.limit[at])
        return self.value[nodes].mean(axis=1, dtype=float)


@dataclass(frozen=True, eq=False)
class Rows:
    """Of Vm's dense part."""

    reference_clones: np.ndarray
    """Each row's place among the population's."""
    loci: np.ndarray
    """The markers that are large loci, with the `sds` and, for the rows, the `codes`."""
    sds: np.ndarray
    codes: np.ndarray

    def kernels(self, kinship: Kinship) -> Kernels:
        """For each term, the new clones' K with these rows, and with themselves."""
        own = locus_codes(kinship.tested, kinship.markers, self.loci).T * self.sds
        found = (
            {"large_loci": (own.astype(np.float32) @ self.codes.T.astype(np.float32), (own**2).sum(axis=1))}
            if len(self.loci)
            else {}
        )
        for term, kernel in kinship.kernels.items():
            found[term] = kernel.take(self.reference_clones, axis=1), kinship.diagonals[term]
        return found


@dataclass(frozen=True, eq=False)
class OtherPredictors:
    """Three predictors and their weights. `mixed` is the clone value that their sum replaces."""

    rows: Rows
    mixed: NewClone
    level: float
    weights: np.ndarray
    constant: float
    gaussian: Gaussian
    """Its clones are places among the reference clones."""
    forest: Forest

    def changes(self, kinship: Kinship) -> np.ndarray:
        kernels = self.rows.kernels(kinship)
        mixed = _along(self.mixed, kernels, self.mixed.weights[:, None])[:, 0]
        mixed += _covariates(kinship) @ self.mixed.effects + self.level
        distances = kinship.distances.take(self.gaussian.clones, axis=1) / np.float32(self.gaussian.unit)
        of_gaussian = self.gaussian.constant + np.exp(-distances) @ self.gaussian.weights
        of_forest = self.forest.predict(kinship.markers)
        return self.constant + np.column_stack([mixed, of_gaussian, of_forest]) @ self.weights - mixed


@dataclass(frozen=True, eq=False)
class StoredFit:
    rows: Rows
    targets: Mapping[str, NewClone]
    """For `breeding` and `clone`."""
    sketch: Sketch | None
    """None if no clone with records has DNA or relatives."""
    others: OtherPredictors | None
    mean: float
    has_reliabilities: bool
    doubt: str | None
    """What holds for every clone."""
    institutes: np.ndarray
    """Those whose plots it rests on."""

    def values(self, kinship: Kinship) -> pd.DataFrame:
        """As the rows of `merit_estimates`. The equations are those of `NewClone`."""
        kernels, covariates = self.rows.kernels(kinship), _covariates(kinship)
        columns = {"clone": pd.array(kinship.markers.clones, dtype="str")}
        for kind, target in self.targets.items():
            along = _along(target, kernels, np.column_stack([target.weights, target.reference, target.mixed]))
            own = sum(size * (kernels[term][1] if term in kernels else 1) for term, size in target.variances.items())
            prior = own - 2 * along[:, 1] + target.mean_variance
            mixed = along[:, 2:] - target.mean_links @ target.mixed
            pev = prior + np.sum((covariates @ target.fixed - 2 * mixed) * covariates, axis=1)
            if self.sketch:
                pev -= _explained(self.sketch, kind, target, kernels)
            pev = np.maximum(pev, 0)
            prior += target.of_covariates
            lost = np.divide(pev, prior, out=np.ones(len(pev)), where=(prior > 0) & (self.doubt != UNINFORMED))
            columns[f"{kind}_value"] = along[:, 0] + covariates @ target.effects
            columns[f"{kind}_pev"] = pev if self.has_reliabilities else np.nan
            columns[f"{kind}_reliability"] = np.clip(1 - lost, 0, 1) if self.has_reliabilities else np.nan
        rows = pd.DataFrame(columns)
        if self.others:
            rows["clone_value"] += self.others.changes(kinship)
        doubt = self.doubt or (FEW_MARKERS if kinship.is_sparse else None)
        if not doubt and kinship.markers.lacks(self.rows.loci).any():
            doubt = LACKS_LOCUS
        return rows.assign(predicted=self.mean + rows["clone_value"], doubt=pd.Series(doubt, rows.index, dtype="str"))


def _along(target: NewClone, kernels: Kernels, directions: np.ndarray) -> np.ndarray:
    """k′·directions. The kernels are in single precision, so each direction is scaled to 1 for the product."""
    found = np.zeros((len(kernels["additive"][0]), directions.shape[1]))
    for term, sigmas in target.sigmas.items():
        columns = sigmas[:, None] * directions
        sizes = np.abs(columns).max(axis=0, initial=1e-300)
        found += kernels[term][0] @ (columns / sizes).astype(np.float32) * sizes
    return found


def _explained(sketch: Sketch, kind: str, target: NewClone, kernels: Kernels) -> np.ndarray:
    """x′Px. The links are formed in single precision, in units of each row's noise and of the value's SD."""
    sd = np.sqrt(sum(target.variances.values())) or 1.0
    units = sd * sketch.units
    links = np.tile((-target.mean_links / units).astype(np.float32), (len(kernels["additive"][0]), 1))
    for term, sigmas in target.sigmas.items():
        links += kernels[term][0] * (sigmas / units).astype(np.float32)
    return sd**2 * sketch.quadratic(kind, links)


def _covariates(kinship: Kinship) -> np.ndarray:
    return np.column_stack([np.ones(len(kinship.inbreeding)), kinship.inbreeding])
