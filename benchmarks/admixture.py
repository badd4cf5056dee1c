"""The admixture solver at one K, as its peers are run."""

from breedhouse.diversity.admixture import LOOSE, Admixture, Likelihood, guess_proportions, leading_axes, thinned
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.parallel import in_threads

START_MARKERS = 2000


def fit_admixture(genotypes: Genotypes, k: int, *, starts: int = 3, seed: int = 1) -> Admixture:
    """Ancestry at one K, on all of the markers given. The starts are compared on a few thousand of them."""
    few = thinned(genotypes, START_MARKERS)
    likelihood, axes = Likelihood(few), leading_axes(few, k - 1, seed)
    guesses = [likelihood.start_from(guess_proportions(axes, k, [seed, run])) for run in range(starts)]
    fits = in_threads(lambda guess: likelihood.maximise(guess, tolerance=LOOSE), guesses)
    best = max(fits, key=lambda fit: fit.log_likelihood)
    if few.n_markers < genotypes.n_markers:
        likelihood = Likelihood(genotypes)
        best = likelihood.start_from(0.98 * best.proportions + 0.02 / k)
    return likelihood.maximise(best)
