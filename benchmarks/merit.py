"""Whether merit's reliabilities are honest, what other traits add, and what it costs.

python -m benchmarks.merit [honesty] [noise] [gaps] [speed] [largest]

`gaps` needs ../shared. `largest` takes several minutes, and runs only when it is named.
"""

import resource
import sys
import time
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.accuracy import read_wheat
from benchmarks.harness import Row, show
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.models.merit.analysis import Analysis
from breedhouse.models.merit.public import merit, training_set
from breedhouse.models.two_stage import PREDICTOR as TWO_STAGE
from breedhouse.prediction.training import Candidates, TrainingSet
from breedhouse.prediction.validation.ability import ability
from breedhouse.prediction.validation.cross_validation import Split, cross_validate
from breedhouse.prediction.validation.folds import Splitter
from breedhouse.prediction.validation.options import ValidationOptions
from breedhouse.simulate.families import Families, simulate_families

NO_PAIRS = pd.DataFrame({"panel": [], "clone_a": [], "clone_b": []}, dtype="str")


def honesty(n_seeds: int = 8) -> Iterator[Row]:
    errors, of_progeny = [], []
    for seed in range(n_seeds):
        families = simulate_families(seed)
        values = merit(families.genotypes, families.plots, "y", pedigree=families.pedigree).values.set_index("clone")
        truth = families.truth.loc[values.index]
        truth -= truth[values["n_plots"] > 0].mean()
        squares = ((values[truth.columns] - truth) ** 2).add_suffix("_error")
        errors.append(values.join(squares).assign(has_plots=values["n_plots"] > 0))
        of_progeny.append(_progeny_abilities(families, values["breeding_value"]))
    for (has_dna, has_plots), own in pd.concat(errors).groupby(["has_dna", "has_plots"]):
        for kind in ("breeding", "clone"):
            ratio = own[f"{kind}_value_error"].mean() / own[f"{kind}_pev"].mean()
            work = f"squared error / PEV, {kind} value, DNA {has_dna}, plots {has_plots}"
            yield work, f"{ratio:.2f}", "0.8 to 1.25", 0.8 <= ratio <= 1.25
    ours, theirs = np.mean(of_progeny, axis=0)
    yield "r with the progeny's mean: merit, two_stage", f"{ours:.3f}, {theirs:.3f}", "higher", ours > theirs


def _progeny_abilities(families: Families, breeding_values: pd.Series) -> tuple[float, float]:
    """Among the clones with DNA. The mean of a clone's progeny by random mates is half of its true breeding value."""
    panel = families.genotypes
    training = TrainingSet(panel, {"y": _plots(families.plots, "y", panel)})
    everyone = Candidates(panel.clones, np.arange(panel.n_markers), panel.calls, np.arange(panel.n_clones))
    gebv = pd.Series(TWO_STAGE.fit_trait(training, "y").predict(everyone), panel.clones)
    truth = families.truth.loc[panel.clones, "breeding_value"]
    return truth.corr(breeding_values), truth.corr(gebv)


def _plots(plots: pd.DataFrame, trait: str, panel: Genotypes) -> pd.DataFrame:
    index = panel.index.get_indexer(plots["clone"])
    return plots.assign(institute="", season="", location="", value=plots[trait], clone_index=index)


def _validated(analysis: Analysis, trait: str, plots: pd.DataFrame) -> float:
    folds = Splitter(plots, NO_PAIRS, pd.Series(), ("trial", "rep"), ValidationOptions()).folds("kfold")
    held_out = cross_validate(analysis, {trait: Split(plots, folds)})[0]
    return float(np.mean([ability(tested)["predictive_ability"] for _, tested in held_out.groupby("fold")]))


def noise(n_seeds: int = 32) -> Iterator[Row]:
    """Each clone has a value of its own that has nothing to do with its DNA."""
    found = []
    for seed in range(n_seeds):
        families = simulate_families(seed, n_offspring=250, n_markers=500)
        random, plots = np.random.default_rng(seed + 100), families.plots
        clone = plots["clone"].factorize()[0]
        plots = plots.assign(y=random.normal(size=len(plots))[clone] + random.normal(size=len(plots)))
        analysis = Analysis(training_set(families.genotypes, plots, ["y"])[0])
        found.append(_validated(analysis, "y", _plots(plots, "y", families.genotypes)))
    mean, se = np.mean(found), np.std(found, ddof=1) / np.sqrt(n_seeds)
    yield "ability on noise", f"{mean:+.3f} ± {se:.3f}", "about 0", bool(abs(mean) < max(0.05, 2 * se))


