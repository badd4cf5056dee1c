"""What merit costs in a large programme, beside the floor of the linear algebra. Times are of the CPU.

python -m benchmarks.merit_sizes {ridge | institutes | pedigree | largest | widest}

Each needs a process of its own, since it reports the peak memory. The last two take several minutes.
"""

import resource
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import linalg

from benchmarks.harness import Row, show
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.mixed.linalg import gram
from breedhouse.models.merit.analysis import Analysis
from breedhouse.prediction.training import NO_PANEL, TrainingSet
from breedhouse.relationships.pedigree import NO_LINKS
from breedhouse.simulate.programme import simulate_programme

T = TypeVar("T")
PER_TRIAL = 400
N_CHECKS = 3


def timed(work: Callable[[], T]) -> tuple[T, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def trial_means(truth: pd.DataFrame, institute: str = "one", seed: int = 0) -> pd.DataFrame:
    """Each clone has one plot beside the checks, and a fifth of them are grown again. The error variance is 2."""
    random = np.random.default_rng(seed)
    entries = np.append(np.arange(N_CHECKS, len(truth)), np.arange(N_CHECKS, len(truth), 5))
    trials = np.array_split(entries, -(-len(entries) // PER_TRIAL))
    rows = pd.concat(
        pd.DataFrame({"at": np.unique([*range(N_CHECKS), *own]), "trial": str(number)}).assign(
            season=str(2010 + 8 * number // len(trials)), location=str(number % 3)
        )
        for number, own in enumerate(trials)
    )
    rows = rows.assign(clone=truth.index[rows["at"]], institute=institute, n_plots=1, variance=2.0)
    return pd.concat(
        rows.assign(trait=trait, mean=20 + own.to_numpy()[rows["at"]] + random.normal(0, np.sqrt(2), len(rows)))
        for trait, own in truth.items()
    ).reset_index(drop=True)


def merit_of(panel: Genotypes, means: pd.DataFrame, links: pd.DataFrame = NO_LINKS) -> dict[str, pd.DataFrame]:
    plots = dict(list(means.assign(value=means["mean"]).groupby("trait")))
    analysis = Analysis(TrainingSet(panel, plots, trial_means=means, pedigree=links))
    return {trait: analysis.values(trait).rows.set_index("clone") for trait in plots}


def simulated(n_clones: int, n_markers: int) -> tuple[Genotypes, pd.DataFrame]:
    """Families of ten, and three traits with a genetic variance of 1."""
    sizes = {"n_clones": n_clones, "n_phenotyped": 5, "n_markers": n_markers, "n_chromosomes": 18}
    programme = simulate_programme(seed=0, institutes=["one"], missing=0, **sizes)
    return programme.genotypes["one"], programme.truth / programme.truth.std()


def with_ancestors(clones: Sequence[str], n_ancestors: int, n_parents: int) -> pd.DataFrame:
    """Ten generations of random mating, the last of which are the parents of `clones`."""
    random, size = np.random.default_rng(0), n_ancestors // 10
    names = np.append([f"A{number}" for number in range(10 * size)], clones)
    offspring = np.arange(size, len(names))
    generation = np.minimum(offspring // size, 10)
    parents = (generation[:, None] - 1) * size + random.integers(n_parents, size=(len(offspring), 2))
    return pd.DataFrame({"clone": names[offspring].repeat(2), "parent": names[parents.ravel()]})


def memory(limit: int) -> Row:
    gib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << 20)
    return "peak memory", f"{gib:.1f} GiB", f"≤ {limit} GiB", gib <= limit


def ridge() -> Iterator[Row]:
    """20,000 clones with DNA and plots, 2,000 seedlings, and 10,000 markers."""
    panel, truth = simulated(22_000, 10_000)
    truth = truth[["root_yield"]]
    means = trial_means(truth[:20_000])

    def with_true_variances() -> np.ndarray:
        own = means.groupby("clone")["mean"].agg(["mean", "size"])
        codes = panel.calls.T.astype(np.float32)
        codes -= codes.mean(axis=0)
        weights = np.sqrt(own["size"].to_numpy(np.float32) / 2)
        tested = codes[panel.index.get_indexer(own.index)] * weights[:, None]
        matrix = gram(tested)
        matrix[np.diag_indices_from(matrix)] += np.einsum("ij,ij", codes, codes, dtype=float) / len(codes)
        sides = tested.T @ (weights * (own["mean"] - own["mean"].mean()).to_numpy(np.float32))
        return codes @ linalg.cho_solve(linalg.cho_factor(matrix, overwrite_a=True), sides)

    theirs, floor = timed(with_true_variances)
    ours, seconds = timed(lambda: merit_of(panel, means))
    seedlings = truth["root_yield"][20_000:]
    found, best = seedlings.corr(ours["root_yield"]["clone_value"]), seedlings.corr(pd.Series(theirs, panel.clones))
    yield "accuracy on seedlings: merit, ridge", f"{found:.3f}, {best:.3f}", "within 0.02", found >= best - 0.02
    yield "time over ridge's", f"{seconds:.0f} s / {floor:.0f} s = {seconds / floor:.1f}", "< 8", seconds < 8 * floor


def institutes() -> Iterator[Row]:
    """Each has 1,000 clones of its own, a fifth of them with DNA, and all share the checks."""
    panel, truth = simulated(20_003, 2000)
    seconds = []
    for count in (2, 2, 20):  # The first run loads the compiled code.
        owns = [np.r_[:N_CHECKS, N_CHECKS + 1000 * n : N_CHECKS + 1000 * (n + 1)] for n in range(count)]
        means = pd.concat(trial_means(truth.iloc[own, :1], f"i{n}", n) for n, own in enumerate(owns))
        typed = panel.take(clones=np.arange(0, 1000 * count, 5))
        seconds.append(timed(lambda typed=typed, means=means: merit_of(typed, means))[1])
    ratio = seconds[2] / seconds[1]
    yield "20 institutes over 2", f"{seconds[2]:.1f} s / {seconds[1]:.1f} s = {ratio:.0f}", "≤ 15", ratio <= 15


def pedigree() -> Iterator[Row]:
    """Random mating without DNA, where a tenth of each generation are parents."""
    for size in (1000, 10_000, 30_000):
        links = with_ancestors([], size, size // 100)
        names = links["clone"].unique()
        means = trial_means(pd.DataFrame({"y": np.random.default_rng(0).normal(size=len(names))}, names))
        seconds = timed(lambda means=means, links=links: merit_of(NO_PANEL, means, links))[1]
        yield f"{size:,} clones", f"{seconds:.1f} s", "", None


def largest() -> Iterator[Row]:
    """23,000 clones × 61,000 markers, 20,000 of them with plots and 60,000 in the pedigree, and three traits."""
    panel, truth = simulated(23_000, 61_000)
    links, means = with_ancestors(panel.clones, 37_000, 200), trial_means(truth[:20_000])
    # MM′ is a sum over the markers, so a twentieth of them gives its time.
    floor = 20 * timed(partial(gram, panel.calls[:3050].astype(np.float32)))[1]
    seconds = timed(lambda: merit_of(panel, means, links))[1]
    yield "time over one MM′", f"{seconds:.0f} s / {floor:.0f} s = {seconds / floor:.1f}", "≤ 4", seconds <= 4 * floor
    yield memory(12)


def widest() -> Iterator[Row]:
    """100,000 clones with plots × 10,000 markers."""
    panel, truth = simulated(100_000, 10_000)
    values, seconds = timed(lambda: merit_of(panel, trial_means(truth[["root_yield"]])))
    accuracy = truth["root_yield"].corr(values["root_yield"]["clone_value"])
    yield "accuracy and time", f"{accuracy:.2f}, {seconds:.0f} s", "", None
    yield memory(16)


def main() -> None:
    parts = {part.__name__: part for part in (ridge, institutes, pedigree, largest, widest)}
    show(list(parts[sys.argv[1]]()))


if __name__ == "__main__":
    main()
