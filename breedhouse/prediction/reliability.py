"""The reliability of a GEBV, corrected for the interactions that its model lacks.

A model of single plots gives the mean of a clone's n plots the error variance D = σ²e / n. But plots of one trial,
season or location share the clone's interaction with it. With n_j plots in level j of each of these three factors,

    D′ = σ²plot / n + Σ σ²factor · Σ n_j² / n²

A model of trial means has the clone × trial term, and lacks only the other two.

The model's genetic variance t has taken up the difference. With M the variance of the clones' means, it is truly
s = M − D′. This is kept between t·D / D′ and t, so that it is t where there is no interaction.

A reliability r stands for the information r / (1 − r) = a + b, where a = t / D comes from the clone's own plots and b
from its relatives. The GEBV weights the two sources by a and b, which are not the best weights. So it really has

    information = (s / t) · (a + b)² / (a·D′ / D + b)
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.trials.analysis.stage_one import TRIAL


@dataclass(frozen=True)
class MeanErrors:
    """The error variance of the mean of each clone that has plots."""

    assumed: np.ndarray
    real: np.ndarray
    among_clones: float
    """The variance of these means."""

    def corrected(self, reliability: np.ndarray, place: np.ndarray, genetic: float) -> np.ndarray:
        """`place` is each candidate's position among the clones with plots, or −1."""
        if genetic <= 0:
            return reliability
        least = genetic * self.assumed.mean() / self.real.mean()
        left = np.clip(self.among_clones - self.real.mean(), least, genetic)
        information = reliability / np.maximum(1 - reliability, 1e-12)
        of_plots = np.where(place >= 0, np.minimum(genetic / self.assumed[place], information), 0)
        noise = information + of_plots * (self.real / self.assumed - 1)[place]
        information = left / genetic * information**2 / np.maximum(noise, 1e-300)
        return information / (1 + information)


def mean_errors(plots: pd.DataFrame, values: np.ndarray, clone: np.ndarray, errors: np.ndarray) -> MeanErrors | None:
    """`values` are the plots' values less their environments' effects, and `clone` numbers the clones from 0.

    `errors` are their error variances in the model. Trial means may stand in for the plots.

    Half the squared difference of two plots of one clone estimates the sum of the variances that they do not share.
    The four variances are fitted to these by least squares, with each pair of a clone weighted by 1 / n. None if the
    plots cannot show an interaction, as in a single trial.
    """
    from scipy.optimize import nnls  # Late: it is slow to import.

    n_plots = np.bincount(clone)
    codes = {name: plots[name].factorize()[0] + 1 for name in TRIAL if name in plots}

    def pairs_within(*factors: str) -> tuple[np.ndarray, np.ndarray]:
        """The weight and the sum of the pairs that share the factors; and per clone, Σ n_j² / n²."""
        cell = clone
        for name in codes.keys() & {"institute", *factors} if factors else ():
            cell = pd.factorize(cell.astype(np.int64) * (codes[name].max() + 1) + codes[name])[0]
        sizes = np.bincount(cell)
        shares, apart = sizes[cell] / n_plots[clone], values - (np.bincount(cell, values) / sizes)[cell]
        return np.array([np.sum(shares - 1 / n_plots[clone]), shares @ apart**2]), np.bincount(clone, shares) / n_plots

    (every, _), (in_both, _) = pairs_within(), pairs_within("season", "location")
    (in_season, of_season), (in_location, of_location) = pairs_within("season"), pairs_within("location")
    in_trial, of_trial = pairs_within(*TRIAL[1:])
    kinds = {  # Whether a pair differs in plot, trial, season and location.
        (1, 0, 0, 0): in_trial,
        (1, 1, 0, 0): in_both - in_trial,
        (1, 1, 0, 1): in_season - in_both,
        (1, 1, 1, 0): in_location - in_both,
        (1, 1, 1, 1): every - in_season - in_location + in_both,
    }
    assumed, among_clones = 1 / np.bincount(clone, 1 / errors), float(np.var(np.bincount(clone, values) / n_plots))
    kinds = {differs: sums for differs, sums in kinds.items() if sums[0] > 1e-6}
    if len(kinds) < 2:
        return None
    weights, sums = np.array(list(kinds.values())).T
    differs = np.array(list(kinds), float)
    differs[:, 1:] *= np.ptp(differs[:, 1:], axis=0)  # What no two plots of a clone share is part of the plot's error.
    variances = nnls(differs * np.sqrt(weights)[:, None], sums / np.sqrt(weights))[0]
    shared = variances[1:] @ (np.array([of_trial, of_season, of_location]) - 1 / n_plots)
    is_weighted = np.ptp(errors) > 0  # The variances above are of unweighted records.
    real = shared + (assumed if is_weighted else variances.sum() / n_plots)
    return MeanErrors(assumed, np.maximum(real, assumed), among_clones)