def gaps() -> Iterator[Row]:
    """In each environment a different fifth of the wheat lines is hidden."""
    genotypes, values = read_wheat()
    traits = list(values.columns.drop("clone"))
    lacks = np.random.default_rng(0).permutation(len(values)) % 5
    hidden = values.assign(**{trait: values[trait].mask(lacks == number) for number, trait in enumerate(traits)})
    together = merit(genotypes, hidden, traits).values.set_index(["trait", "clone"])["clone_value"]
    for number, trait in enumerate(traits):
        alone = merit(genotypes, hidden, trait).values.set_index("clone")["clone_value"]
        truth = values[lacks == number].set_index("clone")[trait]
        yield (
            f"wheat {trait}: four traits, one",
            f"{truth.corr(together[trait]):.3f}, {truth.corr(alone):.3f}",
            "",
            None,
        )


def speed() -> Iterator[Row]:
    """1,820 clones with DNA and plots, 14,900 markers and three traits, as one training set."""
    families = simulate_families(0, n_founders=100, n_offspring=2970, n_markers=14_900)
    plots = families.plots[families.plots["clone"].isin(families.genotypes.clones)]
    panel = families.genotypes.take(clones=families.genotypes.index.isin(plots["clone"]))
    random = np.random.default_rng(0)
    plots = plots.assign(**{name: plots["y"] + random.normal(0, 2, len(plots)) for name in ("second", "third")})
    started = time.process_time()
    analysis = Analysis(training_set(panel, plots, ["y", "second", "third"])[0])
    traits = [trait for trait in analysis.traits if len(analysis.values(trait).rows)]
    fitted = time.process_time()
    yield (
        f"three traits of {panel.n_clones:,} clones",
        f"{fitted - started:.0f} s of CPU",
        "< 30 s",
        fitted - started < 30,
    )
    for trait in traits:
        _validated(analysis, trait, _plots(plots, trait, panel))
    seconds = time.process_time() - fitted
    yield "their ten folds", f"{seconds:.0f} s of CPU", "< 120 s", seconds < 120


def largest(n_markers: int = 61_000, n_grown: int = 8000) -> Iterator[Row]:
    """23,000 clones with DNA and 50,000 in the pedigree. The values are noise: only the cost counts."""
    random = np.random.default_rng(0)
    names = np.array([f"C{number:05}" for number in range(50_000)], object)
    offspring = np.arange(5000, 50_000)
    parents = (offspring[:, None] // 5000 - 1) * 5000 + random.integers(200, size=(len(offspring), 2))
    links = pd.DataFrame({"clone": names[offspring].repeat(2), "parent": names[parents.ravel()]})
    calls = random.integers(3, size=(n_markers, 23_000), dtype=np.uint8)
    calls *= 100
    typed = np.sort(random.choice(names, 23_000, replace=False))
    markers = Genotypes(typed, pd.DataFrame({"marker": np.arange(n_markers).astype(str)}), calls)
    grown = np.tile(random.choice(50_000, n_grown, replace=False), 3)
    y = random.normal(size=50_000)[grown] + random.normal(size=len(grown))
    means = pd.DataFrame({"clone": names[grown], "trial": random.integers(100, size=len(grown)), "mean": y})
    means = means.assign(institute="", season="", location="", trait="y", n_plots=2, variance=0.5)
    means = means.drop_duplicates(["trial", "clone"])
    Analysis(TrainingSet(markers, {"y": means}, trial_means=means, pedigree=links)).values("y")
    gib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << 20)
    measured = f"{gib:.1f} GiB, {time.process_time() / 60:.0f} min of CPU"
    yield f"one trait, {n_grown:,} clones with plots", measured, "≤ 12 GiB", gib <= 12


def main() -> None:
    parts = {part.__name__: part for part in (honesty, noise, gaps, speed, largest)}
    warnings.simplefilter("ignore", UserWarning)
    show([row for name in sys.argv[1:] or list(parts)[:-1] for row in parts[name]()])


if __name__ == "__main__":
    main()
