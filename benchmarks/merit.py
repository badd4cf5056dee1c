"""Whether merit finds a programme's gain, whether its reliabilities are honest, and what other traits add.

python -m benchmarks.merit [programme] [honesty] [noise] [gaps]

`gaps` needs ../shared.
"""

import sys
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.accuracy import read_wheat
from benchmarks.harness import Row, show
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.identity.duplicates import NO_DUPLICATES
from breedhouse.models.merit.analysis import Analysis
from breedhouse.models.merit.public import merit, training_set
from breedhouse.models.two_stage import PREDICTOR as TWO_STAGE
from breedhouse.prediction.training import Candidates, TrainingSet
from breedhouse.prediction.validation.ability import ability
from breedhouse.prediction.validation.cross_validation import Split, cross_validate
from breedhouse.prediction.validation.folds import Splitter
from breedhouse.prediction.validation.options import ValidationOptions
from breedhouse.simulate.families import Families, simulate_families
from breedhouse.simulate.recurrent import TRAITS, simulate_history

NO_PAIRS = pd.DataFrame({"panel": [], "clone_a": [], "clone_b": []}, dtype="str")


def programme(n_seeds: int = 8) -> Iterator[Row]:
    """Eight years of two institutes, with no clone typed or in a pedigree, with half of them, and with all."""
    for share in (0, 0.5, 1):
        runs = [_against_truth(seed, share) for seed in range(n_seeds)]
        accuracy = np.mean([own["truth"].corr(own["clone_value"]) for own in runs])
        gain = np.mean([own["cohort"].cov(own["clone_value"]) / own["cohort"].cov(own["truth"]) for own in runs])
        yield f"{share:.0%} known: accuracy over all cohorts", f"{accuracy:.2f}", "≥ 0.8", bool(accuracy >= 0.8)
        yield f"{share:.0%} known: share of the gain found", f"{gain:.2f}", "0.75 to 1.25", bool(abs(gain - 1) <= 0.25)
        clones = pd.concat(runs)
        clones["error"] = (clones["clone_value"] - clones["truth"]) ** 2
        bred = clones["cohort"][~clones["is_check"] & (clones["n_plots"] > 0)]
        kinds = {
            "one plot": clones["n_plots"] == 1,
            "many plots": clones["n_plots"] > 1,
            **{name: clones["institute"] == name for name in clones["institute"].unique()},
            "with DNA": clones["has_dna"],
            "without DNA": ~clones["has_dna"],
            "first cohort": clones["cohort"] == bred.min(),
            "last cohort": clones["cohort"] == bred.max(),
        }
        for kind, is_of_kind in kinds.items():
            if is_of_kind.any():
                ratio = clones["error"][is_of_kind].mean() / clones["clone_pev"][is_of_kind].mean()
                yield f"  squared error / PEV, {kind}", f"{ratio:.2f}", "0.8 to 1.25", 0.8 <= ratio <= 1.25


def _against_truth(seed: int, share: float) -> pd.DataFrame:
    traits = {"root_yield": TRAITS["root_yield"]}
    history = simulate_history(seed, traits=traits, share_typed=share, share_with_pedigree=share)
    genotypes, pedigree = (history.genotypes, history.pedigree) if share else (None, None)
    values = merit(genotypes, history.plots, "root_yield", pedigree=pedigree, duplicates=NO_DUPLICATES).values
    values = values.query("n_plots > 0").join(history.clones, on="clone")
    truth = values["clone"].map(history.clone_values["root_yield"])
    return values.assign(truth=truth - truth.mean())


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


def main() -> None:
    parts = {part.__name__: part for part in (programme, honesty, noise, gaps)}
    warnings.simplefilter("ignore", UserWarning)
    show([row for name in sys.argv[1:] or parts for row in parts[name]()])


if __name__ == "__main__":
    main()
